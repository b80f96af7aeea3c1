"""Shares the budget between the statements of a workload."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial

from joinwise.core.errors import Rejected, TimedOut, Unsupported
from joinwise.core.outcome import Outcome, Verdict
from joinwise.core.statement import Statement
from joinwise.measure.runner import BudgetSpent
from joinwise.sql.analysis import Analysis
from joinwise.tuning.drawing import drawn_sample
from joinwise.tuning.entries import Entries, Entry
from joinwise.tuning.generalizing import generalize
from joinwise.tuning.session import TuningSession
from joinwise.tuning.tuner import Tuner

Progress = Callable[[str, Outcome], None]

_LEAST_ALLOWANCE = 1.0
# Shares of the budget: for reading statements ahead, for explaining and widening pins, and at most for settling races.
_READING_SHARE, _CLOSING_SHARE, _SETTLING_SHARE = 0.1, 0.08, 0.25
# The claim on more time of a statement with no verdict yet. One that takes a second starts with about 0.6.
_UNDECIDED_CLAIM = 2.0
_LONGEST_NATIVE_RUN = 30.0


class Schedule:
    def __init__(self, tuner: Tuner, statements: Sequence[Statement], progress: Progress) -> None:
        self.tuner, self.progress, self.runner = tuner, progress, tuner.runner
        self.entries = Entries(statements, tuner.engine.dialect)
        self._budget = self.runner.remaining
        self._opened: dict[Entry, TuningSession | None] = {}
        self._begun: dict[Entry, TuningSession] = {}

    def run(self) -> None:
        with suppress(BudgetSpent):
            self._begin_all()
            self._improve()
            self._close()

    def _begin_all(self) -> None:
        queue = self.entries.in_turn({pin.template for pin in self.tuner.store.pins(self.tuner.engine.dialect)})
        # Reading ahead names the statements that cannot be tuned, even if their turn would never come.
        for entry in queue:
            if entry.values is not None and self.runner.remaining > (1 - _READING_SHARE) * self._budget:
                self._open(entry)
        queue = [entry for entry in queue if self._opened.get(entry, True)]
        for position, entry in enumerate(queue):
            self.runner.check()
            if contest := self._open(entry):
                self._begun[entry], remaining = contest, self.runner.remaining
                # Early statements read keys that later ones find cached, so they may take more than an even share.
                # What they leave is for later turns: an original that never ends would take it all.
                even = min(remaining / (len(queue) - position), self._budget / len(queue))
                share = max(2.5 * even, _LEAST_ALLOWANCE)
                self._step(contest, "racing", TuningSession.begin, min(share, 0.6 * remaining))

    def _improve(self) -> None:
        while contests := {entry: contest for entry, contest in self._contests() if contest.is_open}:
            settling = sum(contest.settling_seconds for _, contest in self._contests())
            reserve = _CLOSING_SHARE * self._budget + min(settling, _SETTLING_SHARE * self._budget)
            entry = max(contests, key=lambda each: _claim(each, contests[each]))
            try:
                with self.runner.reserving(reserve):
                    allowance = min(max(entry.outcome.tuning_seconds, _LEAST_ALLOWANCE), self.runner.remaining)
                    self._step(contests[entry], "racing", TuningSession.improve, allowance)
            except BudgetSpent:
                return

    def _close(self) -> None:
        contests = sorted((contest for _, contest in self._contests()), key=lambda each: each.outcome.seconds or 0.0)
        for phase, action in (("confirming", TuningSession.settle), ("explaining", TuningSession.explain)):
            for position, contest in enumerate(contests):
                self._step(contest, phase, action, 0.3 * self.runner.remaining / (len(contests) - position))
        # An application's templates come first: they are the ones that will be run with other values.
        for entry, contest in sorted(self._contests(), key=lambda pair: not pair[0].template.parameters):
            samples = [each.values for each in entry.siblings if each.values is not None]
            self._step(contest, "widening", partial(generalize, samples=samples), 0.1 * self.runner.remaining)
        for position, contest in enumerate(contests):
            allowance = 0.8 * self.runner.remaining / (len(contests) - position) ** 0.5
            self._step(contest, "timing", TuningSession.time_native, min(allowance, _LONGEST_NATIVE_RUN))

    def _open(self, entry: Entry) -> TuningSession | None:
        if entry not in self._opened:
            self._opened[entry] = None
            self.progress("reading", entry.outcome)
            try:
                if entry.values is None:
                    entry.values = drawn_sample(self.runner, entry.template)
                    entry.outcome.sql = entry.template.fill(entry.values)
                analysis = Analysis(self.tuner.engine, entry.template, entry.values)
                self._opened[entry] = TuningSession(self.tuner, analysis, entry.outcome)
            except (Rejected, Unsupported, TimedOut) as error:
                entry.outcome.give_up(error)
                self.progress("done", entry.outcome)
        return self._opened[entry]

    def _contests(self) -> Iterator[tuple[Entry, TuningSession]]:
        return (
            pair for pair in self._begun.items() if pair[0].outcome.verdict not in (Verdict.REJECTED, Verdict.SKIPPED)
        )

    def _step(
        self, contest: TuningSession, phase: str, action: Callable[[TuningSession, float], None], allowance: float
    ) -> None:
        self.runner.check()
        self.progress(phase, contest.outcome)
        contest.step(action, allowance)
        self.progress("done", contest.outcome)


def _claim(entry: Entry, contest: TuningSession) -> float:
    """Time goes where the time is, with diminishing returns: the first candidates are the most promising."""
    outcome = entry.outcome
    if contest.is_pending or not outcome.native:
        return _UNDECIDED_CLAIM / outcome.tuning_seconds
    calls = max(1 + len(entry.twins), entry.stake / outcome.native.seconds)
    seconds = (outcome.seconds or outcome.native.seconds) * calls
    # The original's rows are got once, so what they cost says nothing about the next turn.
    racing_seconds = max(outcome.tuning_seconds - contest.verifier.seconds, 0.01)
    return float(seconds**0.3 / racing_seconds / (1 + len(outcome.attempts) / 3) ** 0.7)
