"""One run of `train`, phase by phase. Each phase has a share of the time that is left when it starts."""

import logging
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from statistics import geometric_mean
from time import monotonic

from joinwise.advisor.parametric_plans import ParametricPlans
from joinwise.advisor.policy import Chooser, Policy, Sizes
from joinwise.core.errors import StoreError, Unsupported
from joinwise.core.statement import Statement
from joinwise.cost.physical import Coefficients
from joinwise.estimators.reading import KeyReader
from joinwise.estimators.sketches import Synopsis
from joinwise.estimators.surveying import Survey
from joinwise.measure.runner import Runner
from joinwise.model.recipe import Recipe
from joinwise.model.synopsis import load_synopsis, save_synopsis
from joinwise.store import Store
from joinwise.store.models import ModelFiles
from joinwise.training.dataset import Dataset, Named
from joinwise.training.exam import Mark, examine, speedup_of
from joinwise.training.experience import Collector
from joinwise.training.repertoire import Worker, rehearse
from joinwise.training.variants import Variants
from joinwise.tuning.replicas import spread

log = logging.getLogger("joinwise")

Progress = Callable[[str, str], None]  # the phase, and how far it has come

_MOST_DRILLS = 800
_NOISE = 1.1  # a gain on held-out templates has to be larger to count
_LEAST_LEAD = 1.25
_NETWORK_SECONDS = 12.0  # with less, importing and compiling them would take it all


@dataclass
class Report:
    agent: str
    templates: int = 0
    tables: int = 0
    queries: int = 0  # that it trained on, the generated ones included
    runs: int = 0
    counts: int = 0
    episodes: int = 0
    is_fine_tuned: bool = False
    planner: str = ""  # that did best on the held-out templates
    held_out: list[Mark] = field(default_factory=list)
    speedups: dict[str, float] = field(default_factory=dict)  # on them, of each planner and of the previous model
    routines: int = 0
    is_adopted: bool = False
    verdict: str = ""
    skipped: dict[str, str] = field(default_factory=dict)
    rejected: dict[str, str] = field(default_factory=dict)


