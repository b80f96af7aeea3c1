"""Exhaustive bushy search under C_out, which gives the k best trees.

It is DPccp with each loop turned into an array operation: enumerate the connected sets, then each one's connected
complements, then take minima one size at a time. The trees are costed afterwards by the space's own cost model.
"""

from functools import cache
from heapq import nsmallest

import numpy as np
from numpy.typing import NDArray

from joinwise.core.bits import first, is_single
from joinwise.core.errors import Unsupported
from joinwise.core.graph import JoinGraph
from joinwise.core.space import PlanSpace, Subplan

Sets = NDArray[np.int32]

MAX_RELATIONS = 20
MAX_PAIRS = 20_000_000


class Exhaustive:
    def plan(self, space: PlanSpace, count: int = 1) -> list[Subplan]:
        graph = space.graph
        if len(graph.relations) > MAX_RELATIONS:
            raise Unsupported(f"exhaustive search stops at {MAX_RELATIONS} relations")
        lefts, rights = _legal_pairs(graph)
        unions = lefts | rights
        cost = _least_costs(space, lefts, rights, unions)

        @cache
        def best(relations: int) -> list[Subplan]:
            if is_single(relations):
                return [space.scan(first(relations))]
            splits = np.flatnonzero(unions == relations)
            cheapest = splits[np.argsort(cost[lefts[splits]] + cost[rights[splits]], kind="stable")[:count]]
            plans = [
                min(filter(None, (space.cheapest_join(a, b), space.cheapest_join(b, a))), key=space.total)
                for split in cheapest
                for i, a in enumerate(best(int(lefts[split])), 1)
                for b in best(int(rights[split]))[: count // i]
            ]
            return nsmallest(count, plans, key=space.total)

        return best(graph.everything)


def _least_costs(space: PlanSpace, lefts: Sets, rights: Sets, unions: Sets) -> NDArray[np.float64]:
    graph = space.graph
    cost = np.full(graph.everything + 1, np.inf)
    cost[1 << np.array(graph.indexes)] = 0.0
    sizes = np.bitwise_count(unions)
    order = np.argsort(sizes, kind="stable")
    for level in np.split(order, np.cumsum(np.bincount(sizes))[:-1]):
        np.minimum.at(cost, unions[level], cost[lefts[level]] + cost[rights[level]])
        reached = np.zeros(len(cost), bool)
        reached[unions[level]] = True
        sets = np.flatnonzero(reached)
        cost[sets] += [space.estimator.rows(relations) for relations in sets.tolist()]
    return cost


def _legal_pairs(graph: JoinGraph) -> tuple[Sets, Sets]:
    """Each unordered pair of sub-joins that may be joined."""
    reach = np.zeros(1, np.int32)
    for adjacent in graph.adjacent:
        reach = np.concatenate([reach, reach | adjacent])
    singles = (1 << np.array(graph.indexes)).astype(np.int32)
    _, sets = _grow(reach, singles, singles, singles - 1)

    # A complement lies wholly above its partner's lowest relation, and starts at its own lowest neighbour of it.
    barred = sets | (sets & -sets) - 1
    frontier = reach[sets] & ~barred
    partner, seed = np.nonzero(frontier[:, None] & singles)
    lefts, rights = _grow(reach, sets[partner], singles[seed], barred[partner] | frontier[partner] & singles[seed] - 1)
    if not graph.hyperedges:
        return lefts, rights  # with inner joins alone, `join_kind` allows exactly the adjacent pairs
    return _allowed(graph, lefts, rights)


def _allowed(graph: JoinGraph, lefts: Sets, rights: Sets) -> tuple[Sets, Sets]:
    built = {1 << index for index in graph.indexes}
    keep = []
    for index in np.argsort(np.bitwise_count(lefts | rights)).tolist():
        a, b = int(lefts[index]), int(rights[index])
        if a in built and b in built and (graph.join_kind(a, b) or graph.join_kind(b, a)):
            built.add(a | b)
            keep.append(index)
    return lefts[keep], rights[keep]


def _grow(reach: Sets, labels: Sets, seeds: Sets, barred: Sets) -> tuple[Sets, Sets]:
    """Every connected superset of each seed that avoids its barred relations, once, with the seed's label."""
    all_labels, all_sets, total = [labels], [seeds], len(seeds)
    sets, barred = seeds, barred | seeds
    while len(sets):
        frontier = reach[sets] & ~barred
        alive = np.flatnonzero(frontier)
        labels, sets, frontier = labels[alive], sets[alive], frontier[alive]
        # The lowest neighbour is either taken or barred for good.
        lowest = frontier & -frontier
        barred, grown = barred[alive] | lowest, sets | lowest
        all_labels.append(labels)
        all_sets.append(grown)
        if (total := total + len(grown)) > MAX_PAIRS:
            raise Unsupported(f"exhaustive search stops at {MAX_PAIRS:,} pairs of sub-joins")
        labels, sets, barred = np.tile(labels, 2), np.concatenate([sets, grown]), np.tile(barred, 2)
    return np.concatenate(all_labels), np.concatenate(all_sets)
