"""Races one statement's candidates: no plan twice, and each stopped at the best time so far."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from time import monotonic

from joinwise.core.errors import Rejected, TimedOut
from joinwise.core.outcome import Attempt
from joinwise.core.plan import Plan, Run, digest
from joinwise.core.tree import tree_as_json
from joinwise.sql.analysis import Analysis
from joinwise.store import Experience
from joinwise.tuning.candidates import Candidate, Proposer
from joinwise.tuning.digests import Digest
from joinwise.tuning.referee import Referee
from joinwise.tuning.tuner import Tuner

# A plan runs this much longer than the best before it is stopped, since one run is noisy.
_GRACE, _GRACE_SECONDS = 1.15, 0.001
# A first run pays for cold caches, so one that is close and cheap gets a second.
_RERUN_SECONDS = 0.2
_TWEAK_HANDICAP = 1.05
_CLOSE, _FINALISTS, _PLAY_OFF_ROUNDS = 1.3, 3, 3


@dataclass(frozen=True)
class Finisher:
    candidate: Candidate
    plan: Plan
    seconds: float
    rows: Digest

    @property
    def score(self) -> float:
        """A tweak makes the SQL harder to read, so it has to gain more than noise does."""
        return self.seconds * _TWEAK_HANDICAP ** len(self.candidate.tweaks)


class Race:
    def __init__(self, tuner: Tuner, analysis: Analysis, referee: Referee, spent: Callable[[], float]) -> None:
        self.tuner, self.analysis, self.referee, self.spent = tuner, analysis, referee, spent
        self.engine = tuner.engine
        self.key = digest(analysis.source.text)
        self.proposer = Proposer(self.engine, analysis, tuner.prices, tuner.reader, tuner.planner)
        self.finishers: list[Finisher] = []  # fastest first
        self.attempts: list[Attempt] = []
        self.is_over = False
        self._candidates: Iterator[Candidate] = iter(self.proposer)
        self._stopped: list[tuple[Candidate, float]] = []  # cut short before anything had finished
        self._earlier = {each.plan: each.run for each in tuner.store.runs(self.engine.name, self.key)}
        self._signatures: set[str] = set()
        self._runs: list[Experience] = []
        self._has_recounted = False

    def leader(self, needs_no_setting: bool = False) -> Finisher | None:
        return next((each for each in self.finishers if not (needs_no_setting and each.plan.settings)), None)

    def advance(self, runs: int, allowance: float) -> None:
        """Run up to that many more candidates. Counting may take the allowance; one run, a part of it."""
        until = monotonic() + allowance
        self.tuner.reader.deadline = min(until, self.tuner.stopwatch.deadline - 0.25 * self.tuner.stopwatch.remaining)
        self.proposer.deadline = self.tuner.reader.deadline
        target, is_first = len(self.attempts) + runs, True
        try:
            if self._best_known() is None and self._stopped:
                stopped, limit = self._stopped.pop(0)
                self._time(stopped, 3 * limit)
            elif not self.finishers and self._stopped:  # the native plan has finished since, and sets their limit
                for stopped, limit in self._stopped[:1]:
                    if limit < (best := self._best_known() or 0.0):
                        self._time(stopped, best)
                self._stopped.clear()
            while len(self.attempts) < target and (is_first or monotonic() < until):
                self.tuner.stopwatch.check()
                if (candidate := next(self._candidates, None) or self._recount()) is None:
                    self.is_over = bool(self.finishers) or not self._stopped or self._best_known() is not None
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
        if self._is_new(plan):
            limit = min(patience, 10 * (candidate.predicted or patience) + 0.2) if best is None else best * _GRACE
            self._time(candidate, limit + _GRACE_SECONDS)

    def play_off(self, allowance: float, holder: Finisher | None) -> None:
        """Run the closest finishers again in turns, since their times were taken at different moments."""
        close = [each for each in self.finishers if each.seconds < _CLOSE * self.finishers[0].seconds][:_FINALISTS]
        close += [holder] if holder and holder not in close else []
        rounds = min(_PLAY_OFF_ROUNDS, int(allowance / sum(each.seconds for each in close))) if len(close) > 1 else 0
        times = [
            [self.tuner.stopwatch.run(each.plan, 2 * each.seconds).seconds for each in close] for _ in range(rounds)
        ]
        if times:
            fresh = (
                replace(each, seconds=min(column)) for each, column in zip(close, zip(*times, strict=True), strict=True)
            )
            others = (each for each in self.finishers if each not in close)
            self.finishers = [*sorted(fresh, key=lambda each: each.score), *others]

    def disqualify(self, finisher: Finisher) -> None:
        self.finishers.remove(finisher)

    def _time(self, candidate: Candidate, limit: float) -> None:
        plan, rows = candidate.plan(self.analysis.values), self.referee.digest()
        is_short = limit < _RERUN_SECONDS
        try:
            run = self.tuner.stopwatch.run(plan, limit * (1.3 if is_short else 1), rows.add)
            if (
                run.finished
                and run.seconds < _RERUN_SECONDS
                and (not self.finishers or run.seconds < _GRACE * self.finishers[0].seconds)
            ):
                run = min(run, self.tuner.stopwatch.run(plan, run.seconds + _GRACE_SECONDS), key=_by_time)
        except Rejected:
            self.referee.run_native(limit)  # raises if the fault is the original's
            return
        self.attempts.append(Attempt(candidate.label, *run, self.spent()))
        trees = [tree_as_json(choice.tree) for choice in candidate.choices.values()]
        self._runs.append(
            Experience(self.key, plan.key, run, trees, self.proposer.work(candidate) if run.finished else None)
        )
        if run.finished:
            self.finishers = sorted(
                [*self.finishers, Finisher(candidate, plan, run.seconds, rows)], key=lambda each: each.score
            )
            self.proposer.leader = self.finishers[0].candidate
        elif self._best_known() is None:
            self._stopped.append((candidate, limit))

    def _best_known(self, rival: Candidate | None = None) -> float | None:
        """Where settings are global, plans that need none have a race of their own."""
        apart = rival is not None and self.engine.traits.settings_are_global and not rival.settings
        leader, native = self.leader(apart), self.referee.native
        times = [each.seconds for each in (leader, native if native and native.finished else None) if each]
        return min(times, default=None)

    def _is_hopeless(self, candidate: Candidate) -> bool:
        """Where the cost model was right about the leader, it is believed about plans that it finds far worse."""
        leader = self.leader()
        if not leader or leader.candidate.predicted is None or candidate.predicted is None:
            return False
        return candidate.predicted > 5 * max(leader.seconds, leader.candidate.predicted)

    def _is_new(self, plan: Plan) -> bool:
        try:
            if not self.analysis.has_same_columns(plan.sql):
                return False
            signature = self.engine.explain(plan).signature + repr(bool(plan.settings))
        except (Rejected, TimedOut):
            return False
        is_new = signature not in self._signatures
        self._signatures.add(signature)
        return is_new

    def _recount(self) -> Candidate | None:
        """Start again with counts, if there was no time for them at first."""
        late = [sizing for sizing in self.proposer.sizings.values() if sizing.ran_out_of_time]
        if not late or self._has_recounted:
            return None
        self._has_recounted = True
        for sizing in late:
            sizing.ran_out_of_time = False
        self._candidates = iter(self.proposer)
        return next(self._candidates, None)

    def _save(self) -> None:
        runs, self._runs = self._runs, []
        self.tuner.learn(runs)
        for number, sizing in enumerate(self.proposer.sizings.values()):
            if sizing.counter:
                sizing.counter.release()
                self.tuner.store.put_counts(self.engine.name, self.key, number, sizing.counter.sizes)


def _by_time(run: Run) -> tuple[bool, float]:
    return not run.finished, run.seconds
