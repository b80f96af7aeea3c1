"""Races one statement's candidates: no plan twice, and each stopped at the best time so far."""

from bisect import insort
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import product
from math import inf
from time import monotonic

from joinwise.core.errors import Rejected, TimedOut
from joinwise.core.outcome import Attempt
from joinwise.core.plan import Plan, Run, digest
from joinwise.core.tree import tree_as_json
from joinwise.measure.digests import Digest
from joinwise.measure.verifier import Verifier
from joinwise.optimizer.candidates import Candidate, Proposer
from joinwise.sql.analysis import Analysis
from joinwise.store import Experience
from joinwise.tuning.tuner import Tuner

# A plan runs this much longer than the best before it is stopped, since one run is noisy.
_GRACE, _GRACE_SECONDS = 1.15, 0.001
# A first run pays for cold caches, so one that is close and cheap gets a second.
_COLD_GRACE = 1.3
_TWEAK_HANDICAP = 1.05
_CLOSE, _FINALISTS, _PLAY_OFF_ROUNDS = 1.3, 3, 3


@dataclass(frozen=True)
class Finisher:
    candidate: Candidate
    plan: Plan
    seconds: float
    rows: Digest


class Race:
    def __init__(self, tuner: Tuner, analysis: Analysis, verifier: Verifier, spent: Callable[[], float]) -> None:
        self.tuner, self.analysis, self.verifier, self.spent = tuner, analysis, verifier, spent
        self.engine = tuner.engine
        self.key = digest(analysis.source.text)
        self.proposer = Proposer(self.engine, analysis, tuner.coefficients, tuner.reader, tuner.planner)
        self.finishers: list[Finisher] = []  # fastest first
        self.attempts: list[Attempt] = []
        self.is_over = False
        self._candidates: Iterator[Candidate] = iter(self.proposer)
        self._stopped: list[tuple[Candidate, float]] = []  # cut short before anything had finished
        self._earlier = {each.plan: each.run for each in tuner.store.runs(self.engine.name, self.key)}
        self._signatures: set[str] = set()
        self._runs: list[Experience] = []
        self._recounts_left = 3

    def leader(self, needs_no_setting: bool = False) -> Finisher | None:
        return next((each for each in self.finishers if not (needs_no_setting and each.plan.settings)), None)

    def advance(self, runs: int, allowance: float) -> None:
        """Run up to that many more candidates. Counting may take the allowance; one run, a part of it."""
        until = monotonic() + allowance
        self.tuner.reader.deadline = min(until, self.tuner.runner.deadline - 0.25 * self.tuner.runner.remaining)
        self.proposer.deadline = self.tuner.reader.deadline
        target, is_first = len(self.attempts) + runs, True
        try:
            self._resume_counting()
            self._retry_stopped()
            while len(self.attempts) < target and (is_first or monotonic() < until):
                self.tuner.runner.check()
                if (candidate := next(self._candidates, None)) is None:
                    self.is_over = not self._stopped
                    break
                self.enter(candidate, allowance / 3)
                is_first = False
        finally:
            self._save()

    def enter(self, candidate: Candidate, patience: float) -> None:
        plan, best = candidate.plan(self.analysis.values), self._best_known(candidate)
        earlier = self._earlier.get(plan.key)
        if best is not None and earlier and earlier.seconds >= best * _GRACE:
            return
        if best is not None and self._is_hopeless(candidate):
            return
        limit = min(patience, 10 * (candidate.predicted or patience) + 0.2) if best is None else best * _GRACE
        if self._is_new(plan, limit):
            self._time(candidate, limit + _GRACE_SECONDS)

    def play_off(self, allowance: float, holder: Finisher | None) -> None:
        """Run the closest finishers again in turns, since their times were taken at different moments."""
        close = [each for each in self.finishers if each.seconds < _CLOSE * self.finishers[0].seconds][:_FINALISTS]
        close += [holder] if holder and holder in self.finishers and holder not in close else []
        rounds = min(_PLAY_OFF_ROUNDS, int(allowance / sum(each.seconds for each in close))) if len(close) > 1 else 0
        fresh = dict.fromkeys(range(len(close)), inf)
        for _, (index, each) in product(range(rounds), enumerate(close)):
            fresh[index] = min(fresh[index], self.tuner.runner.run(each.plan, 2 * each.seconds).seconds)
        if rounds:
            retimed = sorted((replace(close[index], seconds=seconds) for index, seconds in fresh.items()), key=_score)
            self.finishers = retimed + [each for each in self.finishers if each not in close]

    def disqualify(self, finisher: Finisher) -> None:
        self.finishers.remove(finisher)

    def _time(self, candidate: Candidate, limit: float) -> None:
        plan, rows = candidate.plan(self.analysis.values), self.verifier.digest()
        cold = self.engine.traits.cold_seconds
        try:
            run = self.tuner.runner.run(plan, limit * (_COLD_GRACE if limit < cold else 1), rows.add)
            is_close = not self.finishers or run.seconds < _GRACE * self.finishers[0].seconds
            if run.finished and is_close and run.seconds < cold:
                again = self.tuner.runner.run(plan, run.seconds + _GRACE_SECONDS)
                run = Run(min(run.seconds, again.seconds), True)
        except Rejected:
            self.verifier.run_native(limit)  # raises if the fault is the original's
            return
        self.attempts.append(Attempt(candidate.label, *run, self.spent()))
        trees = [
            tree_as_json(choice.tree) for choice in candidate.choices.values() if candidate.reading is self.analysis
        ]
        work = self.proposer.work(candidate) if run.finished else None
        self._runs.append(Experience(self.key, plan.key, run, trees, work))
        if run.finished:
            insort(self.finishers, Finisher(candidate, plan, run.seconds, rows), key=_score)
            self.proposer.leader = self.finishers[0].candidate
        elif self._best_known() is None:
            self._stopped.append((candidate, limit))

    def _best_known(self, rival: Candidate | None = None) -> float | None:
        """Where settings are global, plans that need none have a race of their own."""
        apart = rival is not None and self.engine.traits.settings_are_global and not rival.settings
        leader, native = self.leader(apart), self.verifier.native
        times = [each.seconds for each in (leader, native if native and native.finished else None) if each]
        return min(times, default=None)

    def _is_hopeless(self, candidate: Candidate) -> bool:
        """Where the cost model was right about the leader, it is believed about plans that it finds far worse."""
        leader = self.leader()
        if not leader or leader.candidate.predicted is None or candidate.predicted is None:
            return False
        if candidate.reading is not leader.candidate.reading:  # what one reading prices, another may hide in a filter
            return False
        return candidate.predicted > 5 * max(leader.seconds, leader.candidate.predicted)

    def _is_new(self, plan: Plan, limit: float) -> bool:
        """False too for one that the engine refuses, or that takes longer to plan than it may take to run."""
        try:
            if not self.analysis.has_same_columns(plan.sql):
                return False
            patience = min(2 * limit + 0.05, self.tuner.runner.remaining)
            signature = self.engine.explain(plan, patience).signature + repr(bool(plan.settings))
        except (Rejected, TimedOut):
            return False
        is_new = signature not in self._signatures
        self._signatures.add(signature)
        return is_new

    def _resume_counting(self) -> None:
        """Start again with counts, if there was no time for them last turn. What was read then is still cached."""
        late = [sizing for sizing in self.proposer.sizings.values() if sizing.ran_out_of_time]
        if late and self._recounts_left:
            self._recounts_left -= 1
            self._candidates = iter(self.proposer)
            for sizing in late:
                sizing.ran_out_of_time = False

    def _retry_stopped(self) -> None:
        """Give longer to a plan that was stopped before there was any time to beat."""
        if self._stopped:
            (candidate, limit), best = self._stopped.pop(0), self._best_known()
            if best is None or limit < best:
                self._time(candidate, best or 3 * limit)

    def _save(self) -> None:
        runs, self._runs = self._runs, []
        self.tuner.learn(runs)
        numbers = {block: number for number, block in enumerate(self.analysis.joins)}
        for block, sizing in self.proposer.sizings.items():
            if sizing.counter:
                sizing.counter.release()
                if block in numbers:
                    self.tuner.store.put_counts(self.engine.name, self.key, numbers[block], sizing.counter.sizes)


def _score(finisher: Finisher) -> float:
    """A tweak makes the SQL harder to read, so it has to gain more than noise does."""
    return finisher.seconds * _TWEAK_HANDICAP ** len(finisher.candidate.tweaks)
