"""What a hook has to know of a DuckDB connection, with as few statements as possible: each takes over 100 µs."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from threading import Lock
from time import monotonic

import duckdb

from joinwise.core.engine import Engine
from joinwise.core.errors import JoinwiseError
from joinwise.core.plan import Dependencies
from joinwise.hooks.hook import report_stale
from joinwise.hooks.shelf import file_version
from joinwise.hooks.watch import Watch
from joinwise.sql.lexer import string_literal

_PATHS = "SELECT path FROM duckdb_databases() WHERE NOT internal"
_PREPARE_COUNT = "PREPARE connections AS FROM duckdb_connection_count()"
_CHECKING_SHARE = 0.05  # of the time, at most, for checks that cost more than their pins save


class Session:
    """Only this process can write to an open database, and each commit shows in its file or its write-ahead log.

    What is not in a file (temporary tables, the search path, a transaction) only this connection can change.
    """

    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self._settings_lock = Lock()
        self._connection, self._identity = connection, object()
        self._aside: duckdb.DuckDBPyConnection | None = None  # a statement on the other would end its stream of rows
        self._in_transaction: bool | None = None
        self._files: list[str] | None = None
        self._fingerprints: dict[Dependencies, tuple[object, str]] = {}  # each with the files' versions
        self._own_settings: dict[str, object] = {}  # the application's values of those that pins set
        self._check_seconds = self._rested_at = 0.0

    def address(self) -> object:
        return self._identity  # each connection has names of its own

    def may_have_changed(self) -> None:
        self._in_transaction = self._files = None
        self._fingerprints.clear()
        self._own_settings.clear()

    def in_transaction(self) -> bool:
        if self._in_transaction is None:
            try:
                first, second = (self._connection.execute("SELECT txid_current()").fetchall() for _ in range(2))
                self._in_transaction = first == second
            except duckdb.TransactionException:  # it has failed
                self._in_transaction = True
        return self._in_transaction

    def is_fresh(self, watch: Watch) -> bool:
        pin, files = watch.pin, self._watched_files()
        # Nothing shows a change to a database in memory, or to a file that is read as a table.
        is_traceable = "" not in files and not any("'" in name for name in pin.dependencies.tables)
        versions = [file_version(file) for file in files] if is_traceable else object()
        checked, fingerprint = self._fingerprints.get(pin.dependencies, (None, ""))
        if checked != versions:
            if monotonic() < self._rested_at and pin.native_seconds - pin.seconds < self._check_seconds:
                return False
            fingerprint = self._fingerprint(pin.dependencies)
            self._fingerprints[pin.dependencies] = versions, fingerprint
        if fingerprint != pin.fingerprint:
            report_stale(watch)
        return fingerprint == pin.fingerprint

    @contextmanager
    def under(self, settings: Mapping[str, str]) -> Iterator[bool]:
        """Gives False, and sets nothing, if the settings would reach another connection."""
        if not settings:
            yield True
            return
        aside = self._aside = self._aside or self._connection.cursor().execute(_PREPARE_COUNT)
        with self._settings_lock:
            if aside.execute("EXECUTE connections").fetchall() != [(2,)]:
                self._own_settings.clear()  # the others may change them
                yield False
                return
            for name in settings.keys() - self._own_settings:
                self._own_settings[name] = aside.execute("SELECT current_setting(?)", [name]).fetchall()[0][0]
            try:
                aside.execute(_sets(settings))
                yield True
            finally:
                aside.execute(_sets({name: self._own_settings[name] for name in settings}))

    def open_engine(self) -> Engine:
        from joinwise.engines.duck import Duck  # brings in NumPy

        return Duck(self._connection)

    def cursor(self) -> duckdb.DuckDBPyConnection:
        with self._settings_lock:  # so that it does not start under a pin's settings
            self._own_settings.clear()
            return self._connection.cursor()

    def close(self) -> None:
        if self._aside:
            self._aside.close()
        self._connection.close()

    def _watched_files(self) -> list[str]:
        if self._files is None:
            paths = [path or "" for (path,) in self._connection.execute(_PATHS).fetchall()]
            self._files = [file for path in paths for file in (path, f"{path}.wal")]
        return self._files

    def _fingerprint(self, dependencies: Dependencies) -> str:
        engine, start = self.open_engine(), monotonic()
        try:
            return engine.fingerprint(dependencies)
        except JoinwiseError:
            return ""
        finally:
            self._check_seconds = monotonic() - start
            self._rested_at = start + self._check_seconds / _CHECKING_SHARE


def _sets(settings: Mapping[str, object]) -> str:
    return "; ".join(f"SET {name} = {string_literal(str(value))}" for name, value in settings.items())
