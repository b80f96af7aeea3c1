"""Checks a plan's rows against the original's. A rewrite is right by construction; this is the second guard."""

from collections.abc import Iterator
from contextlib import suppress
from enum import Enum, auto
from time import monotonic

from joinwise.core.engine import Settings
from joinwise.core.errors import Rejected
from joinwise.core.plan import Plan, Run
from joinwise.measure.digests import Digest
from joinwise.measure.runner import Runner
from joinwise.sql.analysis import Analysis
from joinwise.sql.answers import Answer


class Ruling(Enum):
    EQUAL = auto()
    DIFFERENT = auto()
    OPEN = auto()  # they differ, and the query allows more than one answer
    PENDING = auto()  # the original has not finished yet


class Verifier:
    def __init__(self, runner: Runner, analysis: Analysis) -> None:
        self.runner = runner
        self.analysis = analysis
        self.answer = Answer(analysis)
        self.original = Plan(analysis.source.text)
        self.native: Run | None = None  # the longest that the native plan has been seen to run
        self.seconds = 0.0  # spent on getting the original's rows
        self._reference: tuple[Plan, Digest, float] | None = None
        self._attempts: Iterator[tuple[Settings, float]] | None = None

    def digest(self) -> Digest:
        return Digest(self.answer.sort_keys, self.answer.unordered)

    def run_native(self, limit: float) -> Run:
        """Raises `Rejected` if the original does."""
        if not self.native or (not self.native.finished and limit > self.native.seconds):
            self.native = self._run_original({}, limit)
        return self.native

    def rule(self, plan: Plan, digest: Digest, seconds: float, allowance: float) -> Ruling:
        self._find_reference(max(3 * seconds, 0.35), allowance)
        if not self._reference:
            return Ruling.PENDING
        original, expected, took = self._reference
        if digest.matches(expected):
            return Ruling.EQUAL
        limit = 5 * max(took, seconds) + 1
        pairs = [(original, plan)]  # the data may have changed between the two runs
        if self.answer.is_limited:
            untied = [Plan(self.answer.untied(each.sql), each.settings) for each in (original, plan)]
            pairs.insert(0, (untied[0], untied[1]))
        if any(self._agree(*pair, limit) for pair in pairs):
            return Ruling.EQUAL
        return Ruling.OPEN if self.answer.is_open else Ruling.DIFFERENT

    def _find_reference(self, limit: float, allowance: float) -> None:
        """The original's rows are the same under any settings, so whichever finishes first gives them."""
        self._attempts = self._attempts or self._schedule(limit)
        until = monotonic() + allowance
        while not self._reference and monotonic() < until:
            settings, limit = next(self._attempts)
            if not settings:
                self.run_native(limit)
                continue
            with suppress(Rejected):
                self._run_original(settings, limit)

    def _schedule(self, limit: float) -> Iterator[tuple[Settings, float]]:
        """Each round is longer. The native plan gets most, since its time is worth knowing too."""
        detours = () if self.analysis.can_raise_early else self.runner.engine.traits.detours
        while True:
            yield {}, 3 * limit
            yield from ((settings, limit) for settings in detours)
            limit *= 3

    def _run_original(self, settings: Settings, limit: float) -> Run:
        plan, digest = Plan(self.original.sql, settings), self.digest()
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
