"""Finds parametric plans for a workload's templates, on one server or spread over several."""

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
from joinwise.training.collector import Collector
from joinwise.training.dataset import Dataset
from joinwise.training.generator import QueryGenerator
from joinwise.training.parametric_tuning import ParametricTuning
from joinwise.tuning.replicas import WorkerResult
from joinwise.tuning.tuner import Tuner

PlansByTemplate = dict[str, ParametricPlans | None]  # None for one that was tuned to no end

_DRAWN_CONSTANTS = 150
_LEAST_SECONDS = 3.0  # for a template. With less, it is better to tune fewer


def tune_templates(
    collector: Collector,
    policy: Policy,
    dataset: Dataset,
    templates: Sequence[str],
    seed: int,
    keep: Callable[[str, ParametricPlans | None], None],
) -> None:
    """Raises `BudgetSpent` if the time ends before the templates do."""
    runner, model = collector.runner, Learned(collector.engine, policy)
    tuner = Tuner(runner, collector.store)
    generator = QueryGenerator(runner, policy.synopsis, dataset.analyses, seed)
    for done, key in enumerate(templates):
        runner.check()
        own = [analysis for _, analysis in dataset.templates[key]]
        share = max(1.2 * runner.remaining / (len(templates) - done), _LEAST_SECONDS)
        with runner.at_most(share), suppress(Rejected, TimedOut):
            tuning = ParametricTuning(collector, tuner, model, own)
            try:
                drawn = (generator.other_constants(own[n % len(own)], is_bold=True) for n in range(_DRAWN_CONSTANTS))
                tuning.run(sorted({*drawn} - {each.values for each in own}))
            finally:
                keep(key, tuning.result())


@dataclass(frozen=True)
class Worker:
    """Tunes templates in a process of its own, from the policy in the store."""

    store: Path
    statements: Sequence[Statement]
    seed: int
    load: float

    def __call__(self, server: str, templates: Sequence[str], deadline: float) -> WorkerResult[PlansByTemplate]:
        found: PlansByTemplate = {}
        try:
            with closing(open_engine(server)) as engine, suppress(BudgetSpent):
                dataset = Dataset(Runner(engine, deadline, self.load))
                dataset.read(self.statements, deadline)
                collector = Collector(dataset.runner, Store(self.store), inf)
                policy = Policy.load(ModelFiles(self.store))
                known = [key for key in templates if key in dataset.templates]
                found |= dict.fromkeys({*templates} - {*known})  # or they would be dealt out again in every round
                tune_templates(collector, policy, dataset, known, self.seed, found.__setitem__)
        except Disconnected as error:
            return WorkerResult({key: plans for key, plans in found.items() if plans}, error)
        return WorkerResult(found)
