"""Distinct rows of key codes, each with how often it occurs. Counting a join needs nothing more."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from joinwise.core.engine import NULL_CODE

Codes = NDArray[np.int64]
Weights = NDArray[np.float64]

_MIX = np.int64(-7046029254386353131)  # 2^64 over the golden ratio


class Keys(NamedTuple):
    """A table's rows by the value of some columns. Rows with a NULL there match nothing, and are left out."""

    values: Codes  # sorted
    starts: Codes  # of each value's rows in `order`
    counts: Codes
    weights: Weights
    order: Codes

    def overlap(self, other: "Keys") -> tuple[Codes, Codes]:
        """The positions in each of the values that both have."""
        if len(self.values) > len(other.values):
            return other.overlap(self)[::-1]
        places = np.minimum(np.searchsorted(other.values, self.values), len(other.values) - 1)
        own = np.flatnonzero(other.values[places] == self.values)
        return own, places[own]

    def rows(self, positions: Codes) -> Codes:
        """The rows that have the values at these positions."""
        counts = self.counts[positions]
        firsts = np.repeat(self.starts[positions] - np.cumsum(counts) + counts, counts)
        return self.order[firsts + np.arange(len(firsts))]


@dataclass(eq=False)
class FrequencyTable:
    columns: list[Codes]
    weights: Weights
    scale: float = 1.0  # the distinct rows that each stands for: above 1 if it is a sample
    is_exact: bool = True
    _keys: dict[tuple[int, ...], Keys] = field(default_factory=dict)

    @classmethod
    def of(cls, columns: Sequence[Codes], weights: Weights, stride: float = 1.0) -> "FrequencyTable":
        """Group rows. If they are one in `stride` of all, estimate how many groups were missed."""
        order, starts, counts = _runs(_combined(columns, len(weights)))
        scale = 1.0
        if stride > 1 and len(starts):
            # Haas and Stokes's estimator, from the fraction of rows that were seen once.
            scale = 1 / (1 - (1 - 1 / stride) * np.count_nonzero(counts == 1) / len(weights))
        totals = np.add.reduceat(weights[order], starts) if len(starts) else weights
        return cls([column[order[starts]] for column in columns], totals, scale, stride <= 1)

    @cached_property
    def rows(self) -> float:
        return float(self.weights.sum())

    @cached_property
    def unweighted(self) -> "FrequencyTable":
        return FrequencyTable(self.columns, np.full(len(self.weights), self.scale), self.scale, self.is_exact)

    @property
    def groups(self) -> float:
        return len(self.weights) * self.scale

    @property
    def bytes(self) -> int:
        return len(self.weights) * 8 * (len(self.columns) + 1 + 2 * len(self._keys))

    def keys(self, positions: tuple[int, ...]) -> Keys:
        if positions not in self._keys:
            columns = [self.columns[position] for position in positions]
            combined = _combined(columns, len(self.weights))
            for column in columns if len(columns) > 1 else ():
                combined[column == NULL_CODE] = NULL_CODE
            order, starts, counts = _runs(combined)
            weights = np.add.reduceat(self.weights[order], starts) if len(starts) else self.weights
            values = combined[order[starts]]
            known = values != NULL_CODE
            self._keys[positions] = Keys(values[known], starts[known], counts[known], weights[known], order)
        return self._keys[positions]


class Side(NamedTuple):
    """A relation or a sub-join, as the input of a join."""

    frequencies: FrequencyTable
    classes: list[int]  # of its columns

    def keys(self, classes: list[int]) -> Keys:
        return self.frequencies.keys(tuple(map(self.classes.index, classes)))


def _combined(columns: Sequence[Codes], length: int) -> Codes:
    if not columns:
        return np.zeros(length, np.int64)
    combined = columns[0]
    for column in columns[1:]:
        combined = combined * _MIX
        combined ^= combined >> 32 & 0xFFFFFFFF
        combined = combined * _MIX + column
    return combined


def _runs(codes: Codes) -> tuple[Codes, Codes, Codes]:
    """The order that sorts the codes, and the start and length of each run of equal ones."""
    order = np.argsort(codes)
    ordered = codes[order]
    edges = np.ones(len(codes) + 1, bool)
    np.not_equal(ordered[1:], ordered[:-1], out=edges[1:-1])
    bounds = np.flatnonzero(edges)
    return order, bounds[:-1], bounds[1:] - bounds[:-1]
