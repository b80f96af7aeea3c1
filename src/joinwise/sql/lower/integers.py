"""Equal integers of different widths share a class, so a column's value may have to be had from another type."""

from collections.abc import Collection

from joinwise.sql.ir.expressions import Cast, Literal, Test, case
from joinwise.sql.ir.nodes import Expr

_SIGNED = {"tinyint": 8, "smallint": 16, "int": 32, "integer": 32, "bigint": 64, "hugeint": 128}
_RANGES = {name: (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1) for name, bits in _SIGNED.items()}
_RANGES |= {f"u{name}": (0, 2**bits - 1) for name, bits in _SIGNED.items()}


def as_type(value: Expr, wanted: str, sources: Collection[str]) -> Expr:
    """The engine may move a cast below the join that keeps its value in range, so one that narrows is guarded."""
    if set(sources) == {wanted}:
        return value
    low, high = _RANGES[wanted.lower()]
    if all(low <= _RANGES[source.lower()][0] and _RANGES[source.lower()][1] <= high for source in sources):
        return Cast(value, wanted)
    return case((Test("BETWEEN", value, (Literal(str(low)), Literal(str(high)))), Cast(value, wanted)))
