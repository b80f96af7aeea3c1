"""The tree for a block that no planner has chosen one for."""

from itertools import permutations

from joinwise.core.bits import members, within
from joinwise.core.graph import JoinGraph
from joinwise.core.tree import Join, JoinTree, PartialAggregate, Scan


def written_order(graph: JoinGraph, relations: int) -> JoinTree:
    """The legal tree that is nearest to the order of the text."""
    forest: dict[int, JoinTree] = {1 << index: Scan(index) for index in members(relations)}
    hyperedges = sorted(
        {hyperedge.inside for hyperedge in graph.hyperedges if within(hyperedge.inside, relations)}, key=int.bit_count
    )
    for scope in (*hyperedges, relations):
        while scope not in forest:
            pieces = sorted((each for each in forest if within(each, scope)), key=lambda each: each & -each)
            left, right, kind = next((a, b, k) for a, b in permutations(pieces, 2) if (k := graph.join_kind(a, b)))
            a, b = (
                PartialAggregate(forest.pop(each)) if graph.must_aggregate(each) else forest.pop(each)
                for each in (left, right)
            )
            forest[left | right] = Join(a, b, left | right, kind)
    return forest[relations]
