"""A process's copy of a store's pins. One thread keeps it current and saves the counts, so no statement waits."""

import atexit
import json
import logging
import os
import sqlite3
from collections import Counter
from pathlib import Path
from threading import Lock, Thread
from time import sleep

from joinwise.core.errors import StoreError
from joinwise.core.pin import Pin
from joinwise.serving.index import Entry, Index
from joinwise.store import Store
from joinwise.store.usage import add_served

log = logging.getLogger("joinwise")

_DIALECTS = ("postgresql", "duckdb")
_INTERVAL_SECONDS = 1.0
_PATIENCE_SECONDS = 0.25


class PlanCache:
    def __init__(self, folder: Path) -> None:
        self.store = Store(folder, _PATIENCE_SECONDS)
        self.indexes = {dialect: Index() for dialect in _DIALECTS}
        self._parsed: dict[str, Entry | None] = {}
        self._version: object = "unread"
        self.is_locked = False
        self.is_awaited = False  # queries are being recorded for a first `tune`, so there may be no store yet
        self._served: Counter[str] = Counter()
        self._counting = Lock()
        self._complaints: set[str] = set()

    def count(self, pin: str) -> None:
        with self._counting:
            self._served[pin] += 1

    def refresh(self) -> None:
        version = file_version(self.store.path)
        if version == self._version:
            return
        records: list[str] = []
        try:
            if version:
                records = self.store.pin_records()
            elif not self.is_awaited:
                raise StoreError(f"there is no store at {self.store.folder}")
        except StoreError as error:
            self.is_locked = getattr(error.__cause__, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY
            if self.is_locked:  # what was read before still holds, and the next turn tries again
                self._complain(f"{error}; new pins have to wait")
                return
            self._complain(f"{error}; statements run as they are")
        self._version, self.is_locked = version, False
        if self._parsed.keys() != set(records):
            self._parsed = {each: self._parsed[each] if each in self._parsed else self._parse(each) for each in records}
            pins = [each for each in self._parsed.values() if each]
            self.indexes = {name: Index(each for each in pins if each.watch.pin.dialect == name) for name in _DIALECTS}

    def save_counts(self) -> None:
        with self._counting:
            served, self._served = self._served, Counter()
        try:
            if served and self.store.path.exists():
                add_served(self.store, served)
        except (StoreError, OSError) as error:
            self._complain(f"{error}; serve counts are not saved")
            with self._counting:
                self._served += served

    def forget_counts(self) -> None:
        self._served, self._counting = Counter(), Lock()

    def _parse(self, record: str) -> Entry | None:
        try:
            return Entry.of(Pin.from_json(json.loads(record)))
        except (ValueError, TypeError, LookupError, AttributeError) as error:
            self._complain(f"a pin in {self.store.folder} is damaged, and is left out: {error!r}")
            return None

    def _complain(self, message: str) -> None:
        if message not in self._complaints:
            self._complaints.add(message)
            log.warning("%s", message)


def file_version(path: str | Path) -> tuple[int, ...]:
    """Changes whenever the file is written or replaced. Empty if there is none."""
    try:
        status = os.stat(path)  # noqa: PTH116
    except OSError:
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


_shelves: dict[Path, PlanCache] = {}
_working = Lock()  # held across a fork too: a child must not inherit SQLite in the middle of a call


def plan_cache_of(folder: str | Path, is_awaited: bool = False) -> PlanCache:
    path = Path(folder).absolute()
    with _working:
        if not _shelves:
            _start_keeper()
        shelf = _shelves.get(path) or _shelves.setdefault(path, PlanCache(path))
        shelf.is_awaited |= is_awaited
        if not shelf.is_locked:
            shelf.refresh()
    return shelf


@atexit.register
def _save_counts() -> None:
    with _working:
        for shelf in _shelves.values():
            shelf.save_counts()


def _keep() -> None:
    while True:
        sleep(_INTERVAL_SECONDS)
        for shelf in list(_shelves.values()):
            with _working:
                try:
                    shelf.refresh()
                    shelf.save_counts()
                except Exception:
                    log.exception("cannot keep up with the store %s", shelf.store.folder)


def _start_keeper() -> None:
    Thread(target=_keep, name="joinwise", daemon=True).start()


def _restart_in_child() -> None:
    _working.release()
    for shelf in _shelves.values():
        shelf.forget_counts()  # the parent saves those
    if _shelves:
        _start_keeper()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_working.acquire, after_in_parent=_working.release, after_in_child=_restart_in_child)
