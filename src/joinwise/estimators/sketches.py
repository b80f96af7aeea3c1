"""What a model keeps of a table: a sample of its rows, and how often each join key occurs."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property, lru_cache
from itertools import islice
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from joinwise.core.catalog import Table
from joinwise.core.plan import digest
from joinwise.estimators.filters import Filter

Hashes = NDArray[np.uint32]
Mask = NDArray[np.bool_]
Key = frozenset[str]  # column names

TEXT_LENGTH = 120  # characters of a value that are looked at
_MOST_KEYS = 100_000
_MOST_HITS = 3000  # a pattern that matches more is common enough for the engine to estimate
_MOST_DRIFT = 2.0


class Kind(StrEnum):
    NUMBERS = "numbers"
    TEXTS = "texts"
    HASHES = "hashes"  # of texts, which answer for equality alone


@dataclass(frozen=True, eq=False)
class ColumnSample:
    kind: Kind
    dictionary: NDArray[Any]  # the distinct values in order. Texts are UTF-8, each between two NULs
    places: NDArray[Any]  # of each row's value in the dictionary, from 1. NULL is 0

    @classmethod
    def of(cls, kind: Kind, values: Sequence[Any]) -> "ColumnSample":
        known = {value: _entry(kind, value) for value in set(values) if value is not None and value == value}
        entries = sorted(set(known.values()))
        place = {entry: number for number, entry in enumerate(entries, 1)}
        place_of = {value: place[entry] for value, entry in known.items()}
        places = np.array([place_of.get(value, 0) for value in values], np.min_scalar_type(len(entries)))
        if kind is Kind.TEXTS:
            return cls(kind, np.frombuffer(b"\0".join([b"", *entries, b""]), np.uint8), places)
        return cls(kind, np.array(entries, np.float64 if kind is Kind.NUMBERS else np.uint32), places)

    def reordered(self, order: NDArray[np.intp]) -> "ColumnSample":
        return ColumnSample(self.kind, self.dictionary, self.places[order])

    def passing(self, test: Filter) -> Mask | None:
        """Which rows pass, or None if the sample cannot say."""
        if test.operator.endswith("null"):
            return self.places > 0 if "not" in test.operator else self.places < 1
        try:
            allowed = self._allowed(test.operator.removeprefix("not "), test.constants)
        except ValueError:  # a number was expected
            return None
        if allowed is None:
            return None
        if test.operator.startswith("not "):
            allowed[1:] = ~allowed[1:]
        return allowed.take(self.places)

    @cached_property
    def entries(self) -> "Sequence[Any] | _Texts":
        return _Texts(self.dictionary) if self.kind is Kind.TEXTS else self.dictionary.data

    def _allowed(self, operator: str, constants: Sequence[str]) -> Mask | None:
        entries = self.entries
        if operator == "like":
            return entries.matching(constants[0]) if isinstance(entries, _Texts) else None
        if operator != "in" and self.kind is Kind.HASHES:
            return None
        given = [_entry(self.kind, constant) for constant in constants]
        below, upto = ([search(entries, each) for each in given] for search in (bisect_left, bisect_right))
        spans: Mapping[str, Iterable[tuple[int, int]]] = {
            "in": zip(below, upto, strict=True),
            "between": [(below[0], upto[-1])],
            "<": [(0, below[0])],
            "<=": [(0, upto[0])],
            ">": [(upto[0], len(entries))],
            ">=": [(below[0], len(entries))],
        }
        allowed = np.zeros(1 + len(entries), bool)
        for start, end in spans[operator]:
            allowed[1 + start : 1 + end] = True
        return allowed


class _Texts:
    """Sorted texts in one buffer, which a pattern searches at the speed of memory."""

    def __init__(self, dictionary: NDArray[np.uint8]) -> None:
        self._buffer = dictionary.tobytes()
        self._ends = np.flatnonzero(dictionary == 0)

    def __len__(self) -> int:
        return len(self._ends) - 1

    def __getitem__(self, index: int) -> bytes:
        return self._buffer[self._ends[index] + 1 : self._ends[index + 1]]

    def matching(self, pattern: str) -> Mask | None:
        """Those that hold each literal piece of a LIKE pattern. The order of the inner pieces is not checked."""
        prefix, *pieces = re.split(rb"[%_]", pattern.encode() + b"\0")
        start, end = bisect_left(self, prefix.rstrip(b"\0")), bisect_right(self, prefix + b"\xff")
        allowed = np.zeros(1 + len(self), bool)
        allowed[1 + start : 1 + end] = True
        for piece in (piece for piece in pieces if piece.strip(b"\0")):
            hits = list(islice(self._places(piece, int(self._ends[start]), int(self._ends[end]) + 1), _MOST_HITS))
            if len(hits) == _MOST_HITS:
                return None
            holding = np.zeros_like(allowed)
            holding[self._ends.searchsorted(hits)] = True
            allowed &= holding
        return allowed

    def _places(self, piece: bytes, start: int, end: int) -> Iterator[int]:
        while (start := self._buffer.find(piece, start, end) + 1) > 0:
            yield start - 1


def _entry(kind: Kind, value: Any) -> Any:
    if kind is Kind.NUMBERS:
        return float(value)
    text = value[:TEXT_LENGTH].replace("\0", "").encode()
    return text if kind is Kind.TEXTS else crc32(text)


class KeyCounts(NamedTuple):
    hashes: Hashes  # sorted
    counts: NDArray[np.float32]
    distinct: float

    @classmethod
    def of(cls, hashes: Hashes, stride: float = 1.0) -> "KeyCounts":
        """Where there are too many keys, rare ones are thinned out and those that stay stand for the others."""
        values, counts = np.unique(hashes, return_counts=True)
        distinct = len(values) + (stride - 1) * float(np.mean(counts == 1)) ** 2 * len(values) if len(values) else 1
        if len(values) > _MOST_KEYS:
            priorities = counts * 2.0**32 / (values + 1.0)
            threshold = np.partition(priorities, -_MOST_KEYS)[-_MOST_KEYS]
            kept = priorities >= threshold
            values, counts = values[kept], np.maximum(counts[kept], threshold)
        return cls(values, (stride * counts).astype(np.float32), distinct)

    def at(self, hashes: Hashes) -> NDArray[np.float32]:
        if not len(self.hashes):
            return np.zeros(len(hashes), np.float32)
        places = self.hashes.searchsorted(hashes)
        counts: NDArray[np.float32] = self.counts.take(places, mode="clip")
        counts *= self.hashes.take(places, mode="clip") == hashes
        return counts


@dataclass(frozen=True)
class TableSketch:
    source: str  # its name as SQL
    signature: str
    stated_rows: float  # by the catalogue
    rows: float
    effort: float  # the engine's cost of reading all of it
    sampled: int  # rows, in a random order
    columns: Mapping[str, ColumnSample]
    hashes: Mapping[str, Hashes]  # of the sampled rows' key columns. A key of several hashes to their sum
    keys: Mapping[Key, KeyCounts]  # the most distinct first

    @cached_property
    def by_lower_case(self) -> Mapping[str, str]:
        return {name.lower(): name for name in self.columns}

    def passing(self, test: Filter | None) -> Mask | None:
        column = test and self.columns.get(test.column)
        return _passing(column, test) if test and column else None

    def drift(self, table: Table | None) -> str:
        """Why the sketch no longer describes the table, if it does not."""
        if table is None or signature_of(table) != self.signature:
            return "its columns or indexes have changed"
        growth = table.rows / max(self.rows, 1)
        if abs(table.rows - self.stated_rows) > 1000 and not 1 / _MOST_DRIFT < growth < _MOST_DRIFT:
            return f"it has gone from {self.rows:,.0f} rows to {table.rows:,.0f}"
        return ""


# A statement's filters are evaluated for its approximate graph, and again when it is planned.
_passing = lru_cache(64)(ColumnSample.passing)

Synopsis = Mapping[str, TableSketch]  # by the table's name


def signature_of(table: Table) -> str:
    return digest([(column.name, column.type) for column in table.columns], sorted(table.indexes), table.definition)
