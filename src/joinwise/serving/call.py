"""One execution of a statement, and the same execution as a pin would have it."""

import re
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, NamedTuple, Protocol

from joinwise.core.errors import Unsupported
from joinwise.core.pin import Pin
from joinwise.sql.text.literals import literal_of
from joinwise.sql.text.template import Template, operand, spelled

if TYPE_CHECKING:
    from joinwise.core.engine import Engine

looks_like_query = re.compile(
    r"(?>(?:[\s(]++|--[^\r\n]*+|/\*.*?\*/)*)(?:select|with|from|values|table)\b", re.I | re.S
).match

_UNSPELLABLE = "\0"  # equal to nothing that a pin holds


class Database(Protocol):
    """The one that a call is made on."""

    def address(self) -> object: ...

    def open_engine(self) -> "Engine": ...


class Call(NamedTuple):
    template: Template
    arguments: Mapping[str, object]  # by their placeholders' names
    are_bound: bool  # by the engine, and not merged into the text by the driver

    def is_complete(self) -> bool:
        """Whether the driver and the lexer agree on what is a placeholder."""
        return self.arguments.keys() == set(self.template.parameters)

    def value(self, slot: int) -> str:
        """A slot's SQL, to compare with a pin's. It is never sent."""
        try:
            return spelled(self.template.slots[slot], lambda name: operand(literal_of(self.arguments[name])))
        except Unsupported:
            return _UNSPELLABLE

    def suits(self, pin: Pin) -> bool:
        """Whether the constants that the rewrite relies on mean here what they meant when it was made."""
        for slot in pin.fixed:
            if self.value(slot) != pin.values[slot]:
                return False
            bound = [self.arguments[name] for _, name, _ in self.template.slots[slot] if name and self.are_bound]
            # `ORDER BY $1` names no column, a bound 0.5 is a float where a written one is a decimal,
            # and DuckDB names an output after its text, placeholders included.
            is_kept = slot in pin.script.parts and pin.dialect != "duckdb"
            if bound and not (is_kept and all(isinstance(each, str | int) for each in bound)):
                return False
        return True

    def rewritten(self, pin: Pin, parameter: Callable[[str], str]) -> str:
        """The pin's SQL with this call's constants, given what to write for each placeholder."""
        slots = self.template.slots
        return "".join(
            [part if isinstance(part, str) else spelled(slots[part], parameter) for part in pin.script.parts]
        )

    def renumbered(self, pin: Pin) -> tuple[str, list[str]]:
        """The pin's SQL with the placeholders $1, $2…, and the name that each had in this call."""
        numbers: dict[str, str] = {}
        return self.rewritten(pin, lambda name: numbers.setdefault(name, f"${len(numbers) + 1}")), list(numbers)
