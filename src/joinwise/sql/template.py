"""Statements that differ only in constants, or in how they spell parameters, share one template."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from hashlib import blake2b
from typing import NamedTuple

from joinwise.core.errors import Unsupported
from joinwise.core.plan import Script
from joinwise.sql.lexer import Token, code

_PLACEHOLDER = re.compile(r"%(?:\((?P<percent>[^()]+)\))?[sbt]\b|:(?P<colon>\w+)|\?")
_BEFORE_OPERAND = frozenset(
    "all and any between by case distinct else escape for from having ilike in interval like limit not offset on or "
    "select then to when where zone".split()
)


class Constant(NamedTuple):
    text: str  # as written
    parameter: str | None = None  # a placeholder's name, or its position from "1"


# A constant, or all the constants of an IN list, so that lists of any length share a template.
Slot = tuple[Constant, ...]


@dataclass(frozen=True)
class Template:
    key: str
    pieces: tuple[str, ...]  # the text before, between and after the slots
    slots: tuple[Slot, ...]
    doubles_percent: bool  # it uses %s placeholders, so its own percent signs are written %%

    @property
    def parameters(self) -> list[str]:
        return [constant.parameter for slot in self.slots for constant in slot if constant.parameter]

    def values(self, sample: Mapping[str, str] | None = None) -> tuple[str, ...]:
        """The SQL for each slot, with the sample's literals in place of placeholders."""
        sample = sample or {}
        if missing := [name for name in self.parameters if name not in sample]:
            raise Unsupported(f"no value is given for parameter {missing[0]}")
        return tuple(
            ", ".join(_operand(sample[each.parameter]) if each.parameter else each.text for each in slot)
            for slot in self.slots
        )

    def fill(self, values: tuple[str, ...]) -> str:
        return self.script.fill(values)

    @property
    def script(self) -> Script:
        return Script(tuple(part for slot, piece in enumerate(self.pieces) for part in (piece, slot))[:-1])


def template_of(text: str) -> Template:
    stream = _with_placeholders(text, code(text))
    while stream and stream[-1].text == ";":
        stream.pop()
    doubles_percent = any(token.kind == "parameter" and token.text[0] == "%" for token in stream)
    positions = iter(range(1, len(stream) + 1))

    def plain(part: str) -> str:
        return part.replace("%%", "%") if doubles_percent else part

    def constant(token: Token) -> Constant:
        if token.kind != "parameter":
            return Constant(plain(token.text))
        name = token.text[2:-2] if token.text[0] == "%" else token.text[1:]
        return Constant(token.text, name or str(next(positions)))

    shape, pieces, slots = [], [], []
    index, cut = 0, stream[0].start if stream else 0
    previous: Token | None = None
    while index < len(stream):
        token = stream[index]
        last = _slot_end(stream, index)
        if last is None:
            # Operators are lexed a character at a time, so whether two touch is part of the shape.
            touching = previous and previous.end == token.start and _is_operator(previous) and _is_operator(token)
            shape.append(token.text if touching else " " + token.text)
        else:
            shape.append(" \0")
            pieces.append(plain(text[cut : token.start]))
            slots.append(tuple(map(constant, stream[index : last + 1 : 2])))
            index, cut = last, stream[last].end
        previous = stream[index]
        index += 1
    pieces.append(plain(text[cut : stream[-1].end if stream else 0]))
    key = blake2b(plain("".join(shape)).encode(errors="surrogatepass"), digest_size=12).hexdigest()
    return Template(key, tuple(pieces), tuple(slots), doubles_percent)


def _is_operator(token: Token) -> bool:
    return token.kind == "symbol" and token.text not in "(),.[]"


def _is_constant(token: Token) -> bool:
    return token.kind in ("string", "number", "parameter")


def _slot_end(stream: list[Token], index: int) -> int | None:
    if not _is_constant(stream[index]):
        return None
    if index >= 2 and stream[index - 1].text == "(" and stream[index - 2].text.lower() == "in":
        last = index
        while last + 2 < len(stream) and stream[last + 1].text == "," and _is_constant(stream[last + 2]):
            last += 2
        if last + 1 < len(stream) and stream[last + 1].text == ")":
            return last
    return index


def _with_placeholders(text: str, stream: list[Token]) -> list[Token]:
    """`?`, `%s` and `:name` are placeholders only where an operand belongs: elsewhere they are operators or slices."""
    result: list[Token] = []
    for token in stream:
        if result and token.start < result[-1].end:
            continue
        if token.kind == "symbol" and token.text in "?%:" and result and _expects_operand(result[-1], token):
            match = _PLACEHOLDER.match(text, token.start)
            token = Token("parameter", match[0], *match.span()) if match else token
        result.append(token)
    return result


def _expects_operand(previous: Token, token: Token) -> bool:
    if previous.kind == "word":
        return previous.text.lower() in _BEFORE_OPERAND
    if previous.kind != "symbol" or previous.text in ")]":
        return False
    joined = previous.text + token.text if previous.end == token.start else ""
    return joined not in ("@?", "%%") and (previous.text, token.text) != ("[", ":")


def _operand(literal: str) -> str:
    return f"({literal})" if literal.startswith("-") else literal
