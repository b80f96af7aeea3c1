"""Checks a plan's rows against the original's. A rewrite is right by construction; this is the second guard."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from enum import Enum, auto

from joinwise.core.engine import Settings
from joinwise.core.errors import Rejected
from joinwise.core.plan import Plan, Run, Script
from joinwise.measure.binding import Binding
from joinwise.measure.digests import Digest
from joinwise.measure.runner import Runner
from joinwise.sql.analysis import Analysis
from joinwise.sql.answers import Answer
from joinwise.sql.text.template import Slot


class RowMatch(Enum):
    EQUAL = auto()
    DIFFERENT = auto()
    OPEN = auto()  # they differ, and the query allows more than one answer
    PENDING = auto()  # the original has not finished yet


class Verifier:
    def __init__(
        self, runner: Runner, analysis: Analysis, placeholders: Sequence[Slot] = (), values: Sequence[str] | None = None
    ) -> None:
        """Values are bound where `placeholders`, a template's slots, have one. `values` replace the statement's own."""
        self.runner = runner
        self.analysis = analysis
        self.answer = Answer(analysis)
        self._placeholders = placeholders
        self._known_detour: Settings = {}
        values = analysis.values if values is None else values
        self._binding = Binding(runner.engine, analysis.template.script, values, placeholders)
        self.original = self._binding.original
        self.kept_other_ties: set[str] = set()  # the keys of plans whose rows were equal only with the ties broken
        self.native: Run | None = None  # the longest that the native plan has been seen to run
        self.seconds = 0.0  # spent on getting the original's rows
        self._reference: tuple[Plan, Digest, float] | None = None
        self._attempts: Iterator[tuple[Settings, float]] | None = None

    @property
    def reference_seconds(self) -> float:
        """How long the run that gave the original's rows took."""
        return self._reference[2] if self._reference else 0.0

    def for_values(self, values: Sequence[str]) -> "Verifier":
        """One for the same template. It first tries the settings under which this one's original finished."""
        other = Verifier(self.runner, self.analysis, self._placeholders, values)
        other._known_detour = self._reference[0].settings if self._reference else {}
        return other

    def sent(self, script: Script, settings: Settings) -> Plan:
        """A rewrite as it reaches the server when it is served."""
        return self._binding.plan(script, settings)

    def digest(self) -> Digest:
        return Digest(self.answer.sort_keys, self.answer.unordered)

    def run_native(self, limit: float) -> Run:
        """Raises `Rejected` if the original does."""
        if not self.native or (not self.native.finished and limit > self.native.seconds):
            self.native = self._run_original({}, limit)
        return self.native

    def compare(self, plan: Plan, limit: float) -> RowMatch:
        """Run a plan and the original, each for no longer than the limit, and compare their rows."""
        digest = self.digest()
        run = self.runner.run(plan, limit, digest.add)
        if not run.finished:
            return RowMatch.PENDING
        self._find_reference(limit / 3, limit)
        return self.rule(plan, digest, run.seconds, 0.0)

    def rule(self, plan: Plan, digest: Digest, seconds: float, allowance: float) -> RowMatch:
        """Compare the rows of a run that took `seconds`. Getting the original's may take about the allowance."""
        self._find_reference(max(3 * seconds, 0.35), allowance)
        if not self._reference:
            return RowMatch.PENDING
        original, expected, took = self._reference
        if digest.matches(expected):
            return RowMatch.EQUAL
        limit = 5 * max(took, seconds) + 1
        if self.answer.is_limited and self._agree(self._untied(original), self._untied(plan), limit):
            self.kept_other_ties.add(plan.key)
            return RowMatch.EQUAL
        if self._agree(original, plan, limit):  # the data changed between the two runs
            return RowMatch.EQUAL
        return RowMatch.OPEN if self.answer.is_open else RowMatch.DIFFERENT

    def _untied(self, plan: Plan) -> Plan:
        return replace(plan, sql=self.answer.untied(plan.sql))

    def _find_reference(self, limit: float, allowance: float) -> None:
        """The original's rows are the same under any settings, so whichever finishes first gives them."""
        self._attempts = self._attempts or self._schedule(limit)
        until = self.runner.now() + allowance
        while not self._reference and self.runner.now() < until:
            settings, limit = next(self._attempts)
            if not settings:
                self.run_native(limit)
                continue
            with suppress(Rejected):
                self._run_original(settings, limit)

    def _schedule(self, limit: float) -> Iterator[tuple[Settings, float]]:
        """Each round is longer. The native plan gets most, since its time is worth knowing too."""
        takes_detours = self.analysis.allows_settings and not self.analysis.can_raise_early
        detours = self.runner.engine.traits.detours if takes_detours else ()
        if self._known_detour:
            yield self._known_detour, limit
        while True:
            yield {}, 3 * limit
            yield from ((settings, limit) for settings in detours)
            limit *= 3

    def _run_original(self, settings: Settings, limit: float) -> Run:
        plan, digest = replace(self.original, settings=settings), self.digest()
        run = self.runner.run(plan, limit, digest.add)
        self.seconds += run.seconds
        if run.finished:
            self._reference = plan, digest, run.seconds
        return run

    def _agree(self, original: Plan, plan: Plan, limit: float) -> bool:
        ours, theirs = self.digest(), self.digest()
        try:
            with self.runner.engine.snapshot():
                finished = all(
                    self.runner.run(*each).finished for each in ((plan, limit, ours.add), (original, limit, theirs.add))
                )
        except Rejected:  # a column that cannot be sorted
            return False
        return finished and ours.matches(theirs)
