"""QuickPick: the best of many trees, each made by joining along the graph's edges in a random order."""

import random
from dataclasses import dataclass

from joinwise.core.bits import members
from joinwise.core.space import PlanSpace, Subplan


@dataclass(frozen=True)
class QuickPick:
    trials: int = 1000
    seed: int = 0

    def plan(self, space: PlanSpace, count: int = 1) -> list[Subplan]:
        generator = random.Random(self.seed)
        edges = [(a, b) for a in space.graph.indexes for b in members(space.graph.adjacent[a]) if a < b]
        leaves = space.leaves()
        plans = {_random_plan(space, leaves, generator.sample(edges, len(edges))): None for _ in range(self.trials)}
        return sorted(plans, key=space.total)[:count]


def _random_plan(space: PlanSpace, leaves: list[Subplan], edges: list[tuple[int, int]]) -> Subplan:
    holding = list(leaves)
    # An outer join's edge may come up before its join is legal, so the edges are gone over until one tree is left.
    while holding[0].relations != space.graph.everything:
        for a, b in edges:
            if holding[a] is holding[b]:
                continue
            options = [space.cheapest_join(holding[a], holding[b]), space.cheapest_join(holding[b], holding[a])]
            if joined := min(filter(None, options), key=space.total, default=None):
                for relation in members(joined.relations):
                    holding[relation] = joined
    return holding[0]
