"""How pins enter a store, change their status there, and leave it."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from joinwise.core.dependencies import changed_objects
from joinwise.core.engine import Engine
from joinwise.core.errors import StoreError, UsageError
from joinwise.core.pin import IN_USE, REFUTED, Pin, Status
from joinwise.pins.privacy import missing_slots
from joinwise.store import Store
from joinwise.store.usage import note_changes, noted_changes

log = logging.getLogger("joinwise")

OUTDATED = "the version of joinwise"  # what has changed for a pin of format 1
_SHORTEST_ID = 4


def find(store: Store, names: Sequence[str]) -> list[Pin]:
    """A name is a query's, which stands for all its pins, or the start of one pin's id. With none, all of them."""
    pins = store.pins()
    if not names:
        return pins
    chosen = _ids_named(store, names, {pin.id: pin.name for pin in pins})
    return [pin for pin in pins if pin.id in chosen]


def remove(store: Store, names: Sequence[str]) -> list[Pin]:
    """Damaged pins go too, but are not among those that are given back."""
    pins, damaged = store.pins_and_damaged()
    chosen = _ids_named(store, names, {pin.id: pin.name for pin in pins} | damaged)
    store.put_pins(without=chosen)
    for each in sorted(chosen & damaged.keys()):
        log.warning("the damaged pin %s is removed", each)
    return [pin for pin in pins if pin.id in chosen]


def set_status(store: Store, pins: Iterable[Pin], status: Status) -> list[Pin]:
    changed = []
    for pin in pins:
        if status is Status.ACTIVE and pin.fingerprint == REFUTED:
            log.warning("%s (%s): not approved, because it gave other rows than the original", pin.name, pin.id)
        else:
            changed.append(replace(pin, status=status))
    store.put_pins(*changed)
    return changed


def retired(pin: Pin, is_wrong: bool) -> Pin:
    status = Status.RETIRED if pin.status in IN_USE else pin.status
    return replace(pin, status=status, fingerprint=REFUTED if is_wrong else pin.fingerprint)


def place(store: Store, pin: Pin, engine: Engine) -> Pin:
    """Store a new pin. It replaces one that was made or is served on its database, and stands apart from others."""
    rivals = [each for each in store.pins(pin.dialect, pin.template) if each.case == pin.case]
    replaced = [each for each in rivals if not changes_under(each, engine)]
    replaced += [each for each in rivals if not each.database or is_from(each, pin.database)]
    if replaced and replaced[0].is_apart:
        pin = replace(pin, database=replaced[0].database, checked_on=(pin.database,), is_apart=True)
    else:
        pin = replace(pin, is_apart=bool(rivals) and not replaced)
    # Tuning again undoes neither `pins disable` nor, for the same plan, `pins approve`.
    if any(each.status is Status.DISABLED for each in rivals):
        pin = replace(pin, status=Status.DISABLED)
    elif any(each.status is Status.ACTIVE and _is_same_plan(each, pin) for each in replaced):
        pin = replace(pin, status=Status.ACTIVE)
    store.put_pins(pin, without=[each.id for each in replaced[:1]])
    note(store, [(pin, ())])
    return pin


def supersede(store: Store, old: Pin, new: Pin) -> None:
    """Unless someone has disabled or removed the old one meanwhile."""
    stored = store.pins(old.dialect, old.template)
    if old in stored:
        # With other free slots it may take a twin's place.
        is_disabled = any(each.id == new.id and each.status is Status.DISABLED for each in stored)
        store.put_pins(replace(new, status=Status.DISABLED) if is_disabled else new, without=[old.id])


def merge(store: Store, incoming: Iterable[Pin]) -> list[Pin]:
    """Store imported pins. Importing the same rewrite again loses nothing that has been settled here."""
    stored, merged = {pin.id: pin for pin in store.pins()}, []
    for pin in incoming:
        own = stored.get(pin.id)
        if own and own.script == pin.script and own.fingerprint in (pin.fingerprint, REFUTED):
            status = pin.status if own.status in IN_USE else own.status
            values = own.values if missing_slots(pin) and own.drawn == pin.drawn else pin.values
            pin = replace(pin, status=status, fingerprint=own.fingerprint, values=values, checked_on=own.checked_on)
        merged.append(pin)
    store.put_pins(*merged)
    return merged


def is_from(pin: Pin, database: str) -> bool:
    return database == pin.database or database in pin.checked_on


def changes_under(pin: Pin, engine: Engine) -> list[str]:
    """The objects that are not as the pin needs them. It is fresh if there is none."""
    return [OUTDATED] if pin.is_outdated else changed_objects(pin.fingerprint, engine.fingerprint(pin.dependencies))


def why_stale(changed: Sequence[str]) -> str:
    return f"{', '.join(changed)} {'has' if len(changed) == 1 else 'have'} changed"


def note(store: Store, seen: Iterable[tuple[Pin, Sequence[str]]]) -> None:
    """Remember for the list of pins which objects had changed under each, if any."""
    with suppress(StoreError):  # a store that cannot be written still answers
        note_changes(store, seen)


def last_seen_stale(store: Store, pins: Sequence[Pin]) -> dict[str, list[str]]:
    """What had changed, by the id of each pin that was stale when it was last looked at."""
    stale = {pin.id: [OUTDATED] for pin in pins if pin.is_outdated}
    try:
        return noted_changes(store, pins) | stale
    except StoreError as error:  # nothing is served on the strength of these notes
        log.warning("%s; stale pins may be listed as active", error)
        return stale


def shown_status(pin: Pin, is_stale: bool) -> str:
    return "stale" if is_stale and pin.status in IN_USE else pin.status


def _is_same_plan(one: Pin, other: Pin) -> bool:
    return (one.script, one.fingerprint) == (other.script, other.fingerprint)


def _ids_named(store: Store, names: Sequence[str], queries: Mapping[str, str]) -> set[str]:
    chosen: set[str] = set()
    for name in names:
        by_id = [each for each in queries if each == name or (len(name) >= _SHORTEST_ID and each.startswith(name))]
        found = [each for each, query in queries.items() if query == name] or (by_id if len(by_id) == 1 else [])
        if not found:
            raise UsageError(
                f"several ids start with {name}" if by_id else f"the store {store.folder} has no pin {name}"
            )
        chosen.update(found)
    return chosen
