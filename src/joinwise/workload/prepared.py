"""Reads `EXECUTE name(values)` as the statement that was prepared, with those values as a sample."""

import re
from collections.abc import Mapping

from joinwise.core.errors import JoinwiseError
from joinwise.sql.text.lexer import code
from joinwise.sql.text.literals import is_literal
from joinwise.sql.text.safety import check_shape

_NAME = r'\s++(\w++|"[^"]++")\s*+'
_PREPARE = re.compile(rf"prepare{_NAME}(?:\((.*?)\)\s*+)?as\b\s*+(.+)", re.IGNORECASE | re.DOTALL)
_EXECUTE = re.compile(rf"execute{_NAME}(?:\((.*)\))?", re.IGNORECASE | re.DOTALL)


class Prepared:
    def __init__(self) -> None:
        self._known: dict[str, tuple[list[str], str]] = {}

    def resolve(self, text: str) -> tuple[str, list[Mapping[str, str]]] | None:
        """The query that an EXECUTE runs, and its samples. A PREPARE is noted for later."""
        if match := _PREPARE.fullmatch(text):
            self._known.pop(_folded(match[1]), None)
            if only_reads(match[3]):
                self._known[_folded(match[1])] = _items(match[2]), match[3]
        elif (match := _EXECUTE.fullmatch(text)) and _folded(match[1]) in self._known:
            types, body = self._known[_folded(match[1])]
            values = _items(match[2])
            if all(map(is_literal, values)):
                typed = [f"CAST({value} AS {kind})" for value, kind in zip(values, types, strict=False)]
                sample = {str(position): value for position, value in enumerate(typed + values[len(typed) :], 1)}
                return body, [sample] if sample else []
        return None


def only_reads(text: str) -> bool:
    try:
        check_shape(code(text))
    except JoinwiseError:
        return False
    return True


def _folded(name: str) -> str:
    return name.strip('"') if name.startswith('"') else name.lower()


def _items(text: str | None) -> list[str]:
    """The members of a comma-separated list."""
    if not text:
        return []
    spans: list[list[int]] = [[]]
    depth = 0
    for token in code(text):
        depth += (token.text in ("(", "[")) - (token.text in (")", "]"))
        if token.text == "," and not depth:
            spans.append([])
        else:
            spans[-1] += token.start, token.end
    return [text[span[0] : span[-1]] if span else "" for span in spans]
