"""A summary of a result, in constant memory, that is equal for any two answers which a query allows."""

import math
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

from joinwise.core.engine import Row

# Of the sum of the magnitudes. Adding floats in another order moves the last digits. Floats are summed on two
# scales, since in a plain sum errors could cancel, and a large value would hide the error in a small one.
_TOLERANCES: dict[Callable[[float], float], float] = {float: 1e-9, math.asinh: 1e-7}
_MASK = (1 << 64) - 1
_NOTHING = re.compile(r"None|-?0(\.0*)?|0E-\d+")


class Digest:
    def __init__(self, sort_keys: Sequence[int] = (), unordered: Collection[int] = ()) -> None:
        """`sort_keys` are the columns whose sequence counts; `unordered`, those built in an open order."""
        self.sort_keys, self.unordered = sort_keys, unordered
        self.rows = 0
        self.is_blank = True  # it has no row, or a lone one of zeros and NULLs
        self._bag = 0
        self._sequence = 0
        self._floats: dict[tuple[int, Any], tuple[float, float]] = {}

    def add(self, batch: Sequence[Row]) -> None:
        self.rows += len(batch)
        if batch:
            self.is_blank = self.rows == 1 and all(_NOTHING.fullmatch(str(value)) for value in batch[0])
        columns = list(zip(*batch, strict=True))
        exact = [list(self._exact(position, column)) for position, column in enumerate(columns)]
        hashes = list(map(hash, zip(*exact, strict=True)))
        # Squared, so that two rows cannot trade values unseen.
        self._bag = (self._bag + sum(each * each >> 32 for each in hashes)) & _MASK
        for keys in zip(*(exact[position] for position in self.sort_keys), strict=True):
            self._sequence = hash((self._sequence, keys))
        for position, column in enumerate(columns):
            if float in map(type, column):
                # Each float is tied to the rest of its row by a factor between 1 and 2.
                terms = [x * (1 + row % 1009 / 1009) for x, row in zip(column, hashes, strict=True) if _is_finite(x)]
                for scale in _TOLERANCES:
                    key, values = (position, scale), list(map(scale, terms))
                    total, magnitude = self._floats.get(key, (0.0, 0.0))
                    self._floats[key] = total + sum(values), magnitude + sum(map(abs, values))

    def matches(self, other: "Digest") -> bool:
        return (
            (self.rows, self._bag, self._sequence) == (other.rows, other._bag, other._sequence)
            and self._floats.keys() == other._floats.keys()
            and all(
                total == other._floats[key][0] or abs(total - other._floats[key][0]) <= _TOLERANCES[key[1]] * (1 + size)
                for key, (total, size) in self._floats.items()
            )
        )

    def _exact(self, position: int, column: Sequence[Any]) -> Iterator[Any]:
        if position in self.unordered:
            return ("".join(sorted(str(value))) for value in column)
        return (value if type(value) is str else 0.0 if _is_finite(value) else (repr(value),) for value in column)


def _is_finite(value: Any) -> bool:
    return type(value) is float and math.isfinite(value)
