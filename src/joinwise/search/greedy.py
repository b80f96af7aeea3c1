"""Greedy operator ordering: always make the join that adds the least cost."""

from joinwise.core.space import PlanSpace, Subplan


class Greedy:
    def plan(self, space: PlanSpace, count: int = 1) -> list[Subplan]:
        forest = {leaf.relations: leaf for leaf in space.leaves()}
        offers: dict[tuple[int, int], tuple[float, Subplan]] = {}

        def offer(left: Subplan, right: Subplan) -> None:
            if joined := space.cheapest_join(left, right):
                # A scan is paid for when it is joined, because a probe can replace it.
                paid = sum(side.cost for side in (left, right) if side.relations.bit_count() > 1)
                offers[left.relations, right.relations] = (space.total(joined) - paid, joined)

        for left in forest.values():
            for right in forest.values():
                offer(left, right)
        while len(forest) > 1:
            pair = min(offers, key=lambda pair: offers[pair][0])
            joined = offers[pair][1]
            del forest[pair[0]], forest[pair[1]]
            for stale in [other for other in offers if (other[0] | other[1]) & joined.relations]:
                del offers[stale]
            for other in forest.values():
                offer(joined, other)
                offer(other, joined)
            forest[joined.relations] = joined
        return list(forest.values())
