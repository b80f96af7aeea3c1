"""The pins of one engine, arranged so that a lookup takes no longer with ten thousand than with ten."""

from collections.abc import Iterable
from sys import intern
from typing import NamedTuple

from joinwise.core.pin import Pin, Status, bare
from joinwise.serving.call import Call, looks_like_query
from joinwise.serving.outline import signature, template_among
from joinwise.serving.regression_monitor import RegressionMonitor
from joinwise.sql.text.template import Template

_MAX_REMEMBERED = 4_000_000  # characters

# By the slots whose values a pin holds, and then by those values.
_Pins = dict[tuple[int, ...], dict[tuple[str, ...], list[RegressionMonitor]]]


class Entry(NamedTuple):
    watch: RegressionMonitor
    signature: int
    template: str
    held: tuple[int, ...]
    values: tuple[str, ...]
    rank: tuple[int, float]  # a pin for the very values comes before one for the whole template

    @classmethod
    def of(cls, pin: Pin) -> "Entry":
        """Reads all that an index needs of the pin, so that a damaged one fails here and alone."""
        held = tuple(slot for slot in range(len(pin.values)) if slot not in pin.free)
        return cls(
            RegressionMonitor(pin),
            signature(pin.original.fill(["''"] * len(pin.values))),
            intern(pin.template),
            held,
            tuple(bare(pin.values[slot]) for slot in held),
            (len(pin.free), pin.seconds),
        )


class Index:
    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        self._signatures: set[int] = set()
        self._templates: dict[str, _Pins] = {}
        self._texts: dict[str, Template | None] = {}
        self._remembered = 0
        for entry in sorted(entries, key=lambda entry: entry.rank):
            by_values = self._templates.setdefault(entry.template, {}).setdefault(entry.held, {})
            by_values.setdefault(entry.values, []).append(entry.watch)
            self._signatures.add(entry.signature)

    def template(self, text: str) -> Template | None:
        """The text's template, if it may have a pin."""
        try:
            return self._texts[text]
        except KeyError:
            if not self._signatures or not looks_like_query(text):
                return None
        template = template_among(self._signatures, text)
        self._remembered += len(text)
        if self._remembered > _MAX_REMEMBERED:
            self._texts, self._remembered = {}, 0
        self._texts[text] = template
        return template

    def pins_for(self, call: Call) -> list[RegressionMonitor] | None:
        """The active pins that serve the call, best first. None if it has no pin at all, not even a disabled one."""
        found: list[RegressionMonitor] = []
        for held, by_values in self._templates.get(call.template.key, {}).items():
            for watch in by_values.get(tuple([bare(call.value(slot)) for slot in held]), ()):
                if watch.pin.status is Status.DISABLED and call.suits(watch.pin):
                    return found
                if watch.pin.status is Status.ACTIVE and call.suits(watch.pin):
                    found.append(watch)
        return found or None
