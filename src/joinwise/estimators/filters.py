"""Recognises the conditions that compare one column with constants."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from joinwise.sql.model import Condition, Ref
from joinwise.sql.source import SLOT_MARK

_CONSTANT = rf"(?:date |timestamp )?(- ?)?{SLOT_MARK}(\d+){SLOT_MARK}(?: ?:: ?\w+)?"
_FORMS = [
    re.compile(form.replace("<constant>", _CONSTANT))
    for form in (
        r" ?(=|<>|!=|<=?|>=?|like|not like) ?<constant>",
        r" (in|not in) ?\( ?<constant> ?\)",
        r" (between) <constant> and <constant>",
        r" (is null|is not null)",
    )
]
_LITERAL = re.compile(r"'((?:[^']|'')*)'|(-?[\d.]+(?:[eE][+-]?\d+)?)")
_SYNONYMS = {"=": "in", "<>": "not in", "!=": "not in"}


class Filter(NamedTuple):
    column: str
    operator: str  # an equality is an `in` with one constant
    constants: tuple[str, ...]  # without quotes
    slots: tuple[int, ...]  # where the template has them


class Form(NamedTuple):
    """What follows a filter's column, whatever the constants are."""

    operator: str
    signs: tuple[str, ...]
    slots: tuple[int, ...]
    end: int  # in the text

    def filled(self, column: str, values: Sequence[str]) -> Filter | None:
        constants = tuple(
            sign + (number or text.replace("''", "'"))
            for sign, slot in zip(self.signs, self.slots, strict=True)
            for text, number in _LITERAL.findall(values[slot])
        )
        is_whole = len(constants) >= len(self.slots)  # a NULL, say, is no constant
        return Filter(column, self.operator, constants, self.slots) if is_whole else None


def form_at(text: str, position: int) -> Form | None:
    """The text is in lower case, with single spaces and with marks for its slots."""
    for form in _FORMS:
        if match := form.match(text, position):
            operator, *rest = match.groups()
            signs = tuple("-" if sign else "" for sign in rest[::2])
            return Form(_SYNONYMS.get(operator, operator), signs, tuple(map(int, rest[1::2])), match.end())
    return None


def filter_of(condition: Condition, values: Sequence[str]) -> Filter | None:
    parts = condition.text.parts
    if len(condition.text.refs) != 1 or not all(isinstance(part, str | Ref) for part in parts):
        return None
    shape = "".join(part if isinstance(part, str) else "@" for part in parts).strip().lower()
    form = form_at(shape, 1) if shape[0] == "@" else None
    return form.filled(condition.text.refs[0].name, values) if form and form.end == len(shape) else None
