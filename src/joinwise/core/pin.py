"""A plan that has beaten the native one, and the statements that it may stand in for."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from typing import Any

from joinwise.core.dependencies import Dependencies, Fingerprint, fingerprint_from_json
from joinwise.core.hints import Hints
from joinwise.core.plan import Plan, Script, digest

_SPELLING = re.compile(r"::\w+|ARRAY|(?<=\d)T(?=\d)|(?<=[+-]\d\d):00|[][{}()' ]")
_BOOLEANS = {"TRUE": "t", "FALSE": "f"}


class Status(StrEnum):
    ACTIVE = "active"
    UNVERIFIED = "unverified"  # its rows could not be compared, so it waits for approval
    DISABLED = "disabled"
    RETIRED = "retired"  # it no longer wins


@dataclass(frozen=True)
class Pin:
    name: str
    dialect: str
    template: str
    original: Script
    values: tuple[str, ...]  # of the template's slots, as it was tuned
    fixed: tuple[int, ...]  # slots whose text has to be the same for the rewrite to be right
    free: tuple[int, ...]  # slots whose values may differ, because it won or tied on all that were tried
    script: Script
    settings: Mapping[str, str]
    dependencies: Dependencies
    fingerprint: Fingerprint
    native_seconds: float
    native_finished: bool  # if not, the native plan takes longer than `native_seconds`
    seconds: float
    status: Status = Status.ACTIVE
    hints: Hints = Hints()  # noqa: RUF009
    database: str = field(default="", compare=False)  # a digest of the name of the one that it was tuned on
    is_apart: bool = False  # another database, with other definitions, had pinned the same case first
    drawn: tuple[int, ...] = ()  # slots whose values came from the data, and so never leave the store

    @property
    def id(self) -> str:
        return digest(self.case, self.database) if self.is_apart else self.case

    @property
    def case(self) -> str:
        """The statement and values that it is for. One database has one pin for each."""
        held = [(slot, value) for slot, value in enumerate(self.values) if slot not in self.free]
        return digest(self.dialect, self.template, held, bool(self.settings))

    def serves(self, values: Sequence[str]) -> bool:
        # A log quotes every parameter, so 3 and '3' are one value wherever only speed depends on it.
        return all(
            slot in self.free or own == given or (slot not in self.fixed and bare(own) == bare(given))
            for slot, (own, given) in enumerate(zip(self.values, values, strict=True))
        )

    def plan(self, values: Sequence[str] | None = None) -> Plan:
        return Plan(self.script.fill(self.values if values is None else values), self.settings)

    def as_json(self) -> dict[str, Any]:
        return asdict(self) | {"original": self.original.parts, "script": self.script.parts}

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> "Pin":
        converted = {
            **{name: tuple(fields[name]) for name in ("values", "fixed", "free")},
            **{name: Script(tuple(fields[name])) for name in ("original", "script")},
            "dependencies": Dependencies(*map(tuple, fields["dependencies"])),
            "fingerprint": fingerprint_from_json(fields["fingerprint"]),
            "drawn": tuple(fields.get("drawn", ())),
            "status": Status(fields["status"]),
            "hints": Hints.from_json(fields.get("hints", Hints())),
        }
        return cls(**{**fields, **converted})


def bare(value: str) -> str:
    """What a constant has in common as a server's log and as a driver spell it."""
    return value if value.isdigit() else _BOOLEANS.get(value) or _SPELLING.sub("", value)
