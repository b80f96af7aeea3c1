"""How often hooks have served each pin.

The counts have a file of their own, so that an application never locks the pins, nor makes others read them again.
"""

import sqlite3
from collections.abc import Mapping
from contextlib import AbstractContextManager

from joinwise.store import Store
from joinwise.store.files import transaction

_SCHEMA = "CREATE TABLE IF NOT EXISTS served (pin TEXT PRIMARY KEY, times INTEGER);"


def served_counts(store: Store) -> dict[str, int]:
    """By pin id. A pin that was never served is left out."""
    with _transaction(store) as db:
        return dict(db.execute("SELECT pin, times FROM served"))


def add_served(store: Store, counts: Mapping[str, int]) -> None:
    with _transaction(store, writing=True) as db:
        sql = "INSERT INTO served VALUES (?, ?) ON CONFLICT DO UPDATE SET times = times + excluded.times"
        db.executemany(sql, counts.items())


def _transaction(store: Store, writing: bool = False) -> AbstractContextManager[sqlite3.Connection]:
    return transaction(store.folder / "usage.sqlite", _SCHEMA, writing, store.patience)
