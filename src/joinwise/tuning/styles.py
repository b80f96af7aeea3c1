"""The ways in which candidates differ, most promising first. Each finds trees for one block."""

import random
from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import inf
from typing import NamedTuple

from joinwise.core.bits import is_single
from joinwise.core.engine import Settings, Traits
from joinwise.core.estimator import Estimator
from joinwise.core.graph import JoinGraph, JoinKind
from joinwise.core.space import ORDER_ONLY, Planner, PlanSpace, Rules, Subplan
from joinwise.core.tree import Join, JoinTree, Method, Reduce, Scan, unreduced
from joinwise.cost.cout import COut
from joinwise.cost.physical import PhysicalCost, Prices
from joinwise.search.dynamic import Dynamic, Shape
from joinwise.search.exhaustive import Exhaustive

_EXHAUSTIVE_RELATIONS = 8  # exhaustive search has every sub-join counted
_DOUBTS = 12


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
    settings: Settings | None = None  # in place of those that force the trees

    def search(self, estimator: Estimator, prices: Prices, start: int, deadline: float) -> list[Subplan]:
        if self.doubt:
            noise = random.Random(self.doubt)
            prices = Prices(*(price * noise.lognormvariate(0, 0.8) for price in prices))
        graph = estimator.graph
        space = PlanSpace(estimator, PhysicalCost(prices), self.rules)
        if isinstance(self.planner, Exhaustive) and len(graph.relations) <= _EXHAUSTIVE_RELATIONS:
            return [space.price(plan.tree) for plan in self.planner.plan(PlanSpace(estimator, COut()), self.count)]
        if self.planner and not isinstance(self.planner, Exhaustive):
            return self.planner.plan(space, self.count)
        if self.stops_early and start and (plans := Dynamic(Shape.LEFT_DEEP, 2, start=start).plan(space)):
            return [plan._replace(tree=_restyled(plan.tree, graph, space, Method.PROBE, False)) for plan in plans]
        plans = _beam(space, self.width, self.count, deadline)
        if self.everywhere:
            method, reduces = self.rules.methods[-1], self.rules.reductions
            return [plan._replace(tree=_restyled(plan.tree, graph, space, method, reduces)) for plan in plans]
        return plans


class Tweak(NamedTuple):
    """A change to the fastest plan so far that leaves its trees alone."""

    label: str
    flag: str = ""  # a field of `Choice`
    settings: Settings | None = None


def tweaks(traits: Traits) -> list[Tweak]:
    flags = {
        "sorts_last": "sort last",
        "shares_scans": "shared scans",
        "counts_reduced": "distinct by hashing",
        "sorts_early": "sort early",
        "names_subjoins": "shared sub-joins",
        "steers_builds": "build sides",
    }
    rewrites = [Tweak(label, flag) for flag, label in flags.items()]
    return rewrites + [Tweak(settings_label(each), settings=each) for each in traits.tweaks]


def settings_label(settings: Settings) -> str:
    return ", ".join(f"{name}={value}" for name, value in settings.items())


def styles(traits: Traits, is_limited: bool, planner: Planner | None) -> Iterator[Style | Tweak | Settings]:
    """Settings alone stand for the query as written."""
    rules, (general, *special) = traits.rules, traits.rules.methods
    best = Style("best by cost", rules, count=2, width=12)
    grouped = Style("order and reductions", Rules(reductions=True))
    yield best
    if planner:
        yield Style("the model's", rules, count=2, planner=planner)
    if is_limited:
        yield Style("stop early", replace(rules, reductions=False), stops_early=True)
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
    yield replace(best, label="wider search", count=8, width=40)
    yield from traits.alternatives[4:]
    yield from tweaks(traits)


def _beam(space: PlanSpace, width: int, count: int, deadline: float) -> list[Subplan]:
    """A narrow search finds a bound, which spares a wide one from counting what is far too large."""
    plans = Dynamic(width=2, deadline=deadline).plan(space, count)
    width = min(width, max(2, 2500 // len(space.graph.relations) ** 2))
    if width > 2:
        bound = 1.2 * space.total(plans[0]) if count < 3 else inf
        plans += Dynamic(width=width, bound=bound, deadline=deadline).plan(space, count)
    return sorted({plan.tree: plan for plan in plans}.values(), key=space.total)[:count]


def _restyled(tree: JoinTree, graph: JoinGraph, space: PlanSpace, method: Method, reduces: bool) -> JoinTree:
    def restyle(node: JoinTree, may_reduce: bool) -> JoinTree:
        bare = unreduced(node)
        if isinstance(bare, Join):
            sides = bare.left.relations, bare.right.relations
            is_filter = bare.kind in (JoinKind.SEMI, JoinKind.ANTI)
            if bare.method is Method.PROBE and not is_single(sides[1]):
                bare = replace(bare, left=restyle(bare.left, True))
            else:
                right = restyle(bare.right, not is_filter and not graph.is_lateral(sides[1]))
                chosen = method if method in space.methods(*sides, bare.kind) else bare.method
                is_chain = chosen is Method.PROBE and not isinstance(unreduced(right), Scan)
                bare = replace(
                    bare, left=restyle(bare.left, True), right=right, method=bare.method if is_chain else chosen
                )
        wants = graph.must_reduce(node.relations) or (reduces and graph.can_reduce(node.relations))
        return Reduce(bare) if wants and may_reduce else bare

    return restyle(tree, False)
