"""Rehearses a workload's templates, on one server or spread over several."""

from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from math import inf
from pathlib import Path

from joinwise.advisor.learned import Learned
from joinwise.advisor.parametric_plans import ParametricPlans
from joinwise.advisor.policy import Policy
from joinwise.core.errors import Disconnected, Rejected, TimedOut
from joinwise.core.statement import Statement
from joinwise.engines import open_engine
from joinwise.measure.runner import BudgetSpent, Runner
from joinwise.store import Store
from joinwise.store.models import ModelFiles
from joinwise.training.dataset import Dataset
from joinwise.training.experience import Collector
from joinwise.training.rehearsal import Rehearsal
from joinwise.training.variants import Variants
from joinwise.tuning.replicas import Shift
from joinwise.tuning.tuner import Tuner

Routines = dict[str, ParametricPlans | None]  # by template. None if it was rehearsed to no end

_DRAWN_CONSTANTS = 150
_LEAST_SECONDS = 3.0  # for a template. With less, it is better to rehearse fewer


def rehearse(
    gym: Collector,
    policy: Policy,
    syllabus: Dataset,
    templates: Sequence[str],
    seed: int,
    keep: Callable[[str, ParametricPlans | None], None],
) -> None:
    """Raises `BudgetSpent` if the time ends before the templates do."""
    runner, model = gym.runner, Learned(gym.engine, policy)
    tuner = Tuner(runner, gym.store)
    variants = Variants(runner, policy.synopsis, syllabus.analyses, seed)
    for done, key in enumerate(templates):
        runner.check()
        own = [analysis for _, analysis in syllabus.templates[key]]
        share = max(1.2 * runner.remaining / (len(templates) - done), _LEAST_SECONDS)
        with runner.at_most(share), suppress(Rejected, TimedOut):
            rehearsal = Rehearsal(gym, tuner, model, own)
            try:
                drawn = (variants.other_constants(own[n % len(own)], is_bold=True) for n in range(_DRAWN_CONSTANTS))
                rehearsal.run(sorted({*drawn} - {each.values for each in own}))
            finally:
                keep(key, rehearsal.routine())


@dataclass(frozen=True)
class Worker:
    """Rehearses in a process of its own, from the policy in the store."""

    store: Path
    statements: Sequence[Statement]
    seed: int
    load: float

    def __call__(self, server: str, templates: Sequence[str], deadline: float) -> Shift[Routines]:
        found: Routines = {}
        try:
            with closing(open_engine(server)) as engine, suppress(BudgetSpent):
                syllabus = Dataset(Runner(engine, deadline, self.load))
                syllabus.read(self.statements, deadline)
                gym, policy = Collector(syllabus.runner, Store(self.store), inf), Policy.load(ModelFiles(self.store))
                known = [key for key in templates if key in syllabus.templates]
                found |= dict.fromkeys({*templates} - {*known})  # or they would be dealt out again in every round
                rehearse(gym, policy, syllabus, known, self.seed, found.__setitem__)
        except Disconnected as error:
            return Shift({key: routine for key, routine in found.items() if routine}, error)
        return Shift(found)
