"""The plans of one graph, as the moves that build them. Classical planners and agents all search this space."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, Protocol

from joinwise.core.bits import bits_of, first, is_single, members, within
from joinwise.core.estimator import Estimator
from joinwise.core.graph import JoinKind, Lookup
from joinwise.core.tree import Join, JoinTree, Method, PartialAggregate, Scan, unaggregated

# A partial aggregate that keeps more than this fraction of its rows is not offered.
_WORTH_AGGREGATING = 0.9


class Subplan(NamedTuple):
    tree: JoinTree
    relations: int
    rows: float  # that it hands up, which is fewer than the sub-join's if it holds a partial aggregate
    cost: float


class Move(NamedTuple):
    """A join of two subplans. Either may have been aggregated for it."""

    left: Subplan
    right: Subplan
    kind: JoinKind
    method: Method


@dataclass(frozen=True, slots=True)
class Operators:
    """Which moves a space offers, beyond the order."""

    methods: tuple[Method, ...] = (Method.ENGINE,)  # the first must suit any join
    partial_aggregation: bool = False


ORDER_ONLY = Operators()


class CostModel(Protocol):
    """Each cost is that of the whole subplan, inputs included."""

    def scan(self, space: "PlanSpace", relation: int) -> float: ...

    def aggregate(self, space: "PlanSpace", child: Subplan, groups: float) -> float: ...

    def join(self, space: "PlanSpace", move: Move, rows: float) -> float: ...

    def deliver(self, space: "PlanSpace", plan: Subplan) -> float:
        """With the work that its rows cause to whatever reads them next."""
        ...


class Planner(Protocol):
    def plan(self, space: "PlanSpace", count: int = 1) -> list[Subplan]:
        """Up to `count` complete plans, best first."""
        ...


class PlanSpace:
    def __init__(self, estimator: Estimator, cost_model: CostModel, operators: Operators = ORDER_ONLY) -> None:
        self.graph = estimator.graph
        self.estimator = estimator
        self.cost_model = cost_model
        self.operators = operators
        self.keys = cache(self._keys)
        self.lookups = cache(self._lookups)
        self._chain = cache(self._lookup_chain)

    def under(self, cost_model: CostModel) -> "PlanSpace":
        return PlanSpace(self.estimator, cost_model, self.operators)

    def scan(self, relation: int) -> Subplan:
        rows = self.estimator.rows(1 << relation)
        return Subplan(Scan(relation), 1 << relation, rows, self.cost_model.scan(self, relation))

    def leaves(self) -> list[Subplan]:
        return [self.scan(relation) for relation in self.graph.indexes]

    def aggregate(self, plan: Subplan) -> Subplan:
        groups = min(plan.rows, self.estimator.groups(plan.relations))
        cost = self.cost_model.aggregate(self, plan, groups)
        return Subplan(PartialAggregate(plan.tree), plan.relations, groups, cost)

    def moves(self, left: Subplan, right: Subplan) -> Iterator[Move]:
        """Every legal way to join two subplans, with `left` on the left."""
        kind = self.graph.join_kind(left.relations, right.relations)
        if kind is None:
            return
        rights = self._forms(right) if kind not in (JoinKind.SEMI, JoinKind.ANTI) else [right]
        for method in self.methods(left.relations, right.relations, kind):
            for left_form in self._forms(left):
                for right_form in rights:
                    if method is Method.LOOKUP and not is_single(right.relations):
                        right_form = self._as_looked_up(left.relations, right_form)
                    yield Move(left_form, right_form, kind, method)

    def apply(self, move: Move) -> Subplan:
        left, right, kind, method = move
        relations = left.relations | right.relations
        rows = self._rows_of(left, right)
        tree = Join(left.tree, right.tree, relations, kind, method)
        return Subplan(tree, relations, rows, self.cost_model.join(self, move, rows))

    def cheapest_join(self, left: Subplan, right: Subplan) -> Subplan | None:
        return min(map(self.apply, self.moves(left, right)), key=self.total, default=None)

    def total(self, plan: Subplan) -> float:
        return self.cost_model.deliver(self, plan)

    def price(self, tree: JoinTree) -> Subplan:
        """Cost a tree that was found in another space, or in none."""
        if isinstance(tree, Scan):
            return self.scan(tree.relation)
        if isinstance(tree, PartialAggregate):
            return self.aggregate(self.price(tree.child))
        return self.apply(Move(self.price(tree.left), self.price(tree.right), tree.kind, tree.method))

    def _forms(self, plan: Subplan) -> list[Subplan]:
        if self.graph.must_aggregate(plan.relations):
            return [self.aggregate(plan)]
        if (
            self.operators.partial_aggregation
            and self.graph.can_aggregate(plan.relations)
            and self.estimator.groups(plan.relations) < _WORTH_AGGREGATING * plan.rows
        ):
            return [plan, self.aggregate(plan)]
        return [plan]

    def methods(self, left: int, right: int, kind: JoinKind) -> list[Method]:
        if self.graph.is_lateral(right):
            return [Method.ENGINE]
        general, *special = self.operators.methods
        methods = [general]
        if kind is JoinKind.FULL:  # it needs the right rows that match nothing too
            return methods
        if Method.LOOKUP in special and self._chain(left, right):
            methods.append(Method.LOOKUP)
        if Method.SEMI_JOIN_REDUCTION in special and is_single(right) and self.graph.keys(left, right):
            # Where there are indexes, keys that drive none become a semi-join, which the engine runs after the others.
            indexed = (is_single(each.classes) and not each.effort for _, each in self.lookups(left, right))
            is_subquery = not self.graph.relations[first(right)].table  # it takes the keys inside
            if Method.LOOKUP not in special or is_subquery or any(indexed):
                methods.append(Method.SEMI_JOIN_REDUCTION)
        return methods

    def _keys(self, left: int, right: int) -> int:
        """The equivalence classes of `right` that a join with `left` equates."""
        return bits_of(key for _, key in self.graph.keys(left, right))

    def _lookups(self, left: int, right: int) -> list[tuple[int, Lookup]]:
        """The relations of `right` that can be looked up by the keys of `left`, and how."""
        bound = self.keys(left, right)
        return [
            (relation, lookup)
            for relation in members(right)
            for lookup in self.graph.relations[relation].lookups
            if within(lookup.classes, bound)
        ]

    def _lookup_chain(self, left: int, right: int) -> JoinTree | None:
        """`right` as lookups that start from a row of `left`. Only a relation or a whole hyperedge is looked up."""
        if not is_single(right) and all(hyperedge.inside != right for hyperedge in self.graph.hyperedges):
            return None
        entries = self.lookups(left, right)
        if not entries:
            return None
        chain: JoinTree = Scan(min(entries, key=lambda entry: entry[1].rows)[0])
        while chain.relations != right:
            done = chain.relations
            steps = [
                1 << relation
                for relation in members(right & ~done)
                if self.graph.join_kind(done, 1 << relation) is JoinKind.INNER
                and not self.graph.must_aggregate(done)
                and not self.graph.must_aggregate(1 << relation)
                and self.lookups(done, 1 << relation)
            ]
            if not steps:
                return None
            step = min(steps, key=lambda step: self.estimator.rows(done | step))
            chain = Join(chain, Scan(first(step)), done | step, JoinKind.INNER, Method.LOOKUP)
        return chain

    def _as_looked_up(self, left: int, right: Subplan) -> Subplan:
        chain = self._chain(left, right.relations)
        assert chain is not None
        if right.tree is unaggregated(right.tree):
            return right._replace(tree=chain, rows=self.estimator.rows(right.relations))
        return right._replace(tree=PartialAggregate(chain))

    def _rows_of(self, left: Subplan, right: Subplan) -> float:
        """The rows of a join whose inputs lie anywhere between their full and their aggregated cardinality."""
        if not self.operators.partial_aggregation and not self.graph.hyperedges:
            return self.estimator.rows(left.relations | right.relations)
        matches = self.estimator.matches(left.relations, right.relations)
        a, b = self._unaggregated_fraction(left), self._unaggregated_fraction(right)
        return (
            a * b * matches.neither
            + (1 - a) * b * matches.left
            + a * (1 - b) * matches.right
            + (1 - a) * (1 - b) * matches.both
        )

    def _unaggregated_fraction(self, plan: Subplan) -> float:
        rows, groups = self.estimator.rows(plan.relations), self.estimator.groups(plan.relations)
        return min(1.0, max(0.0, (plan.rows - groups) / (rows - groups))) if rows > groups else 1.0
