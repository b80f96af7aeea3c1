"""Takes one statement, with one set of values, from its first candidate to a pin."""

from collections.abc import Callable
from dataclasses import replace
from time import monotonic

from joinwise.core.errors import Rejected, TimedOut, Unsupported
from joinwise.core.outcome import Finding, Outcome, Verdict
from joinwise.core.pin import Pin, Status
from joinwise.sql.analysis import Analysis
from joinwise.tuning import diagnosis
from joinwise.tuning.candidates import Candidate
from joinwise.tuning.duel import Duel, duel
from joinwise.tuning.hinting import hints_for
from joinwise.tuning.race import Finisher, Race
from joinwise.tuning.referee import Referee, Ruling
from joinwise.tuning.tuner import Tuner

_FIRST_RUNS, _LATER_RUNS = 3, 3
# Checking a new leader takes time, so one that is not this much faster waits for the end of the race.
_WORTH_REPINNING = 0.6
_GLANCE_SECONDS = 0.02


class Contest:
    def __init__(self, tuner: Tuner, analysis: Analysis, outcome: Outcome) -> None:
        if not analysis.joins:
            raise Unsupported(analysis.left_alone[0] if analysis.left_alone else "it has no join")
        self.tuner, self.analysis, self.outcome = tuner, analysis, outcome
        self.engine, self.store = tuner.engine, tuner.store
        self.referee = Referee(tuner.stopwatch, analysis)
        self.race = Race(tuner, analysis, self.referee, self._spent)
        self.fingerprint = self.engine.fingerprint(analysis.dependencies)
        self.pins: dict[bool, Pin] = {}  # by whether it is the one that needs no setting
        self.winner: Finisher | None = None
        self.is_pending = False  # the leader waits for the original's rows
        self.is_closed = False
        self._judged: dict[bool, Finisher] = {}  # the last leader that was judged, by the same key
        self._started = monotonic()
        self._earlier = [
            pin for pin in self.store.pins(self.engine.dialect, analysis.template.key) if pin.serves(analysis.values)
        ]

    @property
    def is_open(self) -> bool:
        return not self.is_closed and (self.is_pending or not self.race.is_over)

    def step(self, action: Callable[["Contest", float], None], allowance: float) -> None:
        """Do one piece of work, and keep what came of it whatever ends it."""
        self._started = monotonic()
        try:
            action(self, allowance)
        except (Rejected, Unsupported, TimedOut) as error:
            self.is_closed = True
            if not self.outcome.plan:
                self.outcome.verdict = Verdict.REJECTED if isinstance(error, Rejected) else Verdict.SKIPPED
                self.outcome.reason = str(error)
        finally:
            self.outcome.tuning_seconds, self.outcome.attempts = self._spent(), self.race.attempts
            self.store.put_outcome(self.engine.name, self.race.key, self.outcome)

    def begin(self, allowance: float) -> None:
        self.outcome.reason = "the budget ran out before a plan was confirmed"
        self.referee.run_native(_GLANCE_SECONDS)
        for pin in self._earlier:
            if pin.fingerprint == self.fingerprint and pin.status in (Status.ACTIVE, Status.UNVERIFIED):
                self.race.enter(Candidate("pinned before", pin.script, pin.settings, frozenset(pin.fixed)), allowance)
        self.race.advance(_FIRST_RUNS, allowance * 0.7)
        if not self.race.finishers:
            self.referee.run_native(allowance / 2)
        self._judge(allowance)
        if not self.pins and self.referee.native and self.referee.native.finished:
            self._look_elsewhere(self.referee.native.seconds)

    def improve(self, allowance: float) -> None:
        if not self.is_pending:
            self.race.advance(_LATER_RUNS, allowance)
        self._judge(allowance)

    @property
    def settling_seconds(self) -> float:
        """About how long `settle` would take."""
        leader = self.race.leader()
        return 0.02 + 12 * leader.seconds if leader and not self.is_closed else 0.0

    def settle(self, allowance: float) -> None:
        if not self.is_closed and not self.is_pending:
            self.race.play_off(allowance, self.winner)
            self._judge(allowance, is_final=True)

    def explain(self, allowance: float) -> None:
        self.tuner.reader.deadline = min(monotonic() + allowance, self.tuner.stopwatch.deadline)
        self.outcome.native_tree = diagnosis.native_tree(self.race)
        self.outcome.findings += diagnosis.findings(self.race, self.outcome)
        self.outcome.findings += [Finding(f"A part is left as written: {why}.") for why in self.analysis.left_alone[:3]]

    def time_native(self, allowance: float) -> None:
        """The verdict needed only to see the native plan lose. A person also wants to know by how much."""
        if self.outcome.native and not self.outcome.native.finished:
            self.outcome.native = max(self.outcome.native, self.referee.run_native(allowance))
            run = self.outcome.native
            self.pins = {
                k: replace(pin, native_seconds=run.seconds, native_finished=run.finished)
                for k, pin in self.pins.items()
            }
            self.store.put_pins(*self.pins.values())

    def _judge(self, allowance: float, is_final: bool = False) -> None:
        self._judge_leader(False, allowance, is_final)
        # A reserve for a leader that did not win would be served while the outcome says that nothing was pinned.
        if self.engine.traits.settings_are_global and is_final and self.pins:
            self._judge_leader(True, allowance, is_final)
        native = self.referee.native
        if not self.pins and native and native.finished:
            self.outcome.native, self.outcome.reason = native, "no plan beat the native one beyond noise"

    def _judge_leader(self, is_reserve: bool, allowance: float, is_final: bool) -> None:
        while (leader := self.race.leader(is_reserve)) and self._is_promising(leader, is_reserve, is_final):
            ruling = self.referee.rule(leader.plan, leader.rows, leader.seconds, allowance)
            self.is_pending = ruling is Ruling.PENDING
            if ruling is Ruling.DIFFERENT:
                self.race.disqualify(leader)
                self.outcome.findings.append(Finding(f"The plan '{leader.candidate.label}' gave other rows."))
                continue
            is_rematch = bool(self.pins)
            if not (self.is_pending and is_rematch) and self._is_promising(leader, is_reserve, is_final):
                result = duel(self.tuner.stopwatch, self.referee.original, leader.plan, leader.seconds, is_rematch)
                self._record(leader, ruling, result, is_reserve)
            if not self.is_pending:
                self._judged[is_reserve] = leader
            return

    def _is_promising(self, leader: Finisher, is_reserve: bool, is_final: bool) -> bool:
        native, judged = self.referee.native, self._judged.get(is_reserve)
        if is_reserve and leader is self.race.leader():
            return False  # it is judged as the overall leader
        if native and native.finished and leader.seconds >= native.seconds:
            return False
        return not judged or (
            judged.plan != leader.plan and (is_final or leader.seconds < _WORTH_REPINNING * judged.seconds)
        )

    def _record(self, leader: Finisher, ruling: Ruling, result: Duel, is_reserve: bool) -> None:
        current = self.pins.get(is_reserve)
        if not result.is_won:
            # An earlier pin that has stopped winning must not go on being served.
            stale = [
                pin for pin in self._earlier if pin.script == leader.candidate.script and pin.status is Status.ACTIVE
            ]
            self.store.put_pins(*(replace(pin, status=Status.RETIRED) for pin in stale))
            return
        if current and current.status is Status.ACTIVE and ruling is not Ruling.EQUAL:
            return
        seen = filter(None, (result.native, self.referee.native, self.outcome.native))
        native = next((run for run in (result.native, self.outcome.native) if run and run.finished), None) or max(seen)
        analysis, candidate = self.analysis, leader.candidate
        pin = Pin(
            name=self.outcome.name,
            dialect=self.engine.dialect,
            template=analysis.template.key,
            original=analysis.template.script,
            values=analysis.values,
            fixed=tuple(sorted(candidate.fixed_slots)),
            free=(),
            script=candidate.script,
            settings=dict(candidate.settings),
            dependencies=analysis.dependencies,
            fingerprint=self.fingerprint,
            native_seconds=native.seconds,
            native_finished=native.finished,
            seconds=result.seconds,
            status=Status.ACTIVE if ruling is Ruling.EQUAL else Status.UNVERIFIED,
            hints=hints_for(analysis, candidate.choices),
        )
        self.pins[is_reserve] = pin = self._respecting_owner(pin)
        self.store.put_pins(pin)
        if not is_reserve:
            self.winner, outcome = leader, self.outcome
            outcome.native, outcome.seconds, outcome.plan = native, result.seconds, leader.plan
            outcome.verdict = Verdict.UNVERIFIED if pin.status is Status.UNVERIFIED else Verdict.PINNED
            outcome.reason = _REASONS.get(pin.status) or candidate.label
            outcome.trees = diagnosis.chosen_trees(self.race, candidate)

    def _respecting_owner(self, pin: Pin) -> Pin:
        """Tuning again undoes neither `pins disable` nor, for the same plan, `pins approve`."""
        for earlier in self._earlier:
            is_same = (earlier.script, earlier.fingerprint) == (pin.script, pin.fingerprint)
            if earlier.id == pin.id and (
                earlier.status is Status.DISABLED or (is_same and earlier.status is Status.ACTIVE)
            ):
                return replace(pin, status=earlier.status)
        return pin

    def _look_elsewhere(self, native_seconds: float) -> None:
        if finding := diagnosis.time_outside_joins(
            self.race, min(3 * native_seconds + 0.1, self.tuner.stopwatch.remaining)
        ):
            self.outcome.reason, self.is_closed = "join order is not the problem", True
            self.outcome.findings.append(finding)

    def _spent(self) -> float:
        return self.outcome.tuning_seconds + monotonic() - self._started


_REASONS = {
    Status.UNVERIFIED: "its rows could not be compared with the original's; `joinwise pins approve` serves it",
    Status.DISABLED: "its pin is disabled; `joinwise pins approve` serves it",
}
