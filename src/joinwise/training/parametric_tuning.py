"""Tunes one template on many constants, as far apart as they come, and learns which plan suits which."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from math import inf
from time import perf_counter

import numpy as np

from joinwise.advisor.learned import Learned
from joinwise.advisor.parametric_plans import (
    FIRST_PLAN,
    KeptPlan,
    ParametricPlans,
    Values,
    distances,
    expected_losses,
    point_of,
)
from joinwise.core.errors import Rejected, TimedOut, Unsupported
from joinwise.core.plan import Plan
from joinwise.measure.verifier import RowMatch, Verifier
from joinwise.model.network import Floats
from joinwise.sql.analysis import Analysis
from joinwise.training.collector import Collector
from joinwise.tuning.race import Race
from joinwise.tuning.search import Search
from joinwise.tuning.tuner import Tuner

_FEWEST_CASES, _MOST_CASES, _MOST_PLANS = 3, 40, 12
_RACED_PLANS = 30
# Shares of the template's time: for one race, and for one run on made-up constants.
_RACE_SHARE, _RUN_SHARE = 1 / 14, 1 / 50
# A run is stopped at this multiple of the case's best, and is then taken to need that multiple again.
_HOPELESS = 2.0
_WORTH_KEEPING = 0.9  # of the time of the best plan that is already kept
_NOISE = 1.05


@dataclass
class _Case:
    analysis: Analysis
    point: Floats
    seconds: list[float]  # of each choice, with what it takes to come by the plan


class ParametricTuning:
    def __init__(self, collector: Collector, tuner: Tuner, model: Learned, own: Sequence[Analysis]) -> None:
        """`own` are the workload's statements of one template."""
        self.collector, self.tuner, self.model, self.own = collector, tuner, model, own
        self.graph, self.dependencies = model.approximate(own[0].template), own[0].widest_dependencies
        self.order = tuple(step.relation for step in self.graph.steps(own[0].values))
        self.plans: list[KeptPlan] = []
        self.cases: list[_Case] = []
        self._seconds = collector.runner.remaining
        start = perf_counter()
        self.fingerprint = collector.engine.fingerprint(self.dependencies)
        self._recalling = perf_counter() - start

    def run(self, others: Sequence[Values]) -> None:
        """Whatever ends it, `result` stands on the cases that were finished."""
        for values, is_own in self._in_turn(others):
            self.collector.runner.check()
            with suppress(Rejected, TimedOut, Unsupported):
                self._add(values, self._seconds * (_RACE_SHARE if is_own else _RUN_SHARE), is_own)
            if len(self.cases) >= _MOST_CASES:
                return

    def result(self) -> ParametricPlans | None:
        """None if it has seen too few constants to speak for others."""
        if len(self.cases) < (_FEWEST_CASES if self.own[0].values else 1):
            return None
        seconds = np.array([case.seconds for case in self.cases])
        best = seconds.min(axis=1)
        losses, points = np.log(seconds / best[:, None]), np.array([case.point for case in self.cases])
        start = perf_counter()
        self._point(self.own[0].values)
        placing = np.log1p((perf_counter() - start) / best).mean()
        # Choosing by the constants has to beat the best single choice, with the time of estimating them included.
        if len(losses) > 1 and _NOISE * np.exp(_loss_on_unseen(losses, points) + placing - losses.mean(0).min()) < 1:
            return ParametricPlans(self.dependencies, self.fingerprint, tuple(self.plans), losses, self.order, points)
        return ParametricPlans(self.dependencies, self.fingerprint, tuple(self.plans), losses)

    def _in_turn(self, others: Sequence[Values]) -> Iterator[tuple[Values, bool]]:
        """After its own constants, always those that are least like any so far."""
        yield from ((each.values, True) for each in self.own)
        points = np.array([self._point(values) for values in others]).reshape(len(others), 2 * len(self.order))
        gaps = np.min([distances(points, self._point(each.values)) for each in self.own], axis=0)
        for _ in others:
            chosen = int(gaps.argmax())
            yield others[chosen], False
            gaps = np.minimum(gaps, distances(points, points[chosen]))
            gaps[chosen] = -inf

    def _add(self, values: Values, patience: float, is_own: bool) -> None:
        start = perf_counter()
        analysis = Analysis(self.collector.engine, self.own[0].template, values)
        native = Plan(analysis.source.text)
        fresh, planning = self.model(analysis).plan or native, perf_counter() - start
        choices = [
            (fresh, planning),
            *((each.plan.fill(values) if each.suits(values) else None, self._recalling) for each in self.plans),
        ]
        times: list[float] = []
        # The native plan may be far the slowest, so it runs last, under the limit that the others set.
        for plan, overhead in [*choices, (native, 0.0)]:
            times.append(self._time(analysis, plan, min([patience, *(_HOPELESS * t for t in times)])) + overhead)
        if min(times) > patience and not is_own:
            return
        *others, natively = times
        case = _Case(analysis, self._point(values), [natively / _NOISE, *others])  # native wins a near tie
        if len(self.plans) < _MOST_PLANS and (found := self._raced(analysis)) and found not in self.plans:
            self._offer(found, case)
        self.cases.append(case)

    def _raced(self, analysis: Analysis) -> KeptPlan | None:
        race = Race(Search(self.tuner, analysis), Verifier(self.tuner.runner, analysis))
        allowance = self._seconds * _RACE_SHARE
        race.advance(_RACED_PLANS, allowance)
        if not (leader := race.leader()):
            return None
        if race.verifier.rule(leader.plan, leader.rows, leader.seconds, allowance) is not RowMatch.EQUAL:
            return None
        plan = leader.candidate.plan
        return KeptPlan(plan, tuple((slot, analysis.values[slot]) for slot in sorted(plan.fixed_slots)))

    def _offer(self, plan: KeptPlan, case: _Case) -> None:
        """A plan that wins clearly on the new case is kept, and timed on the others."""

        def seconds_on(each: _Case) -> float:
            filled = plan.plan.fill(each.analysis.values) if plan.suits(each.analysis.values) else None
            return self._time(each.analysis, filled, _HOPELESS * min(each.seconds)) + self._recalling

        if (own := seconds_on(case)) < _WORTH_KEEPING * min([case.seconds[0], *case.seconds[FIRST_PLAN:]]):
            for each, seconds in [(case, own), *((each, seconds_on(each)) for each in self.cases)]:
                each.seconds.append(seconds)
            self.plans.append(plan)

    def _time(self, analysis: Analysis, plan: Plan | None, limit: float) -> float:
        run = plan and self.collector.run(analysis, plan, limit)
        return run.seconds if run and run.finished else _HOPELESS * limit

    def _point(self, values: Values) -> Floats:
        return point_of(self.graph, values, self.order)


def _loss_on_unseen(losses: Floats, points: Floats) -> float:
    """The mean loss of choosing for each case by the others."""
    chosen = [
        expected_losses(np.delete(losses, case, 0), np.delete(points, case, 0), points[case]).argmin()
        for case in range(len(losses))
    ]
    return float(losses[range(len(losses)), chosen].mean())