class Pipeline:
    def __init__(self, runner: Runner, store: Store, recipe: Recipe, seed: int, progress: Progress) -> None:
        self.runner, self.engine = runner, runner.engine
        self.recipe, self.seed, self.progress = recipe, seed, progress
        self.files = ModelFiles(store.folder)
        self.syllabus = Dataset(self.runner)
        self.gym = Collector(self.runner, store, patience=max(0.3, self.runner.remaining / 200))
        self.report = Report(recipe.name, skipped=self.syllabus.skipped, rejected=self.syllabus.rejected)

    def run(self, statements: Sequence[Statement], servers: Sequence[str]) -> Report:
        self.progress("reading the workload", "")
        self.syllabus.read(statements, self._after(0.2))
        self.report.templates = len(self.syllabus.templates)
        if not self.syllabus.templates:
            self.report.verdict = "there is no query with a join to learn from"
            return self.report
        training, held_out = self.syllabus.split()
        policy = Policy(self.engine.dialect, self._survey(), Coefficients(**self.engine.traits.coefficients))
        policy = self._practise(policy, training)
        self._count()
        policy = self._examine(self._train_networks(policy), held_out)
        policy.save(self.files)
        self._rehearse(policy, statements, servers)
        return self.report

    def _survey(self) -> Synopsis:
        self.progress("sketching tables", "")
        earlier: Synopsis = {}
        with suppress(StoreError):
            earlier = load_synopsis(self.files.synopsis)
        survey = Survey(self.engine, self.syllabus.analyses)
        self.gym.is_store_current = not survey.has_drifted(earlier)
        synopsis = survey.synopsis(earlier, self._after(0.35))
        save_synopsis(synopsis, self.files.synopsis)
        self.report.tables = len(synopsis)
        return synopsis

    def _practise(self, policy: Policy, training: Sequence[Named]) -> Policy:
        analyses, drills = [analysis for _, analysis in training], self.gym.drills
        generated = self.syllabus.generated(Variants(self.runner, policy.synopsis, analyses, self.seed), analyses)
        with self._phase(0.2):
            refit_at = 16
            for analysis in islice(chain(analyses, generated), _MOST_DRILLS):
                self.progress("timing plans", f"{len(drills)} queries")
                self.runner.check()
                self.gym.practise(policy, analysis)
                if len(drills) >= refit_at:
                    policy, refit_at = self.gym.fitted(policy), 2 * refit_at
        self.report.queries, self.report.runs = len(drills), sum(len(drill.timed) + 1 for drill in drills)
        # Where the engine's own plans are as good, a forecast of a gain is more often wrong than right.
        return replace(self.gym.fitted(policy), is_trusted=not drills or self.gym.lead(analyses) > _LEAST_LEAD)

    def _count(self) -> None:
        reader = KeyReader(self.engine)
        with self._phase(0.08):
            for drill in self.gym.drills:
                self.progress("counting sub-joins", f"{self.report.counts:,} sizes")
                self.runner.check()
                self.gym.count(drill, reader)
                self.report.counts += sum(map(len, drill.counts.values()))

    def _train_networks(self, policy: Policy) -> Policy:
        if self.runner.remaining < _NETWORK_SECONDS:
            return policy
        self.progress("training the representation", "")
        from joinwise.training.networks import Networks  # brings in JAX

        deadline = self._after(0.2)
        networks = Networks(self.gym.drills, policy, self.recipe, self.files, self.seed)
        representation = networks.representation(self._after(0.35, deadline))
        try:
            agent = networks.on_cost(
                representation, self._after(0.6, deadline), lambda done: self.progress("training on cost", done)
            )
        except Unsupported as error:
            log.warning("no agent was trained: %s", error)
            return policy
        self.progress("fine-tuning on measured time", "")
        agent = networks.on_time(agent, deadline)
        self.report.episodes, self.report.is_fine_tuned = agent.tally.episodes, agent.measured
        return replace(policy, agent=agent)

    def _examine(self, policy: Policy, held_out: Sequence[Named]) -> Policy:
        """Of the new policy's ways to plan, the simplest stays unless another clearly beats it."""
        self.progress("checking on held-out templates", "")
        previous = self._previous(policy.synopsis)
        rivals, report = self._rivals(replace(policy, routines=previous.routines if previous else {})), self.report
        glance = self.gym.glance(policy)
        rivals = {name: self.gym.with_glance(each, glance) for name, each in rivals.items()}
        marks: dict[str, list[Mark]] = {}
        with self._phase(0.2):
            marks = examine(self.runner, rivals | ({"previous": previous} if previous else {}), held_out)
        report.speedups = {name: speedup_of(each) for name, each in marks.items() if each}
        report.planner = next(iter(rivals))
        if not report.speedups:
            report.is_adopted = True
            report.verdict = f"{_in_use(policy.is_trusted)}; it is unchecked, which takes a second template, and time"
            return rivals[report.planner]
        for name in rivals:
            if report.speedups[name] > _LEAST_LEAD * report.speedups[report.planner]:
                report.planner = name
        report.held_out = marks[report.planner]
        if previous and report.speedups["previous"] > _NOISE * report.speedups[report.planner]:
            report.verdict = "the previous model did better on the held-out templates, and is kept"
            return previous
        gain = geometric_mean(mark.native.seconds / mark.run.seconds for mark in report.held_out)
        is_trusted = policy.is_trusted and _NOISE * gain > 1
        report.is_adopted = True
        report.verdict = _in_use(is_trusted)
        return replace(rivals[report.planner], is_trusted=is_trusted)

    def _rivals(self, policy: Policy) -> dict[str, Policy]:
        """An agent that was asked for by name does the planning itself."""
        by_agent = {"agent": replace(policy, chooser=Chooser.AGENT)} if policy.agent else {}
        if by_agent and self.recipe.name != "default":
            return by_agent
        has_sizes = policy.agent and policy.agent.representation
        learned = {"search on learned sizes": replace(policy, sizes=Sizes.LEARNED)} if has_sizes else {}
        return {"search": policy} | learned | by_agent

    def _previous(self, synopsis: Synopsis) -> Policy | None:
        try:
            previous = Policy.load(self.files, synopsis) if self.files.policy.exists() else None
        except StoreError as error:
            log.warning("%s", error)
            return None
        return previous if previous and previous.dialect == self.engine.dialect else None

    def _rehearse(self, policy: Policy, statements: Sequence[Statement], servers: Sequence[str]) -> None:
        """Templates that time does not reach keep what an earlier run found for them."""
        routines = dict(policy.routines)
        pending = sorted(self.syllabus.templates, key=lambda key: key in routines)

        def keep(key: str, routine: ParametricPlans | None) -> None:
            if routine:
                routines[key] = routine
                replace(policy, routines=routines).save_without_agent(self.files)
            pending.remove(key)
            self.report.routines = len(routines)
            self.progress("rehearsing templates", f"{len(pending)} left")

        self.progress("rehearsing templates", "")
        with self._phase(0.97):
            if len(servers) == 1:
                rehearse(self.gym, policy, self.syllabus, [*pending], self.seed, keep)
                return
            understudy = Worker(self.gym.store.folder, statements, self.seed, self.runner.load)
            for _, found in spread(understudy, servers, pending.copy, self.runner.deadline):
                for key, routine in found.items():
                    keep(key, routine)

    def _after(self, share: float, deadline: float | None = None) -> float:
        now = monotonic()
        return now + share * ((deadline or self.runner.deadline) - now)

    def _phase(self, share: float) -> AbstractContextManager[None]:
        return self.runner.at_most(share * self.runner.remaining)


def _in_use(is_trusted: bool) -> str:
    limit = "" if is_trusted else " for rehearsed templates only, since its other plans did not beat the engine's"
    return f"the model is in use{limit}"
