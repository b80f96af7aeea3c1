"""Sets of relations, and of equivalence classes, are integers with one bit for each member."""

from collections.abc import Iterable
from functools import lru_cache


@lru_cache(1 << 14)
def members(bits: int) -> tuple[int, ...]:
    found = []
    while bits:
        lowest = bits & -bits
        found.append(lowest.bit_length() - 1)
        bits ^= lowest
    return tuple(found)


def bits_of(indexes: Iterable[int]) -> int:
    return union(1 << index for index in indexes)


def union(sets: Iterable[int]) -> int:
    bits = 0
    for each in sets:
        bits |= each
    return bits


def first(bits: int) -> int:
    return (bits & -bits).bit_length() - 1


def within(part: int, whole: int) -> bool:
    return not part & ~whole


def is_single(bits: int) -> bool:
    return not bits & (bits - 1)
