"""Tabular Q-values: one for each distinct (state, move) row, found by its hash."""

from collections.abc import Mapping
from hashlib import blake2b

import numpy as np

from joinwise.model.network import Array, Weights


def keys_of(rows: Array) -> list[int]:
    rounded = np.rint(rows * 100).astype(np.int64)
    return [int.from_bytes(blake2b(row.tobytes(), digest_size=8).digest(), signed=True) for row in rounded]


def table_weights(table: Mapping[int, float]) -> Weights:
    keys = sorted(table)
    return {"keys": np.array(keys, np.int64), "values": np.array([table[key] for key in keys], np.float32)}


def table_values(weights: Weights, rows: Array) -> Array:
    """A row that training never met ranks below every row that it did."""
    known, values, keys = weights["keys"], weights["values"], np.array(keys_of(rows))
    if not len(known):
        return np.zeros(len(rows), np.float32)
    places = np.searchsorted(known, keys) % len(known)
    found: Array = np.where(known[places] == keys, values[places], values.min() - 1)
    return found
