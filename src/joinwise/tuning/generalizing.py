"""Widens a pin from the values that it was tuned with to its template, as far as it wins or ties."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from joinwise.core.errors import Rejected
from joinwise.core.pin import Pin, Status
from joinwise.core.plan import Plan
from joinwise.measure.runner import Runner
from joinwise.tuning.drawing import draw_values
from joinwise.tuning.entries import Values
from joinwise.tuning.session import TuningSession

_TIE, _TIE_SECONDS = 1.1, 0.0003
_SAMPLES_TRIED = 12


def generalize(contest: TuningSession, allowance: float, samples: Sequence[Values]) -> None:
    """A slot is freed only if other values of it were tried, and the pin lost on none."""
    pins = [pin for pin in contest.pinner.pins.values() if pin.status is Status.ACTIVE]
    is_widened = any(pin.free and pin.status is Status.ACTIVE for pin in contest.pinner.stored())
    if is_widened or all(len(pin.fixed) == len(pin.values) for pin in pins):
        return
    runner = contest.tuner.runner
    drawn = draw_values(runner, contest.analysis)
    for pin in pins:
        free = {slot for slot in range(len(pin.values)) if slot not in pin.fixed}
        # A slot that neither the data nor the workload offers other values for stays as it is.
        free = {slot for slot in free if slot in drawn or any(each[slot] != pin.values[slot] for each in samples)}
        for slot in sorted(free):
            varied = (_with(pin.values, {slot: value}) for value in drawn.get(slot, ()))
            if not _holds(runner, pin, varied, allowance):
                free.remove(slot)
        wide = replace(pin, free=tuple(sorted(free)))
        extremes = [_with(pin.values, {slot: drawn[slot][end] for slot in free & drawn.keys()}) for end in (0, -1)]
        served = [values for values in samples if wide.serves(values)][:_SAMPLES_TRIED]
        if free and _holds(runner, pin, [*served, *extremes], allowance):
            contest.pinner.add_widened(wide)


def _with(values: Values, changes: dict[int, str]) -> Values:
    return tuple(changes.get(slot, value) for slot, value in enumerate(values))


def _holds(runner: Runner, pin: Pin, cases: Iterable[Values], limit: float) -> bool:
    return all(_wins_or_ties(runner, pin, values, limit) for values in dict.fromkeys(cases) if values != pin.values)


def _wins_or_ties(runner: Runner, pin: Pin, values: Values, limit: float) -> bool:
    """In the better of two tries, the native plan has to miss the time that would beat the pin."""
    native, patience = Plan(pin.original.fill(values)), 4 * pin.seconds + 0.02
    try:
        for _ in range(2):
            while not (ours := runner.run(pin.plan(values), patience)).finished:
                if patience >= limit or runner.run(native, patience / _TIE).finished:
                    return False
                patience *= 4
            theirs = runner.run(native, ours.seconds + 0.002)
            if ours.seconds <= _TIE * theirs.seconds + _TIE_SECONDS:
                return True
    except Rejected:
        pass
    return False
