"""Derives a pin again from its original. Nothing of the old rewrite is used."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from joinwise.core.errors import Rejected
from joinwise.core.outcome import Outcome, Verdict
from joinwise.core.pin import IN_USE, Pin, Status, Verification
from joinwise.core.statement import Statement
from joinwise.measure.ab_test import is_no_slower
from joinwise.measure.runner import Runner
from joinwise.measure.verifier import RowMatch, Verifier
from joinwise.pins.parameters import as_tuned, statement_of
from joinwise.sql.analysis import Analysis
from joinwise.store import Store
from joinwise.tuning.drawing import draw_values

# Takes the statements, the budget in seconds and the store.
Tune = Callable[[Sequence[Statement], float, Path], Sequence[Outcome]]

_TUNING_SECONDS = 15.0  # beyond what the runs of one check need
_TUNING_SHARE = 0.75  # the rest is for the free slots


class NotDerived(Exception):
    """The message says why."""


def seconds_needed(pin: Pin) -> float:
    """To check it, generously: the analysis, the rounds of an A/B test, and the rows of both plans."""
    return 1 + 20 * pin.seconds + 5 * pin.native_seconds


def verifier_for(runner: Runner, pin: Pin) -> Verifier:
    template, _sample = as_tuned(pin)
    return Verifier(runner, Analysis(runner.engine, template, pin.values), template.slots)


class Deriver:
    def __init__(self, tune: Tune) -> None:
        self._tune = tune
        self._tuned: dict[object, tuple[list[Pin], str]] = {}  # the pins of one statement share a tuning

    def derive(self, runner: Runner, old: Pin) -> Pin:
        """It keeps its name, and stays disabled or retired if it was."""
        key = old.original, old.values
        pins, reason = self._tuned[key] = self._tuned.get(key) or self._tuning(runner, old)
        if not pins:
            raise NotDerived(reason)
        # Where settings are global there are two: the fastest, and a reserve that needs none.
        alike = [pin for pin in pins if bool(pin.settings) == bool(old.settings)] or pins
        best = min(alike, key=lambda pin: (-len(pin.free), pin.seconds))
        new = replace(
            best,
            status=Status.ACTIVE if old.status in IN_USE else old.status,
            **{name: getattr(old, name) for name in ("name", "drawn", "parameters", "kept_id", "is_apart")},
            database=old.database if old.is_apart else best.database,
            checked_on=tuple(sorted({old.database, *old.checked_on} - {""})),
        )
        wanted = set(old.free) - set(new.fixed)
        return replace(new, free=tuple(sorted(wanted - _failing_slots(runner, new, wanted - set(best.free)))))

    def _tuning(self, runner: Runner, old: Pin) -> tuple[list[Pin], str]:
        """In a store of its own, so that the old rewrite is no candidate and a dry run leaves no trace."""
        runner.check()
        budget = max(0.001, min(_TUNING_SHARE * runner.remaining, _TUNING_SECONDS + seconds_needed(old)))
        with TemporaryDirectory(prefix="joinwise-") as folder:
            (outcome,) = self._tune([statement_of(old)], round(budget, 3), Path(folder))
            pins = [pin for pin in Store(folder).pins(old.dialect, old.template) if pin.status is Status.ACTIVE]
        return pins, "its rows could not be compared" if outcome.verdict is Verdict.UNVERIFIED else outcome.reason


def _failing_slots(runner: Runner, pin: Pin, slots: set[int]) -> set[int]:
    """Those for which the data has a value on which the pin loses, or is not seen to give the original's rows."""
    if not slots:
        return set()
    passed: set[int] = set()
    with runner.at_most(runner.remaining / 2):
        drawn = draw_values(runner, verifier_for(runner, pin).analysis)
        for slot in sorted(slots):
            cases = ((*pin.values[:slot], value, *pin.values[slot + 1 :]) for value in drawn.get(slot, ()))
            if all(_holds(runner, replace(pin, values=values)) for values in cases):
                passed.add(slot)
    return slots - passed


def _holds(runner: Runner, pin: Pin) -> bool:
    try:
        verifier = verifier_for(runner, pin)
        verifier.goes_straight_to_slices = pin.verified_on is Verification.SLICES
        plan, limit = verifier.sent(pin.script, pin.settings), seconds_needed(pin)
        is_equal = verifier.compare(plan, limit, pin.dependencies.constraints) is RowMatch.EQUAL
        return is_equal and is_no_slower(runner, verifier.original, plan, pin.seconds, limit)
    except Rejected:
        return False
