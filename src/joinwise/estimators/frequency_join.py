"""Joins two frequency tables, or a sample of their pairs if there are too many."""

import operator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from joinwise.core.bits import members
from joinwise.core.engine import NULL_CODE
from joinwise.core.graph import JoinKind, Predicate
from joinwise.estimators.engine import DEFAULT_SELECTIVITY
from joinwise.estimators.frequencies import Codes, Keys, Side, Weights

SAMPLE_ROWS = 20_000
_TESTS = {"=": operator.eq, "<>": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


class Joined(NamedTuple):
    """One in `stride` of a join's rows, between the groups of its two sides."""

    columns: dict[int, Codes]
    left_weights: Weights
    right_weights: Weights
    stride: float
    is_exact: bool


def join(a: Side, b: Side, keys: tuple[Keys, Keys], kind: JoinKind, residuals: list[Predicate]) -> Joined:
    ours, theirs = keys
    matching = [each for each in residuals if each.matching or kind is JoinKind.INNER]
    i, j, stride = _pairs(ours, theirs)
    # Among too many pairs, a row is taken to have a match if its key has, whatever the other conditions say.
    is_exact = stride == 1 or not matching
    if matching:
        passed = _passing(matching, _gather(a, i) | _gather(b, j), len(i))
        i, j = i[passed], j[passed]
    if kind is not JoinKind.INNER:
        matched = _matched(a, ours, theirs, i if stride == 1 else None)
        if kind in (JoinKind.SEMI, JoinKind.ANTI):
            i, stride = _thinned(np.flatnonzero(matched == (kind is JoinKind.SEMI)))
            j = np.full(len(i), -1)
        else:
            lone_right = ~_matched(b, theirs, ours, j if stride == 1 else None) & (kind is JoinKind.FULL)
            lone = [np.flatnonzero(mask)[:: round(stride)] for mask in (~matched, lone_right)]
            i = np.concatenate([i, lone[0], np.full(len(lone[1]), -1)])
            j = np.concatenate([j, np.full(len(lone[0]), -1), lone[1]])
    if after := [each for each in residuals if each not in matching]:
        passed = _passing(after, _gather(a, i) | _gather(b, j), len(i))
        i, j = i[passed], j[passed]
    weights = _take(a.frequencies.weights, i, 1.0), _take(b.frequencies.weights, j, 1.0)
    return Joined(_gather(b, j) | _gather(a, i), *weights, stride, is_exact)


def _pairs(ours: Keys, theirs: Keys) -> tuple[Codes, Codes, float]:
    """The rows of each side in every matching pair, or in evenly spaced pairs if there are too many."""
    i, j = ours.overlap(theirs)
    pairs = ours.counts[i] * theirs.counts[j]
    ends = np.cumsum(pairs)
    total = int(ends[-1]) if len(ends) else 0
    stride = max(1.0, total / SAMPLE_ROWS)
    picks = np.arange(total) if stride == 1 else _spread(total)
    key = np.searchsorted(ends, picks, side="right")
    row, other_row = np.divmod(picks - (ends - pairs)[key], theirs.counts[j[key]])
    return ours.order[ours.starts[i[key]] + row], theirs.order[theirs.starts[j[key]] + other_row], stride


def _spread(total: int) -> Codes:
    """One position from each of equal stretches. Fixed steps would fall in time with the runs of equal keys."""
    offsets = np.arange(SAMPLE_ROWS) + np.random.default_rng(total).random(SAMPLE_ROWS)
    return np.minimum((offsets * (total / SAMPLE_ROWS)).astype(np.int64), total - 1)


def _thinned(rows: Codes) -> tuple[Codes, float]:
    return (rows, 1.0) if len(rows) <= SAMPLE_ROWS else (rows[_spread(len(rows))], len(rows) / SAMPLE_ROWS)


def _matched(side: Side, ours: Keys, theirs: Keys, rows: Codes | None) -> NDArray[np.bool_]:
    """Which rows have a match: those given, or else all whose key the other side has."""
    matched = np.zeros(len(side.frequencies.weights), bool)
    matched[ours.rows(ours.overlap(theirs)[0]) if rows is None else rows] = True
    return matched


def _take(values: NDArray[Any], rows: Codes, missing: float) -> NDArray[Any]:
    """Row -1 is the one that an outer join makes up."""
    return np.where(rows < 0, missing, values[rows]) if len(values) else np.full(len(rows), missing)


def _gather(side: Side, rows: Codes) -> dict[int, Codes]:
    return {c: _take(column, rows, NULL_CODE) for c, column in zip(side.classes, side.frequencies.columns, strict=True)}


def _passing(predicates: list[Predicate], columns: dict[int, Codes], length: int) -> NDArray[np.bool_]:
    passed = np.ones(length, bool)
    for predicate in predicates:
        if test := predicate.comparison:
            a, b = columns[test.left], columns[test.right]
            passed &= _TESTS[test.operator](a, b) & (a != NULL_CODE) & (b != NULL_CODE)
        elif predicate.arms:
            arms = ([np.ones(length, bool), *(columns[flag] == 1 for flag in members(arm))] for arm in predicate.arms)
            passed &= np.any([np.all(flags, axis=0) for flags in arms], axis=0)
        else:
            passed &= np.arange(length) % round(1 / DEFAULT_SELECTIVITY) == 0
    return passed
