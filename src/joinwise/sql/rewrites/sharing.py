"""Computes once a sub-join that occurs twice."""

import re
from collections.abc import Sequence

from joinwise.sql.lexer import code
from joinwise.sql.source import SLOT_MARK

_SLOT = re.compile(f"{SLOT_MARK}(\\d+){SLOT_MARK}")


class SharedSubjoins:
    def __init__(self, values: Sequence[str]) -> None:
        self.values = values
        self.fixed_slots: set[int] = set()  # two sub-joins are one only while their constants are equal
        self._known: dict[tuple[str, ...], tuple[str, Sequence[str], str]] = {}

    def find(self, name: str, body: str, columns: Sequence[str]) -> tuple[str, Sequence[str]]:
        """The name and columns of the first sub-join that differed from this one only in its aliases."""
        first_name, first_columns, first_body = self._known.setdefault(self._shape(body), (name, columns, body))
        if first_name != name:
            self.fixed_slots.update(map(int, _SLOT.findall(first_body + body)))
        return first_name, first_columns

    def _shape(self, body: str) -> tuple[str, ...]:
        words = [token.text for token in code(_SLOT.sub(lambda slot: self.values[int(slot[1])], body))]
        padded = ["", *words, ""]
        qualifiers = {word for word, after in zip(words, padded[2:], strict=True) if after == "."}
        aliases = [word for before, word in zip(padded, words, strict=False) if before == "AS" and word in qualifiers]
        return tuple(
            f"\0{aliases.index(word)}"
            if word in aliases and before != "." and (before == "AS" or after == ".")
            else word
            for before, word, after in zip(padded, words, padded[2:], strict=False)
        )
