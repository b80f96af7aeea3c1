"""A connection to DuckDB on which everything runs under a timeout, and leaves the settings as they were."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from tempfile import TemporaryDirectory
from threading import Event

import duckdb

from joinwise.core.engine import Row, Settings
from joinwise.core.errors import Disconnected, Rejected, TimedOut, Unsupported, first_line
from joinwise.engines.watchdog import watchdog
from joinwise.sql.text.lexer import string_literal

_CATALOG_TIMEOUT = 30.0
_CONFINEMENT = {"memory_limit": "900MB", "max_temp_directory_size": "10GB"}


class Session:
    def __init__(self, database: str | duckdb.DuckDBPyConnection) -> None:
        try:
            self.connection = duckdb.connect(database, read_only=True) if isinstance(database, str) else database
        except duckdb.Error as error:
            raise Disconnected(f"cannot open {database}: {first_line(error)}") from None
        self._cleanup = ExitStack()
        self._cleanup.callback(self.connection.close)
        self.catalogue: Callable[[str], list[Row]] = self.rows
        if isinstance(database, str):
            self.catalogue = cache(self.rows)  # nothing can change a file that is open for reading
            self._confine()

    def rows(self, sql: str, settings: Settings | None = None, timeout: float = _CATALOG_TIMEOUT) -> list[Row]:
        with self.guarded(timeout, settings):
            return self.connection.execute(sql).fetchall()

    @contextmanager
    def guarded(self, timeout: float = _CATALOG_TIMEOUT, settings: Settings | None = None) -> Iterator[Event]:
        """Gives an event that is set once the time is up."""
        expired = Event()
        try:
            with ExitStack() as stack:
                for name, value in (settings or {}).items():
                    self._set(name, value, until=stack)
                yield (expired := stack.enter_context(watchdog(timeout, self.connection.interrupt)))
        except duckdb.OutOfMemoryException:
            raise TimedOut("it ran out of memory") from None
        except (duckdb.Error, OverflowError) as error:  # not every value fits Python's types
            if "read-only mode" in str(error):  # a view that calls nextval cannot even be described
                raise Unsupported("it writes") from None
            raise (TimedOut("it ran out of time") if expired.is_set() else Rejected(first_line(error))) from None
        except RuntimeError as error:
            if is_ctrl_c(error):
                raise KeyboardInterrupt from error
            raise

    def close(self) -> None:
        self._cleanup.close()

    def _confine(self) -> None:
        """DuckDB runs in this process, where a bad plan would take all the machine's memory. It spills instead."""
        spill = self._cleanup.enter_context(TemporaryDirectory(prefix="joinwise-"))
        for name, value in {"temp_directory": spill, **_CONFINEMENT}.items():
            with suppress(duckdb.Error):
                self._set(name, value, until=self._cleanup)

    def _set(self, name: str, value: str, until: ExitStack) -> None:
        """The caller may have the same file open, and then shares its settings."""
        ((before,),) = self.connection.execute(f"SELECT current_setting('{name}')").fetchall()
        self.connection.execute(f"SET {name} = {string_literal(value)}")
        until.callback(self._restore, name, str(before))

    def _restore(self, name: str, value: str) -> None:
        with suppress(duckdb.NotImplementedException):  # a folder that has been spilled to cannot be changed
            # A default that is a share of the disk cannot be given back as text.
            self.connection.execute(f"RESET {name}" if "%" in value else f"SET {name} = {string_literal(value)}")


def is_ctrl_c(error: Exception) -> bool:
    return isinstance(error, RuntimeError) and str(error) == "Query interrupted"
