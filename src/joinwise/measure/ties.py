"""Tells whether some rows are among the answers that a LIMIT allows, when it may keep any of the rows that tie."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from joinwise.core.engine import Row
from joinwise.sql.answers import OpenAnswer


class Decided(Exception):
    """Stops a run whose other rows are not needed."""


class TieCheck:
    """Takes the original's rows from the first, with no LIMIT or OFFSET.

    Rows with equal sort keys are a group. The kept rows at the places of each group have to be contained in it.
    """

    def __init__(self, kept: Sequence[Row], offset: int, sort_keys: Sequence[int], answer: OpenAnswer) -> None:
        self._sort_keys, self._unordered, self._width = sort_keys, answer.unordered, answer.width
        self._kept, self._offset = [self._comparable(row) for row in kept], offset
        self._key: Row | None = None
        self._surplus: Counter[Row] = Counter()  # of the group's rows over the kept ones, for rows that were kept
        self._wanted = set(self._kept)
        self._missing = 0
        self.rows = 0
        self.is_allowed: bool | None = None

    def add(self, batch: Sequence[Row]) -> None:
        """Raises `Decided` once `is_allowed` is known."""
        for row in map(self._comparable, batch):
            key, place = tuple(row[position] for position in self._sort_keys), self.rows - self._offset
            if key != self._key:
                if self._missing:
                    self._decide(False)
                self._key, self._surplus = key, Counter()
            if (shown := row[: self._width]) in self._wanted:
                self._missing -= self._surplus[shown] < 0
                self._surplus[shown] += 1
            if 0 <= place < len(self._kept):
                self._surplus[self._kept[place]] -= 1
                self._missing += self._surplus[self._kept[place]] < 0
            self.rows += 1
            if place + 1 >= len(self._kept) and not self._missing:
                self._decide(True)

    def _decide(self, is_allowed: bool) -> None:
        self.is_allowed = is_allowed
        raise Decided

    def _comparable(self, row: Row) -> Row:
        return tuple(
            "".join(sorted(str(value)))
            if position in self._unordered and position not in self._sort_keys
            else _rounded(value)
            for position, value in enumerate(row)
        )


def _rounded(value: Any) -> str:
    """Adding floats in another order moves the last digits."""
    return f"{value:.10g}" if type(value) is float else repr(value)
