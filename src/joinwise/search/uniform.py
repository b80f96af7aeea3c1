"""Keeps a tree's order, and uses one method and partial aggregation wherever legal, as a hedge against wrong costs."""

from dataclasses import replace

from joinwise.core.bits import is_single
from joinwise.core.graph import JoinKind
from joinwise.core.space import PlanSpace
from joinwise.core.tree import Join, JoinTree, Method, PartialAggregate, unaggregated


def with_method(space: PlanSpace, tree: JoinTree, method: Method, aggregates: bool) -> JoinTree:
    graph = space.graph

    def as_input(node: JoinTree) -> JoinTree:
        is_aggregated = graph.must_aggregate(node.relations) or (aggregates and graph.can_aggregate(node.relations))
        return PartialAggregate(bare(node)) if is_aggregated else bare(node)

    def bare(node: JoinTree) -> JoinTree:
        join = unaggregated(node)
        if not isinstance(join, Join):
            return join
        left, right = join.left.relations, join.right.relations
        if join.method is Method.LOOKUP and not is_single(right):  # a chain of lookups has only one form
            return replace(join, left=as_input(join.left))
        fits = method in space.methods(left, right, join.kind) and (method is not Method.LOOKUP or is_single(right))
        only_tests = join.kind in (JoinKind.SEMI, JoinKind.ANTI) or graph.is_lateral(right)
        inputs = as_input(join.left), bare(join.right) if only_tests else as_input(join.right)
        return Join(*inputs, join.relations, join.kind, method if fits else join.method)

    return bare(tree)
