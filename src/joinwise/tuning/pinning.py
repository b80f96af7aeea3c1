"""Keeps one statement's pins in the store in step with what its duels show."""

from dataclasses import replace

from joinwise.core.pin import Pin, Status
from joinwise.core.plan import Run, digest
from joinwise.optimizer.candidates import Candidate
from joinwise.sql.analysis import Analysis
from joinwise.tuning.hinting import hints_for
from joinwise.tuning.tuner import Tuner


class Pinner:
    def __init__(self, tuner: Tuner, analysis: Analysis, name: str, drawn: tuple[int, ...] = ()) -> None:
        self.drawn = drawn
        self.store, self.dialect, self.analysis, self.name = tuner.store, tuner.engine.dialect, analysis, name
        self.fingerprint = tuner.engine.fingerprint(analysis.dependencies)
        self.database = digest(tuner.engine.name)
        # Where settings are global, a reserve that needs none is kept beside the fastest plan.
        self.pins: dict[bool, Pin] = {}  # by whether it is the reserve
        self._earlier = self.stored()

    def stored(self) -> list[Pin]:
        """Those that serve this statement and are not stale."""
        pins = self.store.pins(self.dialect, self.analysis.template.key)
        return [pin for pin in pins if pin.serves(self.analysis.values) and pin.fingerprint == self.fingerprint]

    def incumbents(self) -> list[Candidate]:
        pins = (pin for pin in self._earlier if pin.status in (Status.ACTIVE, Status.UNVERIFIED))
        return [Candidate("pinned before", pin.script, pin.settings, frozenset(pin.fixed)) for pin in pins]

    def pin(self, candidate: Candidate, native: Run, seconds: float, is_verified: bool, is_reserve: bool) -> Pin:
        analysis = self.analysis
        pin = Pin(
            name=self.name,
            dialect=self.dialect,
            template=analysis.template.key,
            original=analysis.template.script,
            values=analysis.values,
            fixed=tuple(sorted(candidate.fixed_slots)),
            free=(),
            drawn=self.drawn,
            script=candidate.script,
            settings=dict(candidate.settings),
            dependencies=analysis.dependencies,
            fingerprint=self.fingerprint,
            native_seconds=native.seconds,
            native_finished=native.finished,
            seconds=seconds,
            status=Status.ACTIVE if is_verified else Status.UNVERIFIED,
            hints=hints_for(candidate.reading or analysis, candidate.choices),
        )
        self.pins[is_reserve] = pin = self._as_its_owner_left_it(self._placed(pin))
        self.store.put_pins(pin)
        return pin

    def add_widened(self, pin: Pin) -> None:
        self.store.put_pins(self._placed(pin))

    def note_native(self, run: Run) -> None:
        for key, pin in self.pins.items():
            self.pins[key] = replace(pin, native_seconds=run.seconds, native_finished=run.finished)
        self.store.put_pins(*self.pins.values())

    def retire_incumbents(self, is_tie: bool) -> None:
        """Nothing beats the native plan any more. A pin for a whole template is allowed to tie on some values."""
        active = (pin for pin in self._earlier if pin.status is Status.ACTIVE and not (is_tie and pin.free))
        self.store.put_pins(*(replace(pin, status=Status.RETIRED) for pin in active))

    def _placed(self, pin: Pin) -> Pin:
        """It replaces the pin that was served here or made here, and stands apart from any other database's."""
        rivals = [each for each in self.store.pins(self.dialect, pin.template) if each.case == pin.case]
        replaced = [each for each in rivals if each.fingerprint == self.fingerprint]
        replaced += [each for each in rivals if each.database in ("", self.database)]
        if replaced and replaced[0].is_apart:
            return replace(pin, database=replaced[0].database, is_apart=True)
        return replace(pin, database=self.database, is_apart=bool(rivals) and not replaced)

    def _as_its_owner_left_it(self, pin: Pin) -> Pin:
        """Tuning again undoes neither `pins disable` nor, for the same plan, `pins approve`."""
        for earlier in self.store.pins(self.dialect, pin.template):
            is_same = (earlier.script, earlier.fingerprint) == (pin.script, pin.fingerprint)
            if earlier.case == pin.case and earlier.status is Status.DISABLED:
                return replace(pin, status=Status.DISABLED)
            if earlier.id == pin.id and is_same:
                is_approved = earlier.status is Status.ACTIVE
                return replace(
                    pin, status=Status.ACTIVE if is_approved else pin.status, hints=pin.hints or earlier.hints
                )
        return pin
