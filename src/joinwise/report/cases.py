"""Each tuned statement, with what has become of its pin since."""

from dataclasses import dataclass

from joinwise.core.outcome import Outcome, Verdict
from joinwise.core.pin import Pin, Status
from joinwise.pins.lifecycle import last_seen_stale, shown_status
from joinwise.report.redaction import without_constants
from joinwise.sql.text.secrets import takes_secret
from joinwise.sql.text.template import template_of
from joinwise.store import Store
from joinwise.store.usage import served_counts


@dataclass(frozen=True)
class Case:
    outcome: Outcome
    state: str  # its verdict, unless its pin has since gone stale, or been disabled, retired or removed
    served: int = 0

    @property
    def saving(self) -> float:
        """Seconds, on each run."""
        native, seconds = self.outcome.native, self.outcome.seconds
        return max(native.seconds - seconds, 0.0) if native and seconds and self.state == Verdict.PINNED else 0.0


def cases_in(store: Store, constants: bool) -> list[Case]:
    """Those that save most come first."""
    served, stored = served_counts(store), store.pins()
    stale = last_seen_stale(store, stored)
    pins: dict[str, list[Pin]] = {}
    for pin in stored:
        # The outcome of a statement whose values were drawn has its placeholders, so only the template matches.
        pins.setdefault(pin.template if pin.drawn else pin.original.fill(pin.values), []).append(pin)
    cases = []
    for outcome in (each for each in store.outcomes() if not takes_secret(each.sql)):
        own = pins.get(outcome.sql) or (pins.get(template_of(outcome.sql).key, []) if outcome.plan else [])
        shown = outcome if constants and not outcome.may_hold_drawn_values else without_constants(outcome)
        state = _state(outcome, [shown_status(pin, pin.id in stale) for pin in own])
        cases.append(Case(shown, state, sum(served.get(pin.id, 0) for pin in own)))
    return sorted(cases, key=lambda case: -case.saving)


def _state(outcome: Outcome, statuses: list[str]) -> str:
    if not outcome.plan:
        return outcome.verdict
    if Status.DISABLED in statuses:
        return Status.DISABLED
    return Verdict.PINNED if Status.ACTIVE in statuses else next(iter(statuses), "removed")
