"""Dynamic programming over sub-joins, smallest first, in any space and under any cost model.

With no `width` it is exhaustive for its shape of tree. With one, only that many sub-joins of each size are extended, so
cardinalities are asked for only where the cheap plans are, and the time grows with the square of the relations.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum
from heapq import nsmallest
from math import inf

from joinwise.core.bits import is_single, members, within
from joinwise.core.deadline import NEVER, Deadline
from joinwise.core.graph import JoinGraph
from joinwise.core.space import PlanSpace, Subplan
from joinwise.search.greedy import Greedy

# A dearer plan for a sub-join is kept only if it hands up at most this fraction of the cheaper one's rows.
_FEWER_ROWS = 0.7
# In a graph of more relations, a narrow search extends a sub-join only by the few that last multiplied rows least.
_LARGE_GRAPH, _EXTENSIONS = 18, 4


class Shape(Enum):
    BUSHY = "bushy"
    ZIG_ZAG = "zig-zag"
    LEFT_DEEP = "left-deep"


@dataclass(frozen=True)
class Dynamic:
    shape: Shape = Shape.BUSHY
    width: int | None = None
    bound: float = inf  # plans that cost more are of no interest
    deadline: Deadline = NEVER  # once it is near, the width drops to one
    start: int = 0  # if set, the only relations that a plan may begin with

    def plan(self, space: PlanSpace, count: int = 1) -> list[Subplan]:
        graph = space.graph
        table = {leaf.relations: [leaf] for leaf in space.leaves()}
        by_size: dict[int, list[int]] = {1: list(table)}
        fan_outs: dict[int, float] = {}
        for size in range(2, len(graph.relations) + 1):
            found: dict[int, list[Subplan]] = defaultdict(list)
            for left, right in self._pairs(graph, by_size, size, fan_outs):
                self.deadline.check()
                for left_plan in table[left]:
                    # The right side's cost is no floor, because a lookup join does not pay it.
                    if left_plan.cost <= self.bound:
                        for right_plan in table[right]:
                            found[left | right] += map(space.apply, space.moves(left_plan, right_plan))
                if is_single(right) and graph.join_kind(left, right):
                    fewest = min((plan.rows for plan in found[left | right]), default=inf)
                    fan_outs[right] = fewest / max(table[left][0].rows, 1e-9)
            if size == len(graph.relations):
                return self._finish(space, found[graph.everything], count)
            survivors = self._survivors(space, found)
            table |= survivors
            by_size[size] = list(survivors)
        return table[graph.everything]

    def _pairs(
        self, graph: JoinGraph, by_size: dict[int, list[int]], size: int, fan_outs: dict[int, float]
    ) -> Iterator[tuple[int, int]]:
        hyperedges = {hyperedge.inside for hyperedge in graph.hyperedges}
        for left in by_size[size - 1]:
            is_wrong_start = size == 2 and self.start and not left & self.start
            if is_wrong_start and not any(within(left, hyperedge) for hyperedge in hyperedges):
                continue
            singles = [1 << relation for relation in members(graph.neighbours(left))]
            if self.width and len(graph.relations) > _LARGE_GRAPH and size > 2:
                legal = (single for single in singles if graph.join_kind(left, single))
                singles = nsmallest(_EXTENSIONS, legal, key=lambda single: fan_outs.get(single, 0.0))
            for single in singles:
                yield left, single
                if self.shape is not Shape.LEFT_DEEP and size > 2:
                    yield single, left
        for right_size in range(2, size):
            rights = [right for right in by_size[right_size] if self.shape is Shape.BUSHY or right in hyperedges]
            for left in by_size[size - right_size] if rights else ():
                if not is_single(left) or self.shape is Shape.LEFT_DEEP:
                    reach = graph.neighbours(left)
                    yield from ((left, right) for right in rights if right & reach and not right & left)

    def _survivors(self, space: PlanSpace, found: dict[int, list[Subplan]]) -> dict[int, list[Subplan]]:
        hyperedges = [hyperedge.inside for hyperedge in space.graph.hyperedges]
        fronts = {relations: _front(plans) for relations, plans in found.items() if plans}
        # The inside of a hyperedge has to be planned whatever it costs, since nothing else can join those relations.
        needed = {relations for relations in fronts if any(within(relations, hyperedge) for hyperedge in hyperedges)}
        # A relation that cannot be looked up is scanned sooner or later, so putting it off is no merit.
        scans = {
            1 << n: space.cost_model.scan(space, n)
            for n, each in enumerate(space.graph.relations)
            if each.table and not each.lookups
        }
        ahead = {each: sum(cost for scan, cost in scans.items() if cost and not scan & each) for each in fronts}
        affordable = [each for each in fronts.keys() - needed if fronts[each][0].cost + ahead[each] <= self.bound]
        width = 1 if self.deadline.is_near else self.width or len(fronts)

        def promise(relations: int) -> tuple[float, int]:
            return min(map(space.total, fronts[relations])) + ahead[relations], relations

        chosen = nsmallest(width, affordable, key=promise)
        for hyperedge in hyperedges:
            chosen += nsmallest(width, (relations for relations in needed if within(relations, hyperedge)), key=promise)
        return {relations: fronts[relations] for relations in chosen}

    def _finish(self, space: PlanSpace, plans: list[Subplan], count: int) -> list[Subplan]:
        if not plans and self.bound == inf and not self.start:
            return Greedy().plan(space)  # a narrow search can leave out every piece that a hyperedge fits on
        return nsmallest(count, plans, key=space.total)


def _front(plans: list[Subplan]) -> list[Subplan]:
    """The cheapest plan, and those that trade cost for fewer rows."""
    front: list[Subplan] = []
    for plan in sorted(plans, key=lambda plan: plan.cost):
        if not front or plan.rows < _FEWER_ROWS * front[-1].rows:
            front.append(plan)
    return front if len(front) < 3 else [front[0], front[-1]]
