"""`check`."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path
from time import monotonic

from joinwise.api.inputs import seconds_in
from joinwise.api.pins import REFUTED, Pins
from joinwise.core.errors import Rejected, TimedOut, Unsupported
from joinwise.core.pin import Pin, Status
from joinwise.core.plan import Run
from joinwise.engines import open_engine
from joinwise.measure.ab_test import ab_test
from joinwise.measure.runner import BudgetSpent, Runner
from joinwise.measure.verifier import Ruling, Verifier
from joinwise.sql.analysis import Analysis
from joinwise.sql.text.lexer import code
from joinwise.sql.text.safety import check_harmless
from joinwise.sql.text.template import template_of
from joinwise.store import DEFAULT_STORE


class Health(StrEnum):
    HOLDS = "holds"
    ADOPTED = "adopted"  # it was stale, but wins here with the same rows, and waits for approval
    UNCHECKED = "unchecked"
    STALE = "stale"
    SLOWER = "slower"
    DIFFERENT = "different"
    BROKEN = "broken"


_STALE = "a table, view, function, policy, role or search path differs: tune it again, or remove it"
_IN_USE = (Status.ACTIVE, Status.UNVERIFIED)
_RETIRING = frozenset({Health.SLOWER, Health.DIFFERENT, Health.BROKEN})


@dataclass(frozen=True)
class Checkup:
    pin: Pin  # as the check leaves it
    health: Health
    reason: str
    native: Run | None = None
    seconds: float | None = None

    @property
    def passed(self) -> bool:
        return self.health in (Health.HOLDS, Health.ADOPTED)


def check(
    database: str | Path,
    names: Sequence[str] = (),
    budget: str | float = "5m",
    store: str | Path = DEFAULT_STORE,
    *,
    dry_run: bool = False,
    adopt: bool = False,
    progress: Callable[[Checkup], None] = lambda checkup: None,
) -> list[Checkup]:
    """Time pins against the native plan again and compare their rows. Retire those that lose or are wrong.

    With no names, that is every active or unverified pin of the database's engine. With `adopt`, a stale pin is
    tried too, and if it passes is tied to this database as unverified.
    """
    deadline, kept = monotonic() + seconds_in(budget), Pins(store)
    checkups: list[Checkup] = []
    with closing(open_engine(database)) as engine:
        chosen = kept.find(*([names] if isinstance(names, str) else names))
        pins = [pin for pin in chosen if pin.dialect == engine.dialect and (names or pin.status in _IN_USE)]
        turns = _turns(pins)
        for position, twins in enumerate(turns):
            # One may take more than an even share. A share too short for any pin would leave them all unchecked.
            left = deadline - monotonic()
            share = min(left, max(3 * left / (len(turns) - position + 2), _seconds_needed(twins[0])))
            result = _checkup(Runner(engine, monotonic() + share), twins[0], adopt)
            for pin in twins:
                checkup = replace(result, pin=_as_checked(pin, twins[0], result.pin))
                # Someone may have disabled or removed it while it was being timed.
                if not dry_run and checkup.pin != pin and pin in kept.store.pins(pin.dialect, pin.template):
                    kept.store.put_pins(checkup.pin)
                checkups.append(checkup)
                progress(checkup)
    return checkups


def _turns(pins: Sequence[Pin]) -> list[list[Pin]]:
    """The quickest first. A pin and its twin for other values run the same plan, so they share a turn."""
    twins: dict[object, list[Pin]] = {}
    for pin in sorted(pins, key=_seconds_needed):
        twins.setdefault((pin.original, pin.values, pin.plan().key, repr(pin.fingerprint), pin.status), []).append(pin)
    return list(twins.values())


def _seconds_needed(pin: Pin) -> float:
    """Generously: the analysis, a duel's rounds, and the rows of both plans."""
    return 1 + 20 * pin.seconds + 5 * pin.native_seconds


def _as_checked(pin: Pin, before: Pin, after: Pin) -> Pin:
    """The pin with the changes that the check made to its twin."""
    return replace(pin, **{name: value for name, value in vars(after).items() if value != getattr(before, name)})


def _checkup(runner: Runner, pin: Pin, adopt: bool) -> Checkup:
    is_own = False
    try:
        runner.check()
        is_own = pin.fingerprint == runner.engine.fingerprint(pin.dependencies)
        checkup = _tried(runner, pin, not is_own) if is_own or adopt else Checkup(pin, Health.STALE, _STALE)
    except (Rejected, Unsupported) as error:
        checkup = Checkup(pin, Health.BROKEN, str(error))
    except (BudgetSpent, TimedOut):
        checkup = Checkup(pin, Health.UNCHECKED, "its share of the budget ran out")
    # A stale pin is not served here anyway, and may be another database's or another role's.
    if not is_own or checkup.health not in _RETIRING:
        return checkup
    status = Status.RETIRED if pin.status in _IN_USE else pin.status
    fingerprint = REFUTED if checkup.health is Health.DIFFERENT else pin.fingerprint
    return replace(checkup, pin=replace(pin, status=status, fingerprint=fingerprint))


def _tried(runner: Runner, pin: Pin, is_stale: bool) -> Checkup:
    engine, template = runner.engine, template_of(pin.original.fill(pin.values))
    analysis = Analysis(engine, template, template.values())
    check_harmless(code(pin.plan().sql), engine)  # it may have come from a file
    if not analysis.has_same_columns(pin.plan().sql):
        return Checkup(pin, Health.DIFFERENT, "it does not give the original's columns")
    checkup = _timed(Verifier(runner, analysis), pin, is_stale)
    if checkup.health is not Health.ADOPTED:
        return checkup
    needs = analysis.dependencies
    status = Status.DISABLED if pin.status is Status.DISABLED else Status.UNVERIFIED
    adopted = replace(checkup.pin, dependencies=needs, fingerprint=engine.fingerprint(needs), status=status)
    return replace(checkup, pin=adopted)


def _timed(verifier: Verifier, pin: Pin, is_stale: bool) -> Checkup:
    runner, plan = verifier.runner, pin.plan()
    rows, limit = verifier.digest(), 10 * pin.seconds + 1
    # The data may have grown, so the pin gets longer until it finishes or the native plan does.
    while not (run := runner.run(plan, limit, rows.add)).finished and not verifier.run_native(limit / 4).finished:
        rows, limit = verifier.digest(), 4 * limit
    if not run.finished:
        return Checkup(pin, Health.SLOWER, "it takes over four times as long as the native plan", verifier.native)
    result = ab_test(runner, verifier.original, plan, run.seconds)
    if not result.is_won:
        return Checkup(pin, Health.SLOWER, "it no longer beats the native plan beyond noise", result.native)
    ruling = verifier.rule(plan, rows, run.seconds, runner.remaining / 5)
    if ruling is Ruling.DIFFERENT:
        return Checkup(pin, Health.DIFFERENT, "its rows are not the original's")
    native = result.native if result.native.finished else max(result.native, verifier.native or result.native)
    timed = replace(pin, seconds=result.seconds, native_seconds=native.seconds, native_finished=native.finished)
    reason = "it wins, with the same rows" if ruling is Ruling.EQUAL else "it wins; its rows could not be compared"
    if is_stale:
        return Checkup(timed, Health.ADOPTED, f"{reason}; `joinwise pins approve` serves it", native, result.seconds)
    return Checkup(timed, Health.HOLDS, reason, native, result.seconds)
