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
        r"@ ?(=|<>|!=|<=?|>=?|like|not like) ?<constant>",
        r"@ (in|not in) ?\( ?<constant> ?\)",
        r"@ (between) <constant> and <constant>",
        r"@ (is null|is not null)",
    )
]
_LITERAL = re.compile(r"'((?:[^']|'')*)'|(-?[\d.]+(?:[eE][+-]?\d+)?)")
_SYNONYMS = {"=": "in", "<>": "not in", "!=": "not in"}


class Filter(NamedTuple):
    column: str
    operator: str  # an equality is an `in` with one constant
    constants: tuple[str, ...]  # without quotes
    slots: tuple[int, ...]  # where the template has them


def filter_of(condition: Condition, values: Sequence[str]) -> Filter | None:
    parts = condition.text.parts
    if len(condition.text.refs) != 1 or not all(isinstance(part, str | Ref) for part in parts):
        return None
    shape = "".join(part if isinstance(part, str) else "@" for part in parts).strip().lower()
    match = next(filter(None, (form.fullmatch(shape) for form in _FORMS)), None)
    if not match:
        return None
    operator, *rest = match.groups()
    slots = tuple(map(int, rest[1::2]))
    constants = tuple(
        ("-" if sign else "") + (number or text.replace("''", "'"))
        for sign, slot in zip(rest[::2], slots, strict=True)
        for text, number in _LITERAL.findall(values[slot])
    )
    if len(constants) < len(slots):  # a NULL, say
        return None
    return Filter(condition.text.refs[0].name, _SYNONYMS.get(operator, operator), constants, slots)
