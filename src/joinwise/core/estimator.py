"""What a planner may ask about the cardinalities of one graph's sub-joins."""

from math import prod
from typing import NamedTuple, Protocol

from joinwise.core.bits import members
from joinwise.core.graph import JoinGraph, Lookup


class Matches(NamedTuple):
    """The rows of one join, by which of its inputs are aggregated first."""

    neither: float
    left: float
    right: float
    both: float


class Estimator(Protocol):
    """Subclass it and give `rows`. The other answers follow by assuming uniform keys, unless they are overridden."""

    graph: JoinGraph

    def rows(self, relations: int) -> float:
        """The cardinality of a sub-join, with every predicate inside it applied."""
        ...

    def groups(self, relations: int) -> float:
        """The cardinality of a sub-join once it is grouped by the equivalence classes still needed."""
        return min(self.rows(relations), prod(self.values(c, relations) for c in members(self.graph.kept(relations))))

    def values(self, eq_class: int, relations: int) -> float:
        """An upper bound on an equivalence class's distinct values in a sub-join."""
        return min(
            min(self.graph.relations[holder].distinct.get(eq_class, float("inf")), self.rows(1 << holder))
            for holder in members(self.graph.holders[eq_class] & relations)
        )

    def matches(self, left: int, right: int) -> Matches:
        rows = self.rows(left | right)
        on_left, on_right = (self.groups(side) / max(self.rows(side), 1e-9) for side in (left, right))
        if self.graph.must_aggregate(left):
            on_left = 1.0
        if self.graph.must_aggregate(right):
            on_right = 1.0
        floor = self.groups(left | right)
        return Matches(rows, *(max(floor, rows * fraction) for fraction in (on_left, on_right, on_left * on_right)))

    def fetched(self, left: int, relation: int, lookup: Lookup) -> float:
        """The rows that a lookup reads for an average row of `left`, before the relation's filters."""
        return lookup.rows

    def passed(self, left: int, relation: int, lookup: Lookup) -> tuple[float, float]:
        """The distinct keys that `left` has for a lookup, and the rows that it reads for an average one."""
        source = {own: other for other, own in self.graph.keys(left, 1 << relation)}
        keys = prod(self.values(source[eq_class], left) for eq_class in members(lookup.classes))
        return min(keys, self.groups(left)), self.fetched(left, relation, lookup)
