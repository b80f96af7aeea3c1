"""The ways in which candidates differ, most promising first. Each finds trees for one block."""

import random
from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import inf

from joinwise.core.engine import Settings, Traits
from joinwise.core.estimator import Estimator
from joinwise.core.space import ORDER_ONLY, Operators, Planner, PlanSpace, Subplan
from joinwise.core.tree import Method
from joinwise.cost.cout import COut
from joinwise.cost.physical import Coefficients, PhysicalCost
from joinwise.optimizer.tweaks import Tweak, tweaks
from joinwise.search.dynamic import Dynamic, Shape
from joinwise.search.exhaustive import Exhaustive
from joinwise.search.restyling import restyled

_EXHAUSTIVE_RELATIONS = 8  # exhaustive search has every sub-join counted
_DOUBTS = 12
_SEARCH_EFFORT = 2500  # the most that the width times the square of the relations may be


@dataclass(frozen=True)
class Strategy:
    label: str
    operators: Operators
    count: int = 1
    width: int = 6
    doubt: int = 0  # if set, the seed from which every price is moved by a random factor
    planner: Planner | None = None
    everywhere: bool = (
        False  # use the operators' last method and reductions wherever they are legal, whatever they cost
    )
    stops_early: bool = False  # begin with the relation of the sort key, so that LIMIT can end the joins
    is_broad: bool = False  # it is tried on every reading of the statement, and not only on the leader's
    settings: Settings | None = None  # in place of those that force the trees

    def search(self, estimator: Estimator, coefficients: Coefficients, start: int, deadline: float) -> list[Subplan]:
        if self.doubt:
            noise = random.Random(self.doubt)
            coefficients = Coefficients(*(price * noise.lognormvariate(0, 0.8) for price in coefficients))
        space = PlanSpace(estimator, PhysicalCost(coefficients), self.operators)
        if isinstance(self.planner, Exhaustive) and len(space.graph.relations) <= _EXHAUSTIVE_RELATIONS:
            return [space.price(plan.tree) for plan in self.planner.plan(PlanSpace(estimator, COut()), self.count)]
        if self.planner and not isinstance(self.planner, Exhaustive):
            return self.planner.plan(space, self.count)
        if self.stops_early and start and (plans := Dynamic(Shape.LEFT_DEEP, 2, start=start).plan(space)):
            return [plan._replace(tree=restyled(space, plan.tree, Method.LOOKUP, False)) for plan in plans]
        plans = _beam(space, self.width, self.count, deadline)
        if self.everywhere:
            method, reduces = self.operators.methods[-1], self.operators.partial_aggregation
            return [plan._replace(tree=restyled(space, plan.tree, method, reduces)) for plan in plans]
        return plans


def strategies(traits: Traits, is_limited: bool, planner: Planner | None) -> Iterator[Strategy | Tweak | Settings]:
    """Settings alone stand for the query as written."""
    operators, (general, *special) = traits.operators, traits.operators.methods
    best = Strategy("best by cost", operators, count=2, width=12, is_broad=True)
    grouped = Strategy("order and reductions", Operators(partial_aggregation=True), is_broad=True)
    yield best
    if planner:
        yield Strategy("the model's", operators, count=2, planner=planner)
    if is_limited:
        yield Strategy("stop early", replace(operators, partial_aggregation=False), stops_early=True, is_broad=True)
    yield grouped
    yield from tweaks(traits)
    if traits.settings_are_global:
        yield replace(best, label="reductions, no setting", count=1, settings={})
    for method in special:
        yield Strategy(
            f"no {method.value}", replace(operators, methods=tuple(m for m in operators.methods if m is not method))
        )
    yield Strategy("order only", ORDER_ONLY)
    yield from traits.alternatives[:4]
    for method in operators.methods:
        yield Strategy(
            f"{method.value} everywhere", Operators((general, method), partial_aggregation=True), everywhere=True
        )
    yield Strategy("no reductions", replace(operators, partial_aggregation=False))
    for seed in range(1, _DOUBTS + 1):
        yield Strategy(f"other prices {seed}", operators, doubt=seed)
    yield Strategy("fewest rows", ORDER_ONLY, count=4, planner=Exhaustive())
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
