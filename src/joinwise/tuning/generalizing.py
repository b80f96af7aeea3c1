"""Widens a pin from the values that it was tuned with to its template, as far as it stays right and no slower."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from joinwise.core.errors import Rejected
from joinwise.core.pin import Pin, Status, Verification
from joinwise.measure.ab_test import is_no_slower
from joinwise.measure.verifier import RowMatch, Verifier
from joinwise.pins.matching import Invocation, Matcher
from joinwise.tuning.drawing import draw_values
from joinwise.tuning.entries import Values
from joinwise.tuning.pinning import Pinner

_SAMPLES_TRIED = 12


def generalize(verifier: Verifier, pinner: Pinner, samples: Sequence[Values], limit: float) -> None:
    """A slot is freed only if other values of it were tried, and the pin failed on none."""
    pins = [pin for pin in pinner.pins.values() if pin.status is Status.ACTIVE]
    is_widened = any(pin.free and pin.status is Status.ACTIVE for pin in pinner.stored())
    if is_widened or all(len(pin.fixed) == len(pin.values) for pin in pins):
        return
    drawn = draw_values(verifier.runner, verifier.analysis)
    for pin in pins:
        trial = _Trial(verifier, pin, limit)
        free = {slot for slot in range(len(pin.values)) if slot not in pin.fixed}
        # A slot that neither the data nor the workload offers other values for stays as it is.
        free = {slot for slot in free if slot in drawn or any(each[slot] != pin.values[slot] for each in samples)}
        for slot in sorted(free):
            if not trial.passes(_with(pin.values, {slot: value}) for value in drawn.get(slot, ())):
                free.remove(slot)
        wide = replace(pin, free=tuple(sorted(free)))
        extremes = [_with(pin.values, {slot: drawn[slot][end] for slot in free & drawn.keys()}) for end in (0, -1)]
        matcher, template = Matcher([wide]), verifier.analysis.template
        served = [each for each in samples if any(matcher.matches(Invocation.written(template, each)))][:_SAMPLES_TRIED]
        if free and trial.passes([*served, *extremes]) and (free := free - trial.unverified_slots):
            pinner.add_widened(replace(pin, free=tuple(sorted(free))))


def _with(values: Values, changes: dict[int, str]) -> Values:
    return tuple(changes.get(slot, value) for slot, value in enumerate(values))


class _Trial:
    """Runs a pin on other values. Each set of them is run once."""

    def __init__(self, verifier: Verifier, pin: Pin, limit: float) -> None:
        self.verifier, self.pin, self.limit = verifier, pin, limit
        self._matches: dict[Values, RowMatch | None] = {}  # None where it lost or raised

    def passes(self, cases: Iterable[Values]) -> bool:
        """Values for which the original does not end in time prove nothing about rows, either way."""
        for values in (each for each in cases if each != self.pin.values):
            if values not in self._matches:
                self._matches[values] = self._match(values)
            if self._matches[values] not in (RowMatch.EQUAL, RowMatch.PENDING):
                return False
        return True

    @property
    def unverified_slots(self) -> set[int]:
        """Those that were varied, but never with rows to compare."""
        return self._varied(RowMatch.PENDING) - self._varied(RowMatch.EQUAL)

    def _varied(self, match: RowMatch) -> set[int]:
        cases = (values for values, found in self._matches.items() if found is match)
        return {slot for values in cases for slot, own in enumerate(self.pin.values) if values[slot] != own}

    def _match(self, values: Values) -> RowMatch | None:
        verifier = self.verifier.for_values(values)
        verifier.goes_straight_to_slices = self.pin.verified_on is Verification.SLICES
        plan = verifier.sent(self.pin.script, self.pin.settings)
        try:
            if is_no_slower(verifier.runner, verifier.original, plan, self.pin.seconds, self.limit):
                limit = max(self.limit, 2 * self.verifier.reference_seconds)
                return verifier.compare(plan, limit, self.pin.dependencies.constraints)
        except Rejected:
            pass
        return None
