"""Greedy operator ordering: always make the join that adds the least cost."""

from heapq import heappop, heappush
from itertools import count as counter

from joinwise.core.bits import is_single
from joinwise.core.space import PlanSpace, Subplan


class Greedy:
    def plan(self, space: PlanSpace, count: int = 1) -> list[Subplan]:
        forest = {leaf.relations: leaf for leaf in space.leaves()}
        offers: list[tuple[float, int, Subplan, Subplan, Subplan | None]] = []
        turns, hyperedges = counter(), {hyperedge.inside for hyperedge in space.graph.hyperedges}

        def offer(left: Subplan, right: Subplan) -> None:
            # A join is costed only when the least that it can add is the least on offer. Most never are.
            if space.graph.neighbours(left.relations) & right.relations:
                least = left.cost - paid(left) - (paid(right) if right.relations in hyperedges else 0.0)
                heappush(offers, (least, next(turns), left, right, None))

        for left in forest.values():
            for right in forest.values():
                offer(left, right)
        while len(forest) > 1:
            _, turn, left, right, joined = heappop(offers)
            if left.relations not in forest or right.relations not in forest:
                continue
            if joined is None:
                if joined := space.cheapest_join(left, right):
                    heappush(offers, (space.total(joined) - paid(left) - paid(right), turn, left, right, joined))
                continue
            del forest[left.relations], forest[right.relations]
            for other in forest.values():
                offer(joined, other)
                offer(other, joined)
            forest[joined.relations] = joined
        return list(forest.values())


def paid(plan: Subplan) -> float:
    """The cost so far. A scan is paid for when it is joined, because a lookup join can replace it."""
    return 0.0 if is_single(plan.relations) else plan.cost
