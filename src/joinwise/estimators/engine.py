"""Cardinalities as the engine sees them, with nothing run."""

from functools import cache
from math import prod

from joinwise.core.bits import members, union, within
from joinwise.core.catalog import Catalog
from joinwise.core.estimator import Estimator
from joinwise.core.graph import Hyperedge, JoinGraph, JoinKind, Predicate
from joinwise.sql.scans import Scans

# The selectivity of a condition about which nothing is known.
DEFAULT_SELECTIVITY = 1 / 3


class TextbookEstimates(Estimator):
    """The engine's estimate for each relation, combined as if keys were uniform and independent. It asks nothing."""

    def __init__(self, graph: JoinGraph) -> None:
        self.graph = graph
        self._rows = cache(self._estimate)
        self._groups = cache(super().groups)

    def rows(self, relations: int) -> float:
        return self._rows(relations)

    def groups(self, relations: int) -> float:
        return self._groups(relations)

    def filtered_rows(self, relation: int) -> float:
        return self.graph.relations[relation].estimate

    def _estimate(self, relations: int) -> float:
        edges = [edge for edge in self.graph.hyperedges_in(relations) if edge.kind is not JoinKind.INNER]
        required = union(edge.requires for edge in edges if edge.kind is not JoinKind.FULL)
        outermost = [a for a in edges if not any(a.inside != b.inside and within(a.inside, b.inside) for b in edges)]
        if not outermost:
            return self._as_inner(relations)
        last = next((edge for edge in reversed(outermost) if not edge.inside & required), outermost[-1])
        return self._attach(relations & ~last.inside, last)

    def _attach(self, left: int, hyperedge: Hyperedge) -> float:
        if not left or any(edge.inside == left for edge in self.graph.hyperedges if edge.kind is JoinKind.SEMI):
            return self._as_inner(left | hyperedge.inside)
        rows = self.rows(left)
        each = self._as_inner(left | hyperedge.inside, floor=0.0) / max(self._as_inner(left, floor=0.0), 1e-300)
        if hyperedge.kind is JoinKind.SEMI:
            # Rows of the hyperedge that share their keys make one match between them.
            return max(1.0, rows * min(1.0, each * self.groups(hyperedge.inside) / self.rows(hyperedge.inside)))
        fan_out = max(DEFAULT_SELECTIVITY, 1 - each) if hyperedge.kind is JoinKind.ANTI else max(1.0, each)
        return max(1.0, rows * fan_out)

    def _as_inner(self, relations: int, floor: float = 1.0) -> float:
        graph = self.graph
        rows = 1.0
        done = 0
        # One relation at a time, so that a hundred of them do not overflow a float.
        for relation in members(relations):
            shared = graph.classes_of(done) & graph.classes_of(1 << relation)
            counts = (max(self._domain(c, done), self._domain(c, 1 << relation)) for c in members(shared))
            rows *= self.filtered_rows(relation) / _combined(list(counts), graph.relations[relation].rows)
            done |= 1 << relation
        selectivities = (self._selectivity(each) for each in graph.predicates if within(each.needs, relations))
        return max(floor, rows * prod(selectivities))

    def _domain(self, eq_class: int, relations: int) -> float:
        holders = (self.graph.relations[each] for each in members(self.graph.holders[eq_class] & relations))
        return min(relation.distinct.get(eq_class, relation.rows) for relation in holders)

    def _selectivity(self, predicate: Predicate) -> float:
        test = predicate.comparison
        if test and test.operator == "=":
            return 1 / max(self._domain(side, self.graph.everything) for side in (test.left, test.right))
        return 1.0 if test and test.operator == "<>" else DEFAULT_SELECTIVITY


def _combined(counts: list[float], rows: float) -> float:
    """The values of a key of several columns, of which there are no more than rows."""
    return min(prod(counts), max([rows, *counts]))


class EngineEstimates(Estimator):
    """The engine's own figure for each sub-join, at one round trip each."""

    def __init__(self, catalog: Catalog, scans: Scans, graph: JoinGraph) -> None:
        self.catalog, self.scans, self.graph = catalog, scans, graph

    def rows(self, relations: int) -> float:
        return self.catalog.estimate(self.scans.subjoin(relations)).rows
