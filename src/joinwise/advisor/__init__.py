"""Answers for a statement without running it: with its pin, else the model's plan, else the statement itself."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Protocol

from joinwise.core.engine import Engine
from joinwise.core.errors import Unsupported
from joinwise.core.pin import Pin, Status
from joinwise.core.plan import Plan
from joinwise.sql.analysis import Analysis, Rewrite, vet
from joinwise.sql.text.template import Template, spelled
from joinwise.store import Store


class Source(StrEnum):
    PINNED = "pinned"
    MODEL = "model"
    NATIVE = "native"


@dataclass(frozen=True)
class Advice:
    source: Source
    reason: str
    plan: Plan | None = None  # None stands for the statement as it is
    rewrite: Rewrite | None = None  # the model's plan with its slots open, so that a hook can keep parameters


class Model(Protocol):
    def recall(self, template: Template, values: tuple[str, ...]) -> Advice | None:
        """An answer that needs no analysis, if it has one."""
        ...

    def dismissal(self, template: Template, values: tuple[str, ...]) -> str:
        """Why the statement is not worth an analysis, if it is not."""
        ...

    def __call__(self, analysis: Analysis) -> Advice: ...


def unpinned_advice(
    engine: Engine, model: Model | None, template: Template, values: tuple[str, ...], without_model: str = ""
) -> Advice:
    """Raises `Rejected` for a statement that the engine refuses."""
    try:
        if model and (recalled := model.recall(template, values)):
            return recalled
        if model and (dismissal := model.dismissal(template, values)):
            vet(engine, template.fill(values))
            return Advice(Source.NATIVE, dismissal)
        analysis = Analysis(engine, template, values)
        if not analysis.joins:
            return Advice(Source.NATIVE, "it has no join")
        return model(analysis) if model else Advice(Source.NATIVE, without_model)
    except Unsupported as error:
        return Advice(Source.NATIVE, f"skipped: {error}")


class Advisor:
    def __init__(self, engine: Engine, store: Store, model: Model | None = None) -> None:
        self.engine, self.model = engine, model
        self._pins: dict[str, list[Pin]] = {}
        # A pin for the very values comes before one for the whole template.
        for pin in sorted(store.pins(engine.dialect), key=lambda pin: (len(pin.free), pin.seconds)):
            self._pins.setdefault(pin.template, []).append(pin)

    def advise_unfilled(self, template: Template) -> Advice:
        """For placeholders with no values, only a pin that serves any value of them will do."""
        pin, reason = self._pin(template, tuple(spelled(slot, lambda name: "?") for slot in template.slots))
        if not pin or pin.status is not Status.ACTIVE:
            return Advice(Source.NATIVE, f"its parameters have no values, and {reason}")
        if (sql := template.unfilled(pin.script)) is None:
            return Advice(Source.NATIVE, "its pin moves or repeats positional parameters; number or name them")
        return Advice(Source.PINNED, reason, Plan(sql, pin.settings))

    def advise(self, template: Template, values: tuple[str, ...]) -> Advice:
        """Raises `Rejected` for a statement that the engine refuses."""
        pin, reason = self._pin(template, values)
        if pin:
            is_active = pin.status is Status.ACTIVE
            return Advice(Source.PINNED, reason, pin.plan(values)) if is_active else Advice(Source.NATIVE, reason)
        return unpinned_advice(self.engine, self.model, template, values, f"{reason}, and no model is trained")

    def _pin(self, template: Template, values: tuple[str, ...]) -> tuple[Pin | None, str]:
        """The pin that decides: an active one, or one that was disabled so that these values run natively."""
        pins = self._pins.get(template.key, [])
        reason = "its template is pinned for other values only" if pins else "it has no pin"
        for pin in (pin for pin in pins if pin.serves(values)):
            if pin.status is not Status.ACTIVE:
                reason = f"its pin is {pin.status}"
                if pin.status is Status.DISABLED:
                    return pin, reason
            elif pin.fingerprint != self.engine.fingerprint(pin.dependencies):
                reason = "its pin is stale: a table, view, function, policy, role or search path has changed"
            else:
                gain = f"{'' if pin.native_finished else 'over '}{pin.native_seconds / pin.seconds:.1f}x"
                return pin, f"pin {pin.id} was {gain} as fast when tuned"
        return None, reason
