"""Equal integers of different widths share a variable, so a column's value may have to be had from another type."""

from collections.abc import Collection

_SIGNED = {"tinyint": 8, "smallint": 16, "int": 32, "integer": 32, "bigint": 64, "hugeint": 128}
_RANGES = {name: (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1) for name, bits in _SIGNED.items()}
_RANGES |= {f"u{name}": (0, 2**bits - 1) for name, bits in _SIGNED.items()}


def as_type(value: str, wanted: str, sources: Collection[str]) -> str:
    """The engine may move a cast below the join that keeps its value in range, so one that narrows is guarded."""
    if set(sources) == {wanted}:
        return value
    cast, (low, high) = f"CAST({value} AS {wanted})", _RANGES[wanted.lower()]
    if all(low <= _RANGES[source.lower()][0] and _RANGES[source.lower()][1] <= high for source in sources):
        return cast
    return f"CASE WHEN {value} BETWEEN {low} AND {high} THEN {cast} END"
