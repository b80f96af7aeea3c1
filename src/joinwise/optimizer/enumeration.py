"""Lists a statement's candidates in the order in which a race tries them."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial, reduce
from math import inf

from joinwise.core.deadline import NEVER, Deadline
from joinwise.core.engine import Engine, Settings
from joinwise.core.errors import Rejected, TimedOut
from joinwise.core.plan import Plan, Script
from joinwise.core.space import Planner
from joinwise.cost.physical import Coefficients
from joinwise.optimizer.candidates import Candidate, from_trees, optimize
from joinwise.optimizer.cardinalities import Cardinalities
from joinwise.optimizer.refinements import Refinement, settings_label
from joinwise.optimizer.strategies import Scope, Strategy, steps
from joinwise.sql.analysis import Analysis, Variant

_CHEAPEST_VARIANTS = 5


class Enumeration:
    """Later candidates build on the leader: they take its variant and inherit its refinements."""

    def __init__(self, analysis: Analysis, cardinalities: Cardinalities, planner: Planner | None = None) -> None:
        self.analysis, self.cardinalities = analysis, cardinalities
        self._variants = analysis.variants
        is_limited = any(block.is_limited for variant in self._variants for block in variant.joins)
        self._steps = deque(steps(cardinalities.engine.traits, is_limited, planner))
        self._variants_done = 0  # of the first step's
        self._is_ranked = len(self._variants) <= _CHEAPEST_VARIANTS
        self._ready: deque[Candidate] = deque()
        self._seen: set[tuple[Script, str]] = set()
        self.first: Candidate | None = None  # stands in for the leader until there is one

    def __iter__(self) -> Iterator[Candidate]:
        return iter(self.take, None)

    def take(
        self, leader: Candidate | None = None, coefficients: Coefficients | None = None, deadline: Deadline = NEVER
    ) -> Candidate | None:
        """The next one, or None after the last. If the deadline ends a call, the next one takes up the same step."""
        if not self._is_ranked:
            self._variants, self._is_ranked = sorted(self._variants, key=partial(self._cost, deadline)), True
        while self._steps and not self._ready:
            deadline.check()
            for candidate in self._advance(leader or self.first, coefficients, deadline):
                self.first, key = self.first or candidate, (candidate.script, repr(candidate.settings))
                if key not in self._seen and (self.analysis.allows_settings or not candidate.settings):
                    self._seen.add(key)
                    self._ready.append(candidate)
        return self._ready.popleft() if self._ready else None

    def _cost(self, deadline: Deadline, variant: Variant) -> float:
        """The engine's. Ours is for joins alone, and what one variant joins another may hide in a filter."""
        deadline.check()
        try:
            return self.cardinalities.engine.estimate(variant.rewrite({}).script.fill(self.analysis.values)).effort
        except (Rejected, TimedOut):
            return inf

    def _advance(
        self, leader: Candidate | None, coefficients: Coefficients | None, deadline: Deadline
    ) -> list[Candidate]:
        step, found = self._steps[0], []
        if not isinstance(step, Strategy):
            found = self._without_search(step, leader)
        elif variants := self._variants_for(step, leader)[self._variants_done :]:
            found = self._searched(replace(step, coefficients=coefficients), variants[0], leader, deadline)
            if len(variants) > 1:
                self._variants_done += 1
                return found
        self._steps.popleft()
        self._variants_done = 0
        return found

    def _variants_for(self, strategy: Strategy, leader: Candidate | None) -> Sequence[Variant]:
        if strategy.scope is Scope.LEADER and leader and leader.variant and not self._variants_done:
            return [leader.variant]
        cut = _CHEAPEST_VARIANTS
        return self._variants[cut:] if strategy.scope is Scope.OTHERS else self._variants[:cut]

    def _without_search(self, step: Refinement | Settings, leader: Candidate | None) -> list[Candidate]:
        if isinstance(step, Refinement):
            return [leader.refined(step)] if leader and step not in leader.refinements else []
        traits = self.cardinalities.engine.traits
        label = f"as written, {settings_label(step, traits)}"
        as_written = Candidate(label, self.analysis.template.script, step, self.analysis.dependencies)
        keeps_the_plan = traits.jit and step == traits.jit.off
        return [as_written] if keeps_the_plan or not self.analysis.can_raise_early else []

    def _searched(
        self, strategy: Strategy, variant: Variant, leader: Candidate | None, deadline: Deadline
    ) -> list[Candidate]:
        found = optimize(variant, self.cardinalities, strategy, deadline)
        if not (leader and found):
            return found
        # With several blocks, a strategy may suit one of them and not the others.
        best, named = found[0], replace(strategy, label=f"{strategy.label}, in one block")
        changed = [
            each for each, tree in leader.trees.items() if leader.variant is variant and tree != best.trees[each]
        ]
        if len(changed) > 1:
            found[1:1] = [
                from_trees(variant, self.cardinalities, named, {**leader.trees, block: best.trees[block]}, deadline)
                for block in sorted(changed, key=lambda block: -best.costs[block])[:2]
            ]
        inherited = [each for each in leader.refinements if strategy.is_forced or not each.settings]
        return found if strategy.stops_early else [reduce(Candidate.refined, inherited, each) for each in found]


def first_plans(engine: Engine, analysis: Analysis, count: int) -> list[Plan]:
    """The first plans that a race would try, had it only the engine's estimates. One of each kind comes first."""
    chosen: list[Plan] = []
    variations: list[Plan] = []
    for candidate in Enumeration(analysis, Cardinalities(engine)):
        if analysis.has_same_columns((plan := candidate.plan.fill(analysis.values)).sql):
            (variations if candidate.is_variation else chosen).append(plan)
        if len(chosen) == count:
            break
    return (chosen + variations)[:count]
