"""The exact cardinality of any acyclic sub-join, by passing key frequencies along its join tree."""

from functools import lru_cache

import numpy as np

from joinwise.core.bits import members, union, within
from joinwise.core.graph import JoinGraph
from joinwise.estimators.counting import Counter
from joinwise.estimators.frequencies import FrequencyTable, Side
from joinwise.estimators.reading import KeyReader
from joinwise.sql.scans import Scans

_MESSAGES_KEPT = 500


class ExactCounter(Counter):
    """Where `Counter` would sample, this costs a pass over each table. Other sub-joins keep the sampled answer."""

    def __init__(self, reader: KeyReader, scans: Scans, graph: JoinGraph) -> None:
        super().__init__(reader, scans, graph)
        self._message = lru_cache(_MESSAGES_KEPT)(self._frequencies)

    def rows(self, relations: int) -> float:
        graph = self.graph
        is_plain = not any(within(each.needs, relations) for each in graph.predicates) and not any(
            hyperedge.inside & relations and not within(relations, hyperedge.inside) for hyperedge in graph.hyperedges
        )
        if is_plain and not self._side(relations).frequencies.is_exact and (total := self._message(relations, 0)):
            return total.frequencies.rows
        return super().rows(relations)

    def _frequencies(self, relations: int, classes: int) -> Side | None:
        """How often each value of the classes occurs in a sub-join. None if it is cyclic."""
        graph = self.graph
        roots = [index for index in members(relations) if within(classes, graph.classes_of(1 << index))]
        if not roots:
            return None
        root = min(roots, key=lambda index: self.groups(1 << index))
        own, side = graph.classes_of(1 << root), self._side(1 << root)
        # Without the root's classes, the rest falls into branches that are counted apart.
        adjacent = [union(graph.holders[c] for c in members(graph.classes_of(1 << n) & ~own)) for n in graph.indexes]
        weights = side.frequencies.weights
        for branch in graph.components(relations & ~(1 << root), adjacent):
            shared = graph.classes_of(branch) & own
            if (message := self._message(branch, shared)) is None:
                return None
            ours, theirs = side.keys(list(members(shared))), message.keys(list(members(shared)))
            i, j = ours.overlap(theirs)
            factors = np.zeros(len(weights))
            factors[ours.rows(i)] = np.repeat(theirs.weights[j], ours.counts[i])
            weights = weights * factors
        alive = np.flatnonzero(weights)
        columns = [side.frequencies.columns[side.classes.index(eq_class)][alive] for eq_class in members(classes)]
        return Side(FrequencyTable.of(columns, weights[alive]), list(members(classes)))
