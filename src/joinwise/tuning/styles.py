"""The ways in which candidates differ, most promising first. Each finds trees for one block."""

import random
from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import inf

from joinwise.core.engine import Settings, Traits
from joinwise.core.estimator import Estimator
from joinwise.core.space import ORDER_ONLY, Planner, PlanSpace, Rules, Subplan
from joinwise.core.tree import Method
from joinwise.cost.cout import COut
from joinwise.cost.physical import PhysicalCost, Prices
from joinwise.search.dynamic import Dynamic, Shape
from joinwise.search.exhaustive import Exhaustive
from joinwise.search.restyling import restyled
from joinwise.tuning.tweaks import Tweak, tweaks

_EXHAUSTIVE_RELATIONS = 8  # exhaustive search has every sub-join counted
_DOUBTS = 12
_SEARCH_EFFORT = 2500  # the most that the width times the square of the relations may be


@dataclass(frozen=True)
class Style:
    label: str
    rules: Rules
    count: int = 1
    width: int = 6
    doubt: int = 0  # if set, the seed from which every price is moved by a random factor
    planner: Planner | None = None
    everywhere: bool = False  # use the rules' last method and reductions wherever they are legal, whatever they cost
    stops_early: bool = False  # begin with the relation of the sort key, so that LIMIT can end the joins
    is_broad: bool = False  # it is tried on every reading of the statement, and not only on the leader's
    settings: Settings | None = None  # in place of those that force the trees

    def search(self, estimator: Estimator, prices: Prices, start: int, deadline: float) -> list[Subplan]:
        if self.doubt:
            noise = random.Random(self.doubt)
            prices = Prices(*(price * noise.lognormvariate(0, 0.8) for price in prices))
        space = PlanSpace(estimator, PhysicalCost(prices), self.rules)
        if isinstance(self.planner, Exhaustive) and len(space.graph.relations) <= _EXHAUSTIVE_RELATIONS:
            return [space.price(plan.tree) for plan in self.planner.plan(PlanSpace(estimator, COut()), self.count)]
        if self.planner and not isinstance(self.planner, Exhaustive):
            return self.planner.plan(space, self.count)
        if self.stops_early and start and (plans := Dynamic(Shape.LEFT_DEEP, 2, start=start).plan(space)):
            return [plan._replace(tree=restyled(space, plan.tree, Method.PROBE, False)) for plan in plans]
        plans = _beam(space, self.width, self.count, deadline)
        if self.everywhere:
            method, reduces = self.rules.methods[-1], self.rules.reductions
            return [plan._replace(tree=restyled(space, plan.tree, method, reduces)) for plan in plans]
        return plans


def styles(traits: Traits, is_limited: bool, planner: Planner | None) -> Iterator[Style | Tweak | Settings]:
    """Settings alone stand for the query as written."""
    rules, (general, *special) = traits.rules, traits.rules.methods
    best = Style("best by cost", rules, count=2, width=12, is_broad=True)
    grouped = Style("order and reductions", Rules(reductions=True), is_broad=True)
    yield best
    if planner:
        yield Style("the model's", rules, count=2, planner=planner)
    if is_limited:
        yield Style("stop early", replace(rules, reductions=False), stops_early=True, is_broad=True)
    yield grouped
    yield from tweaks(traits)
    if traits.settings_are_global:
        yield replace(best, label="reductions, no setting", count=1, settings={})
    for method in special:
        yield Style(f"no {method.value}", replace(rules, methods=tuple(m for m in rules.methods if m is not method)))
    yield Style("order only", ORDER_ONLY)
    yield from traits.alternatives[:4]
    for method in rules.methods:
        yield Style(f"{method.value} everywhere", Rules((general, method), reductions=True), everywhere=True)
    yield Style("no reductions", replace(rules, reductions=False))
    for seed in range(1, _DOUBTS + 1):
        yield Style(f"other prices {seed}", rules, doubt=seed)
    yield Style("fewest rows", ORDER_ONLY, count=4, planner=Exhaustive())
    yield replace(best, label="wider search", count=8, width=40, is_broad=False)
    yield from traits.alternatives[4:]
    yield from tweaks(traits)


def _beam(space: PlanSpace, width: int, count: int, deadline: float) -> list[Subplan]:
    """A narrow search finds a bound, which spares a wide one from counting what is far too large."""
    plans = Dynamic(width=2, deadline=deadline).plan(space, count)
    width = min(width, max(2, _SEARCH_EFFORT // len(space.graph.relations) ** 2))
    if width > 2:
        bound = 1.2 * space.total(plans[0]) if count < 3 else inf
        plans += Dynamic(width=width, bound=bound, deadline=deadline).plan(space, count)
    return sorted({plan.tree: plan for plan in plans}.values(), key=space.total)[:count]
