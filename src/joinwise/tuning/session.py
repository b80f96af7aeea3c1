"""Takes one statement, with one set of values, from its first candidate to a pin."""

from collections.abc import Callable
from contextlib import suppress
from time import monotonic

from joinwise.core.errors import Rejected, TimedOut, Unsupported
from joinwise.core.outcome import Finding, Outcome, Verdict
from joinwise.core.pin import Status
from joinwise.measure.ab_test import ABResult, ab_test
from joinwise.measure.verifier import Ruling, Verifier
from joinwise.sql.analysis import Analysis
from joinwise.tuning import diagnosis, sketches
from joinwise.tuning.pinning import Pinner
from joinwise.tuning.race import Finisher, Race
from joinwise.tuning.tuner import Tuner

_RUNS_PER_TURN = 3
# Checking a new leader takes time, so one that is not this much faster waits for the end of the race.
_WORTH_REPINNING = 0.6
# A native plan that ends this soon sets the race's limit from the start.
_GLANCE_SECONDS = 0.02
_WHY_NOT_SERVED = {
    Status.UNVERIFIED: "its rows could not be compared with the original's; `joinwise pins approve` serves it",
    Status.DISABLED: "its pin is disabled; `joinwise pins approve` serves it",
}


class TuningSession:
    """The schedule calls `step` with `begin`, with `improve` while it is open, and then with each closing action."""

    def __init__(self, tuner: Tuner, analysis: Analysis, outcome: Outcome) -> None:
        if not analysis.readings:
            analysis.check_has_join()
        self.tuner, self.analysis, self.outcome = tuner, analysis, outcome
        self.verifier = Verifier(tuner.runner, analysis)
        self.race = Race(tuner, analysis, self.verifier, self._spent)
        self.pinner = Pinner(tuner, analysis, outcome.name)
        self.is_pending = False  # the leader waits for the original's rows
        self._is_closed = False
        self._judged: dict[bool, Finisher] = {}  # the last leader that was, by whether it is the reserve
        self._started = monotonic()

    @property
    def is_open(self) -> bool:
        return not self._is_closed and (self.is_pending or not self.race.is_over)

    @property
    def settling_seconds(self) -> float:
        """About how long `settle` would take."""
        leader = self.race.leader()
        return 0.02 + 12 * leader.seconds if leader and not self._is_closed else 0.0

    def step(self, action: Callable[["TuningSession", float], None], allowance: float) -> None:
        """Do one piece of work, and keep what came of it whatever ends it."""
        self._started = monotonic()
        try:
            action(self, allowance)
        except (Rejected, Unsupported, TimedOut) as error:
            self._is_closed = True
            if not self.outcome.plan:
                self.outcome.give_up(error)
        finally:
            self.outcome.tuning_seconds, self.outcome.attempts = self._spent(), self.race.attempts
            self.tuner.store.put_outcome(self.tuner.engine.name, self.race.key, self.outcome)

    def begin(self, allowance: float) -> None:
        self.outcome.reason = "the budget ran out before a plan was confirmed"
        self.verifier.run_native(_GLANCE_SECONDS)
        for incumbent in self.pinner.incumbents():
            self.race.enter(incumbent, allowance)
        self.race.advance(_RUNS_PER_TURN, 0.7 * allowance)
        if not self.race.finishers:
            self.verifier.run_native(allowance / 2)
        self._judge(allowance)
        if self._native_stands and (finding := diagnosis.time_outside_joins(self.race)):
            self.outcome.reason, self._is_closed = "join order is not the problem", True
            self.outcome.findings.append(finding)

    def improve(self, allowance: float) -> None:
        if not self.is_pending:
            self.race.advance(_RUNS_PER_TURN, allowance)
        self._judge(allowance)

    def settle(self, allowance: float) -> None:
        if not self._is_closed and not self.is_pending:
            self.race.play_off(allowance, self._judged.get(False))
            self._judge(allowance, is_final=True)
            if self.tuner.engine.traits.settings_are_global and self.pinner.pins:
                self._judge_leader(allowance, is_final=True, is_reserve=True)
        if self._native_stands:
            self.pinner.retire_incumbents(is_tie=bool(self.race.finishers))

    def explain(self, allowance: float) -> None:
        self.tuner.reader.deadline = min(monotonic() + allowance, self.tuner.runner.deadline)
        with suppress(TimedOut):
            self.outcome.native_tree = sketches.native_tree(self.race)
        self.outcome.findings += diagnosis.findings(self.race, self.outcome)

    def time_native(self, allowance: float) -> None:
        """The verdict needed only to see the native plan lose. A person also wants to know by how much."""
        if self.outcome.native and not self.outcome.native.finished:
            self.outcome.native = max(self.outcome.native, self.verifier.run_native(allowance))
            self.pinner.note_native(self.outcome.native)

    @property
    def _native_stands(self) -> bool:
        return not self.pinner.pins and bool(self.verifier.native and self.verifier.native.finished)

    def _judge(self, allowance: float, is_final: bool = False) -> None:
        self._judge_leader(allowance, is_final, is_reserve=False)
        if self._native_stands:
            self.outcome.native, self.outcome.reason = self.verifier.native, "no plan beat the native one beyond noise"

    def _judge_leader(self, allowance: float, is_final: bool, is_reserve: bool) -> None:
        while (leader := self.race.leader(is_reserve)) and self._is_promising(leader, is_final, is_reserve):
            ruling = self.verifier.rule(leader.plan, leader.rows, leader.seconds, allowance)
            self.is_pending, is_rematch = ruling is Ruling.PENDING, bool(self.pinner.pins)
            if ruling is Ruling.DIFFERENT:
                self.race.disqualify(leader)
                self.outcome.findings.append(Finding(f"The plan '{leader.candidate.label}' gave other rows."))
                continue
            # Getting the original's rows may have shown that the native plan is the faster.
            if not (self.is_pending and is_rematch) and self._is_promising(leader, is_final, is_reserve):
                result = ab_test(self.tuner.runner, self.verifier.original, leader.plan, leader.seconds, is_rematch)
                if result.is_won:
                    self._pin(leader, result, ruling is Ruling.EQUAL, is_reserve)
            if not self.is_pending:
                self._judged[is_reserve] = leader
            return

    def _is_promising(self, leader: Finisher, is_final: bool, is_reserve: bool) -> bool:
        native, judged = self.verifier.native, self._judged.get(is_reserve)
        if is_reserve and leader is self.race.leader():
            return False  # it is judged as the overall leader
        if native and native.finished and leader.seconds >= native.seconds:
            return False
        if not judged:
            return True
        return judged.plan != leader.plan and (is_final or leader.seconds < _WORTH_REPINNING * judged.seconds)

    def _pin(self, leader: Finisher, result: ABResult, is_verified: bool, is_reserve: bool) -> None:
        outcome, current = self.outcome, self.pinner.pins.get(is_reserve)
        if current and current.status is Status.ACTIVE and not is_verified:
            return
        # A fresh run that finished is best; failing that, the longest that the native plan has been seen to take.
        seen = [run for run in (result.native, outcome.native, self.verifier.native) if run]
        native = next((run for run in seen if run.finished), max(seen))
        pin = self.pinner.pin(leader.candidate, native, result.seconds, is_verified, is_reserve)
        if not is_reserve:
            outcome.native, outcome.seconds, outcome.plan = native, result.seconds, leader.plan
            outcome.verdict = Verdict.UNVERIFIED if pin.status is Status.UNVERIFIED else Verdict.PINNED
            outcome.reason = _WHY_NOT_SERVED.get(pin.status) or leader.candidate.label
            outcome.trees = sketches.chosen_trees(self.race, leader.candidate)

    def _spent(self) -> float:
        return self.outcome.tuning_seconds + monotonic() - self._started
