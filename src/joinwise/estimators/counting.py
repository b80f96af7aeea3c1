"""Counts sub-joins from frequency tables of their keys, with no join run in the engine.

A sub-join's table is grouped by the equivalence classes that are still needed, so it is usually far smaller than the
sub-join. Under `SAMPLE_ROWS` every answer is exact, cycles and comparisons included. Past that it is a sample.
"""

from functools import cache, lru_cache, partial
from itertools import permutations
from math import prod

import numpy as np

from joinwise.core.bits import first, is_single, members
from joinwise.core.catalog import Family
from joinwise.core.deadline import NEVER
from joinwise.core.estimator import Estimator, Matches
from joinwise.core.graph import JoinGraph, JoinKind, Lookup, Predicate
from joinwise.estimators.frequencies import FrequencyTable, Keys, Side
from joinwise.estimators.frequency_join import SAMPLE_ROWS, Joined, join
from joinwise.estimators.reading import MAX_ROWS, MAX_SLICE_ROWS, KeyReader, KeyScan
from joinwise.sql.scans import Scans

_TABLES_KEPT = 200
_MAX_SLICE_KEYS = 5000


class Counter(Estimator):
    def __init__(self, reader: KeyReader, scans: Scans, graph: JoinGraph) -> None:
        self.reader, self.scans, self.graph = reader, scans, graph
        self.counted: dict[int, tuple[float, float]] = {}  # the rows and groups of every sub-join that was counted
        self.deadline = NEVER
        self._unsampled: set[int] = set()
        self._splits: dict[int, tuple[float, int, int]] = {}  # the least sampled way to make each
        self._side = lru_cache(_TABLES_KEPT)(self._count)
        self._matches = cache(self._count_matches)
        self._looked_up = cache(self._count_lookups)
        self._key_scan = cache(partial(KeyScan, reader.engine, scans, graph))

    def release(self) -> None:
        """Free the arrays, and keep the answers."""
        self._side.cache_clear()

    def is_exact(self, relations: int) -> bool:
        """Whether `rows` has given the true count of this sub-join."""
        return relations in self._unsampled and self.applies_every_condition(relations)

    def applies_every_condition(self, relations: int) -> bool:
        """False if a condition on these relations is guessed at, or is tested on codes that compare unlike values."""
        graph = self.graph
        for predicate in (each for each in graph.predicates if each.needs & relations):
            test = predicate.comparison
            if not test or not self._codes_compare(test.operator, test.left, test.right):
                return False
        shared = (each for each, holders in enumerate(graph.holders) if (holders & relations).bit_count() > 1)
        return all(self._codes_compare("=", each) for each in shared)

    def _codes_compare(self, operator: str, *classes: int) -> bool:
        """An integer is its own code. Any other is a hash of the value's text, which can only tell equal from not."""
        columns = [self.scans.type_of(value) for each in classes for value in self.scans.block.values[each].values()]
        if all(column.family is Family.INTEGER for column in columns):
            return True
        # Of the text types, only char(n) has its own idea of equality.
        kinds = {
            "text" if each.family is Family.TEXT and "character(" not in each.type else each.type for each in columns
        }
        return operator in ("=", "<>") and len(kinds) == 1 and all(column.exact for column in columns)

    def rows(self, relations: int) -> float:
        return self._cardinality(relations)[0]

    def groups(self, relations: int) -> float:
        return self._cardinality(relations)[1]

    def matches(self, left: int, right: int) -> Matches:
        if right < left and self.graph.join_kind(left, right) is JoinKind.INNER is self.graph.join_kind(right, left):
            mirrored = self._matches(right, left)
            return Matches(mirrored.neither, mirrored.right, mirrored.left, mirrored.both)
        return self._matches(left, right)

    def fetched(self, left: int, relation: int, lookup: Lookup) -> float:
        return self._looked_up(left, relation, lookup)[0]

    def passed(self, left: int, relation: int, lookup: Lookup) -> tuple[float, float]:
        return self._looked_up(left, relation, lookup)[1:]

    def _cardinality(self, relations: int) -> tuple[float, float]:
        if relations not in self.counted:
            self._side(relations)
        return self.counted[relations]

    def _count(self, relations: int) -> Side:
        self.deadline.check()
        classes = list(members(self.graph.kept(relations)))
        if is_single(relations):
            side = self.reader.read(self._key_scan(first(relations), tuple(classes), True))
        else:
            left, right = self._split(relations)
            sides = self._inputs(left, right)
            joined, (a, b) = self._join(left, right, sides), (side.frequencies for side in sides)
            weights = joined.left_weights * joined.right_weights * joined.stride
            columns = [joined.columns[eq_class] for eq_class in classes]
            frequencies = FrequencyTable.of(columns, weights, joined.stride * a.scale * b.scale)
            frequencies.is_exact &= a.is_exact and b.is_exact and joined.is_exact
            side = Side(frequencies, classes)
        # A sample that misses every match has not shown that there is none.
        floor = 0.0 if side.frequencies.is_exact else 1.0
        if relations not in self.counted:
            self.counted[relations] = max(floor, side.frequencies.rows), max(floor, side.frequencies.groups)
            if side.frequencies.is_exact and side.frequencies.rows < 2**53:  # past that, a float skips integers
                self._unsampled.add(relations)
        return side

    def _split(self, relations: int) -> tuple[int, int]:
        if relations in self._splits:
            return self._splits[relations][1:]
        for index in members(relations):
            rest = relations & ~(1 << index)
            if rest in self.counted and self.graph.join_kind(rest, 1 << index):
                return rest, 1 << index
        # Build it from its smallest piece outwards.
        forest = [1 << index for index in members(relations)]
        while True:
            pairs = (pair for pair in permutations(forest, 2) if self.graph.join_kind(*pair))
            left, right = min(pairs, key=lambda pair: (-pair[0].bit_count(), prod(map(self.groups, pair))))
            if len(forest) == 2:
                return left, right
            self._splits.setdefault(left | right, (np.inf, left, right))
            forest = [left | right, *(each for each in forest if each not in (left, right))]

    def _inputs(self, left: int, right: int) -> tuple[Side, Side]:
        a, b = self._side(left), self._side(right)
        kind = self.graph.join_kind(left, right)
        if is_single(right) and not b.frequencies.is_exact and kind is not JoinKind.FULL:
            b = self._slice(left, a, first(right), b.classes, filtered=True) or b
        elif is_single(left) and not a.frequencies.is_exact and kind is JoinKind.INNER:
            a = self._slice(right, b, first(left), a.classes, filtered=True) or a
        return self._as_input(left, a), self._as_input(right, b)

    def _as_input(self, relations: int, side: Side) -> Side:
        return Side(side.frequencies.unweighted, side.classes) if self.graph.must_aggregate(relations) else side

    def _slice(self, other: int, side: Side, relation: int, classes: list[int], filtered: bool) -> Side | None:
        """All the rows of a large relation that can match a sub-join, if an index or a fast scan finds them."""
        graph, facts, has_indexes = self.graph, self.graph.relations[relation], self.scans.dialect.has_lookup_joins
        for theirs, own in graph.keys(other, 1 << relation):
            is_reachable = any(each.classes == 1 << own for each in facts.lookups) or not has_indexes
            if is_reachable and own in classes and len(side.frequencies.weights) <= MAX_SLICE_ROWS:
                keys = side.keys([theirs]).values
                expected = len(keys) * facts.rows / facts.distinct.get(own, 1)
                if len(keys) <= _MAX_SLICE_KEYS and expected < MAX_SLICE_ROWS:
                    holders = (each for each in members(graph.holders[own] & other))
                    holder = min(holders, key=lambda each: graph.relations[each].rows, default=None)
                    is_small = holder is not None and graph.relations[holder].rows <= MAX_ROWS
                    scan = self._key_scan(relation, tuple(classes), filtered)
                    return self.reader.slice(scan, own, keys, holder if is_small else None)
        return None

    def _keys(self, left: int, right: int, sides: tuple[Side, Side]) -> tuple[Keys, Keys]:
        pairs = self.graph.keys(left, right)
        return sides[0].keys([a for a, _ in pairs]), sides[1].keys([b for _, b in pairs])

    def _residuals(self, left: int, right: int) -> list[Predicate]:
        keys = {frozenset(pair) for pair in self.graph.keys(left, right)}
        found = (self.graph.predicates[index] for index in self.graph.predicates_at(left, right))
        return [
            each
            for each in found
            if not (test := each.comparison) or test.operator != "=" or frozenset((test.left, test.right)) not in keys
        ]

    def _count_matches(self, left: int, right: int) -> Matches:
        self.deadline.check()
        sides = self._inputs(left, right)
        a, b = (side.frequencies for side in sides)
        if self.graph.join_kind(left, right) is JoinKind.INNER and not self._residuals(left, right):
            ours, theirs = self._keys(left, right, sides)
            i, j = ours.overlap(theirs)
            weights = (ours.weights[i], theirs.weights[j])
            counts = (ours.counts[i] * a.scale, theirs.counts[j] * b.scale)
            stride = 1.0
        else:
            joined = self._join(left, right, sides)
            weights, stride = (joined.left_weights, joined.right_weights), joined.stride
            right_scale = 1.0 if self.graph.join_kind(left, right) in (JoinKind.SEMI, JoinKind.ANTI) else b.scale
            counts = (np.full(len(weights[0]), a.scale), np.full(len(weights[0]), right_scale))
        products = ((weights[0], weights[1]), (counts[0], weights[1]), (weights[0], counts[1]), (counts[0], counts[1]))
        floor = 0.0 if a.is_exact and b.is_exact and stride == 1 else 0.5 * stride * a.scale * b.scale
        matches = Matches(*(max(floor, stride * float(x @ y)) for x, y in products))
        # At the limit of sampling, one split does about as well as another, so cheap and whole inputs win.
        split = (a.scale * b.scale * max(1.0, matches.both / SAMPLE_ROWS), left, right)
        self._splits[left | right] = min(self._splits.get(left | right, split), split)
        return matches

    def _count_lookups(self, left: int, relation: int, lookup: Lookup) -> tuple[float, float, float]:
        """The rows read for an average group of `left`; its distinct keys; and the rows read for an average key."""
        source = {own: other for other, own in self.graph.keys(left, 1 << relation)}
        classes, side = list(members(lookup.classes)), self._side(left)
        if not source.keys() >= {*classes}:  # the relation lies inside a hyperedge
            return lookup.rows, side.frequencies.groups, lookup.rows
        ours = side.keys([source[each] for each in classes])
        keys = len(ours.values) * (side.frequencies.scale if len(classes) == len(side.classes) else 1)
        unfiltered = self._unfiltered(left, relation, classes) if lookup.rows > 1 and not lookup.effort else None
        if not unfiltered:
            return lookup.rows, keys, lookup.rows
        theirs = unfiltered.keys(classes)
        i, j = ours.overlap(theirs)
        read = lookup.selectivity * theirs.weights[j]
        for_a_group = float(ours.counts[i] @ read) / max(1, len(side.frequencies.weights))
        return for_a_group, keys, read.sum() / max(1, len(ours.values))

    def _unfiltered(self, left: int, relation: int, classes: list[int]) -> Side | None:
        facts, own = self.graph.relations[relation], self._side(1 << relation)
        if facts.rows > MAX_ROWS:
            return self._slice(left, self._side(left), relation, classes if facts.filtered else own.classes, False)
        return self.reader.read(self._key_scan(relation, tuple(classes), False)) if facts.filtered else own

    def _join(self, left: int, right: int, sides: tuple[Side, Side]) -> Joined:
        kind = self.graph.join_kind(left, right)
        assert kind
        return join(*sides, self._keys(left, right, sides), kind, self._residuals(left, right))
