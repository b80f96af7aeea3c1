"""The rows of a table's sample that pass one relation's filters."""

from collections.abc import Iterable, Sequence
from functools import reduce
from operator import add, and_, or_
from typing import Any

import numpy as np
from numpy.typing import NDArray

from joinwise.estimators.filters import filter_of
from joinwise.estimators.sketches import Hashes, Key, Mask, TableSketch
from joinwise.sql.ir.expressions import Or
from joinwise.sql.ir.nodes import Expr

_SAMPLED_KEYS = 160  # rows whose keys are looked up in other tables
_MOST_SORTED = 50_000  # rows whose own keys are counted afresh


def mask_of(sketch: TableSketch, condition: Expr, values: Sequence[str]) -> Mask | None:
    """Which rows of the sample pass, or None if it cannot say."""
    if not isinstance(condition, Or):
        return sketch.passing(filter_of(condition, values))
    arms = [[mask_of(sketch, each, values) for each in arm] for arm in condition.arms]
    known = [[mask for mask in arm if mask is not None] for arm in arms]
    is_known = sum(map(len, known)) == sum(map(len, arms))
    return reduce(or_, (reduce(and_, arm) for arm in known)) if is_known else None


class Selection:
    def __init__(self, sketch: TableSketch, masks: Sequence[Mask | None]) -> None:
        self.sketch = sketch
        known = [mask for mask in masks if mask is not None]
        self._passed = reduce(and_, known).nonzero()[0] if known else None
        stride = sketch.rows / max(1, sketch.sampled)
        # A sample that holds no such row has not shown that there is none.
        self.rows = max(1.0, sketch.rows if self._passed is None else stride * (len(self._passed) or 0.5))
        self._is_exact = len(known) == len(masks) and stride == 1
        self.is_sure = len(known) == len(masks) and (self._is_exact or self._passed is None or len(self._passed) > 0)
        if self._passed is not None and (len(self._passed) > _MOST_SORTED or not self._is_exact):
            self._passed, self._is_exact = self._passed[:_SAMPLED_KEYS].copy(), False
        self._hashes: dict[Key, Hashes] = {}

    def cap(self, estimate: float) -> None:
        """Take the engine's estimate for what the sample could not say."""
        if not self.is_sure:
            self.rows = min(self.rows, estimate)

    def sampled_keys(self, columns: Iterable[str]) -> Hashes:
        """A key of some of the rows that pass, or of any rows if none does."""
        rows = slice(_SAMPLED_KEYS) if self._passed is None or not len(self._passed) else self._passed[:_SAMPLED_KEYS]
        return self._sorted_hashes(columns, rows)

    def counts(self, key: Key, hashes: Hashes, unfiltered: NDArray[np.float32]) -> NDArray[np.float32]:
        """How many rows with each of these keys pass, given how many the table has."""
        if self._passed is not None and self._is_exact:
            own = self._all_hashes(key)
            return (own.searchsorted(hashes, "right") - own.searchsorted(hashes)).astype(np.float32)
        return unfiltered * np.float32(self.rows / max(1.0, self.sketch.rows))

    def distinct(self, column: str) -> int | None:
        """Of a key among the rows that pass, if the sample has them all."""
        if self._passed is None or not self._is_exact or column not in self.sketch.hashes:
            return None
        own = self._all_hashes(frozenset([column]))
        return 1 + int(np.count_nonzero(own[1:] != own[:-1]))

    def _all_hashes(self, key: Key) -> Hashes:
        if key not in self._hashes:
            self._hashes[key] = self._sorted_hashes(key, self._passed)
        return self._hashes[key]

    def _sorted_hashes(self, columns: Iterable[str], rows: Any) -> Hashes:
        return np.sort(reduce(add, (self.sketch.hashes[column][rows] for column in columns)))
