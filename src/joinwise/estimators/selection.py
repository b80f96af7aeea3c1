"""The rows of a table's sample that pass one relation's filters."""

from collections.abc import Iterable, Sequence
from functools import cache, reduce
from operator import add, and_, or_
from typing import Any

import numpy as np
from numpy.typing import NDArray

from joinwise.core.catalog import Estimate, Table
from joinwise.estimators.filters import filter_of
from joinwise.estimators.sketches import Hashes, Key, Mask, TableSketch
from joinwise.sql.model import Condition

_WALKERS = 160  # rows whose keys are looked up in other tables
_MOST_SORTED = 50_000  # rows whose own keys are counted afresh
_EFFORT_OF_A_FILTER = 0.2  # of reading the table


class Selection:
    def __init__(self, sketch: TableSketch, table: Table, conditions: Sequence[Condition], values: Sequence[str]):
        self.sketch, self._values = sketch, values
        masks = [self._passing(condition) for condition in conditions]
        known = [mask for mask in masks if mask is not None]
        self._passed = np.flatnonzero(reduce(and_, known)) if known else None
        self._stride = sketch.rows / max(1, sketch.sampled)
        # A sample that holds no such row has not shown that there is none.
        self.rows = max(1.0, sketch.rows if self._passed is None else self._stride * (len(self._passed) or 0.5))
        self._is_exact = len(known) == len(masks) and self._stride == 1

        leading = {index.columns[0] for index in table.indexes}
        may_use_index = any(ref.name in leading for condition in conditions for ref in condition.text.refs)
        self._is_sure = len(known) == len(masks) and (self._is_exact or self._passed is None or len(self._passed) > 0)
        effort = sketch.effort * (1 + _EFFORT_OF_A_FILTER * len(conditions))
        self.estimate = Estimate(self.rows, effort) if self._is_sure and not may_use_index else None
        if self._passed is not None and (len(self._passed) > _MOST_SORTED or not self._is_exact):
            self._passed, self._is_exact = self._passed[:_WALKERS].copy(), False
        self._all_hashes = cache(lambda key: self._sorted_hashes(key, self._passed))

    def consult(self, estimate: float) -> None:
        """Take the engine's estimate for what the sample could not say."""
        if not self._is_sure:
            self.rows = min(self.rows, estimate)

    def walkers(self, columns: Iterable[str]) -> Hashes:
        """A key of some of the rows that pass, or of any rows if none does."""
        rows = slice(_WALKERS) if self._passed is None or not len(self._passed) else self._passed[:_WALKERS]
        return self._sorted_hashes(columns, rows)

    def counts(self, key: Key, hashes: Hashes, unfiltered: NDArray[np.float32]) -> NDArray[np.float32]:
        """How many rows with each of these keys pass, given how many the table has."""
        if self._passed is not None and self._is_exact:
            own = self._all_hashes(key)
            return (own.searchsorted(hashes, "right") - own.searchsorted(hashes)).astype(np.float32)
        return unfiltered * np.float32(self.rows / max(1.0, self.sketch.rows))

    def _sorted_hashes(self, columns: Iterable[str], rows: Any) -> Hashes:
        return np.sort(reduce(add, (self.sketch.hashes[column][rows] for column in columns)))

    def _passing(self, condition: Condition) -> Mask | None:
        if condition.arms:
            arms = [[self._passing(each) for each in arm] for arm in condition.arms]
            known = [[mask for mask in arm if mask is not None] for arm in arms]
            is_known = sum(map(len, known)) == sum(map(len, arms))
            return reduce(or_, (reduce(and_, arm) for arm in known)) if is_known else None
        test = filter_of(condition, self._values)
        column = test and self.sketch.columns.get(test.column)
        return column.passing(test) if test and column else None
