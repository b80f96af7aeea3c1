"""Finds for a template the one plan that does best over many constants, so that serving it needs no analysis."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, zip_longest
from statistics import geometric_mean
from time import perf_counter

from joinwise.advisor.planner import Proposal, propose
from joinwise.advisor.policy import Policy
from joinwise.core.errors import Unsupported
from joinwise.core.pin import Pin
from joinwise.core.plan import Plan
from joinwise.sql.analysis import Analysis
from joinwise.training.experience import Gym, other_plans
from joinwise.tuning.stopwatch import BudgetSpent

_FEWEST_CASES = 3
_WORST_LOSS = 1.2  # against the native plan, on any constants


def rehearse(gym: Gym, policy: Policy, name: str, cases: Sequence[Analysis]) -> Pin | None:
    """None if it is too quick to plan. Raises `Unsupported` if it is best to plan each statement afresh.

    The cases are of one template, and the first has the workload's own constants.
    """
    if len(cases) < _FEWEST_CASES and cases[0].values:
        raise Unsupported("it has too few constants")
    start = perf_counter()
    fresh = [propose(gym.engine, policy, Analysis(gym.engine, case.template, case.values)) for case in cases]
    planned_at = perf_counter()
    gym.engine.fingerprint(cases[0].dependencies)
    planning, recalling = (planned_at - start) / len(cases), perf_counter() - planned_at
    planned = [gym.time(each, gym.patience).seconds for each in fresh]
    natives = [gym.native(case, seconds) for case, seconds in zip(cases, planned, strict=True)]
    afresh = [seconds + planning for seconds in planned]

    best, leading = None, afresh
    with suppress(BudgetSpent):
        for proposal in _candidates(gym, policy, fresh):
            limits = [min(_WORST_LOSS * n.seconds, 2 * own) + 0.001 for n, own in zip(natives, leading, strict=True)]
            times = [seconds + recalling for seconds in _times(gym, proposal, cases, limits)]
            if times and geometric_mean(times) < geometric_mean(leading):
                best, leading = proposal, times
    native, least = geometric_mean(each.seconds for each in natives), geometric_mean(leading)
    if native < _WORST_LOSS * least and max(each.seconds for each in natives) < planning:
        return None
    if best is None or native < least:
        raise Unsupported("no one plan suits all its constants")
    return routine_of(name, best, least, native, all(each.finished for each in natives))


def _candidates(gym: Gym, policy: Policy, fresh: Sequence[Proposal]) -> Iterator[Proposal]:
    """Each case's own plan, the fastest that `tune` or training has timed for it, and then those of other prices."""
    timed = (sorted(gym.stored_runs(each), key=lambda pair: pair[1]) for each in fresh)
    fastest = (each for runs in timed for each, run in runs[:1] if run.finished)
    others = chain.from_iterable(zip_longest(*(other_plans(each, policy.prices) for each in fresh[:2])))
    seen = set()
    for proposal in filter(None, chain(fresh, fastest, others)):
        gym.stopwatch.check()
        if proposal.rewrite.script not in seen:
            seen.add(proposal.rewrite.script)
            yield proposal


def _times(gym: Gym, proposal: Proposal, cases: Sequence[Analysis], limits: Sequence[float]) -> list[float]:
    """Of one plan on every case. Empty as soon as it does not suit one."""
    rewrite, own, times = proposal.rewrite, proposal.analysis, []
    if not own.has_same_columns(proposal.plan.sql):
        return []
    for case, limit in zip(cases, limits, strict=True):
        if any(case.values[slot] != own.values[slot] for slot in rewrite.fixed_slots):
            return []
        run = gym.run(case, Plan(rewrite.script.fill(case.values), proposal.plan.settings), limit)
        if not run.finished or run.seconds > limit:
            return []
        times.append(run.seconds)
    return times


def routine_of(name: str, proposal: Proposal, seconds: float, native: float, native_finished: bool) -> Pin:
    analysis, fixed = proposal.analysis, proposal.rewrite.fixed_slots
    return Pin(
        name=name,
        dialect=proposal.engine.dialect,
        template=analysis.template.key,
        original=analysis.template.script,
        values=tuple(value if slot in fixed else "NULL" for slot, value in enumerate(analysis.values)),
        fixed=tuple(sorted(fixed)),
        free=tuple(slot for slot in range(len(analysis.values)) if slot not in fixed),
        script=proposal.rewrite.script,
        settings=dict(proposal.plan.settings),
        dependencies=analysis.dependencies,
        fingerprint=proposal.engine.fingerprint(analysis.dependencies),
        native_seconds=native,
        native_finished=native_finished,
        seconds=seconds,
    )
