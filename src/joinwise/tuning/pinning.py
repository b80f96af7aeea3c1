"""Keeps one statement's pins in the store in step with what its A/B tests show."""

from dataclasses import replace

from joinwise.core.pin import IN_USE, Pin, Status, Verification
from joinwise.core.plan import Run, digest
from joinwise.optimizer.candidates import Candidate
from joinwise.pins import lifecycle
from joinwise.pins.matching import Invocation, Matcher
from joinwise.pins.parameters import parameter_names
from joinwise.sql.analysis import Analysis
from joinwise.tuning.tuner import Tuner


class Pinner:
    def __init__(self, tuner: Tuner, analysis: Analysis, name: str, drawn: tuple[int, ...] = ()) -> None:
        self.store, self.engine, self.analysis, self.name, self.drawn = tuner.store, tuner.engine, analysis, name, drawn
        # Where settings are global, a reserve that needs none is kept beside the fastest plan.
        self.pins: dict[bool, Pin] = {}  # by whether it is the reserve
        self._fingerprint = self.engine.fingerprint(analysis.widest_dependencies)
        # One that used a disabled rule is not raced, so the race says nothing about it.
        self._earlier = [pin for pin in self.stored() if not pin.uses(analysis.rewriter.disabled)]

    def stored(self) -> list[Pin]:
        """Those that serve this statement and are not stale."""
        template = self.analysis.template
        matcher = Matcher(self.store.pins(self.engine.dialect, template.key))
        pins = matcher.matches(Invocation.written(template, self.analysis.values))
        return [pin for pin in pins if not lifecycle.changes_under(pin, self.engine)]

    def incumbents(self) -> list[Candidate]:
        pins = (pin for pin in self._earlier if pin.status in IN_USE)
        return [
            Candidate("pinned before", pin.script, pin.settings, pin.dependencies, frozenset(pin.fixed), pin.rules)
            for pin in pins
        ]

    def pin(
        self, candidate: Candidate, native: Run, seconds: float, verified_on: Verification | None, is_reserve: bool
    ) -> Pin:
        analysis, engine = self.analysis, self.engine
        plan = candidate.plan.fill(analysis.values)
        dependencies = candidate.dependencies._replace(indexes=engine.indexes_used(plan))
        fingerprint = engine.fingerprint(dependencies)
        # Taken in this order, so that a migration during the race is never recorded as what the rewrite was made for.
        if engine.fingerprint(analysis.widest_dependencies) != self._fingerprint:
            fingerprint = self._fingerprint
        pin = Pin(
            name=self.name,
            dialect=engine.dialect,
            template=analysis.template.key,
            original=analysis.template.script,
            values=analysis.values,
            fixed=tuple(sorted(candidate.fixed_slots)),
            free=(),
            drawn=self.drawn,
            parameters=parameter_names(analysis.template),
            script=candidate.script,
            settings=dict(candidate.settings),
            rules=candidate.rules,
            dependencies=dependencies,
            fingerprint=fingerprint,
            native_seconds=native.seconds,
            native_finished=native.finished,
            seconds=seconds,
            status=Status.ACTIVE if verified_on else Status.UNVERIFIED,
            verified_on=verified_on,
        )
        self.pins[is_reserve] = self._placed(pin)
        return self.pins[is_reserve]

    def add_widened(self, pin: Pin) -> None:
        self._placed(pin)

    def confirm(self, is_reserve: bool) -> None:
        """A pin has given the rows of the whole original."""
        pin = self.pins[is_reserve]
        status = Status.ACTIVE if pin.status is Status.UNVERIFIED else pin.status
        self.pins[is_reserve] = replace(pin, status=status, verified_on=Verification.WHOLE)
        lifecycle.supersede(self.store, pin, self.pins[is_reserve])

    def withdraw(self, is_reserve: bool, is_wrong: bool) -> None:
        """A pin's rows on the whole data were not the original's, so neither it nor a wider twin is served."""

        def withdrawn(pin: Pin) -> Pin:
            pin = replace(
                pin, status=Status.UNVERIFIED if pin.status is Status.ACTIVE else pin.status, verified_on=None
            )
            return lifecycle.retired(pin, is_wrong) if is_wrong else pin

        own = self.pins.pop(is_reserve)
        stored = self.store.pins(own.dialect, own.template)
        twins = (pin for pin in stored if pin.plan() == own.plan() and pin.database == own.database)
        self.store.put_pins(*map(withdrawn, twins))
        if not is_wrong:
            self.pins[is_reserve] = withdrawn(own)

    def note_native(self, run: Run) -> None:
        for key, pin in self.pins.items():
            self.pins[key] = replace(pin, native_seconds=run.seconds, native_finished=run.finished)
        self.store.put_pins(*self.pins.values())

    def retire_incumbents(self, is_tie: bool) -> None:
        """Nothing beats the native plan any more. A pin for a whole template is allowed to tie on some values."""
        active = (pin for pin in self._earlier if pin.status is Status.ACTIVE and not (is_tie and pin.free))
        lifecycle.set_status(self.store, active, Status.RETIRED)

    def _placed(self, pin: Pin) -> Pin:
        return lifecycle.place(self.store, replace(pin, database=digest(self.engine.name), is_apart=False), self.engine)
