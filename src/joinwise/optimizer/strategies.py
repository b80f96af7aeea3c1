"""The search strategies, most promising first. Each finds join trees for one block."""

import random
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from math import inf

from joinwise.core.deadline import Deadline
from joinwise.core.engine import Settings, Traits
from joinwise.core.estimator import Estimator
from joinwise.core.space import ORDER_ONLY, Operators, Planner, PlanSpace, Subplan
from joinwise.core.tree import Method
from joinwise.cost.cout import COut
from joinwise.cost.physical import Coefficients, PhysicalCost
from joinwise.optimizer.refinements import Refinement, refinements
from joinwise.search.dynamic import Dynamic, Shape
from joinwise.search.exhaustive import Exhaustive
from joinwise.search.uniform import with_method

_EXHAUSTIVE_RELATIONS = 8  # exhaustive search has every sub-join counted
_PERTURBATIONS = 12
_SEARCH_EFFORT = 2500  # the most that the width times the square of the relations may be
_METHODS = {Method.HASH: "hash joins", Method.LOOKUP: "lookup joins", Method.SEMI_JOIN_REDUCTION: "semi-join reduction"}


class VariantScope(Enum):
    """The variants on which a race tries a strategy."""

    LEADER = auto()
    PLAIN = auto()  # the one that no exploring rule has changed
    PROMISING = auto()  # the few that the engine itself finds far cheaper than the original
    CHEAPEST = auto()
    ALL = auto()


@dataclass(frozen=True)
class Strategy:
    label: str
    operators: Operators
    count: int = 1
    width: int = 6
    coefficients: Coefficients | None = None  # in place of the engine's starting ones
    perturbation: int = 0  # if set, the seed from which every coefficient is moved by a random factor
    planner: Planner | None = None
    everywhere: bool = False  # use the operators' last method and partial aggregation wherever they are legal
    stops_early: bool = False  # begin with the relation of the sort key, so that LIMIT can end the joins
    is_searched: bool = True  # if not, the joins are left as they are written
    is_forced: bool = True  # by settings, which make the engine keep to the trees
    scope: VariantScope = VariantScope.LEADER

    def search(self, estimator: Estimator, coefficients: Coefficients, start: int, deadline: Deadline) -> list[Subplan]:
        if self.perturbation:
            noise = random.Random(self.perturbation)
            coefficients = Coefficients(*(each * noise.lognormvariate(0, 0.8) for each in coefficients))
        space = PlanSpace(estimator, PhysicalCost(coefficients), self.operators)
        if isinstance(self.planner, Exhaustive) and len(space.graph.relations) <= _EXHAUSTIVE_RELATIONS:
            smallest = self.planner.plan(PlanSpace(estimator, COut()), self.count)
            return [space.price(plan.tree) for plan in smallest]
        if self.planner and not isinstance(self.planner, Exhaustive):
            return self.planner.plan(space, self.count)
        left_deep = Dynamic(Shape.LEFT_DEEP, 2, deadline=deadline._replace(soft=inf), start=start)
        if self.stops_early and start and (plans := left_deep.plan(space)):
            return [plan._replace(tree=with_method(space, plan.tree, Method.LOOKUP, False)) for plan in plans]
        plans = _beam(space, self.width, self.count, deadline)
        if self.everywhere:
            method, aggregates = self.operators.methods[-1], self.operators.partial_aggregation
            return [plan._replace(tree=with_method(space, plan.tree, method, aggregates)) for plan in plans]
        return plans


Step = Strategy | Refinement | Settings  # settings alone stand for the query as written


def steps(traits: Traits, has_limit: bool, planner: Planner | None) -> Iterator[Step]:
    operators, (general, *special) = traits.operators, traits.operators.methods
    unaggregated = replace(operators, partial_aggregation=False)
    # It needs no counts, and a good time early on keeps every later run short.
    plain = Strategy("the engine's order", ORDER_ONLY, is_searched=False, is_forced=False, scope=VariantScope.PROMISING)
    yield plain
    yield (best := Strategy("best by cost", operators, width=12))
    # It comes early, since a rewrite that only escapes the compiler must not be taken for the faster plan.
    if traits.jit and traits.jit.is_on:
        yield traits.jit.off
    yield replace(plain, scope=VariantScope.ALL)
    if has_limit:
        yield Strategy("stop early", unaggregated, stops_early=True, scope=VariantScope.PLAIN)
    yield replace(best, scope=VariantScope.CHEAPEST)
    if planner:
        yield Strategy("the model's", operators, count=2, planner=planner)
    if has_limit:
        yield Strategy("stop early", unaggregated, stops_early=True, scope=VariantScope.CHEAPEST)
    yield replace(best, count=2)
    yield Strategy("order and partial aggregation", Operators(partial_aggregation=True), scope=VariantScope.CHEAPEST)
    yield from refinements(traits)
    if traits.settings_are_global:
        yield replace(best, label="best by cost, no setting", is_forced=False)
    for method in special:
        others = tuple(each for each in operators.methods if each is not method)
        yield Strategy(f"no {_METHODS[method]}", replace(operators, methods=others))
    yield Strategy("order only", ORDER_ONLY)
    yield from traits.alternatives[:4]
    yield replace(best, scope=VariantScope.ALL)
    for method in operators.methods:
        only = Operators((general, method), partial_aggregation=True)
        yield Strategy(f"{_METHODS[method]} everywhere", only, everywhere=True)
    yield Strategy("no partial aggregation", unaggregated)
    for seed in range(1, _PERTURBATIONS + 1):
        yield Strategy(f"perturbed costs {seed}", operators, perturbation=seed)
    yield Strategy("fewest rows", ORDER_ONLY, count=4, planner=Exhaustive())
    yield Strategy("wider search", operators, count=8, width=40)
    yield from traits.alternatives[4:]
    yield from refinements(traits)


def _beam(space: PlanSpace, width: int, count: int, deadline: Deadline) -> list[Subplan]:
    """A narrow search finds a bound, which spares a wide one from counting what is far too large."""
    plans = Dynamic(width=2, deadline=deadline).plan(space, count)
    width = min(width, max(2, _SEARCH_EFFORT // len(space.graph.relations) ** 2))
    if width > 2:
        bound = 1.2 * space.total(plans[0]) if count < 3 else inf
        plans += Dynamic(width=width, bound=bound, deadline=deadline).plan(space, count)
    return sorted({plan.tree: plan for plan in plans}.values(), key=space.total)[:count]
