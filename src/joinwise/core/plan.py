"""A whole statement, ready to run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import NamedTuple


class Script(NamedTuple):
    """SQL in which each integer stands for one of its template's slots."""

    parts: tuple[str | int, ...]

    def fill(self, values: Sequence[str]) -> str:
        return "".join(part if isinstance(part, str) else values[part] for part in self.parts)

    @property
    def slots(self) -> set[int]:
        return {part for part in self.parts if isinstance(part, int)}


@dataclass(frozen=True)
class Plan:
    sql: str
    settings: Mapping[str, str] = field(default_factory=dict)

    @property
    def key(self) -> str:
        return digest(self.sql, sorted(self.settings.items()))


@dataclass(frozen=True)
class BoundPlan(Plan):
    """Its SQL has the placeholders $1, $2 and so on. Their values travel apart from it, as text with no type."""

    arguments: tuple[str, ...] = ()


class ParameterizedPlan(NamedTuple):
    """A plan for a template, with the slots still to be filled."""

    script: Script
    settings: Mapping[str, str]
    fixed_slots: frozenset[int] = frozenset()  # it is right only for the values that these had when it was made

    def fill(self, values: Sequence[str]) -> Plan:
        return Plan(self.script.fill(values), self.settings)


class Run(NamedTuple):
    seconds: float
    finished: bool  # if not, it was stopped, and `seconds` is a lower bound


def digest(*parts: object) -> str:
    return blake2b(repr(parts).encode(errors="surrogatepass"), digest_size=8).hexdigest()
