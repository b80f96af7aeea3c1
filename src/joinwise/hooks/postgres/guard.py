"""Runs a pin's SQL under its settings, and lets the result through only if the pin is not stale."""

from functools import lru_cache
from time import monotonic
from typing import Any
from weakref import WeakKeyDictionary

from psycopg import BaseConnection, pq
from psycopg.abc import PQGen
from psycopg.pq.abc import PGconn, PGresult

from joinwise.core.pin import Pin
from joinwise.engines.postgres.catalog import FOR_DEFINITIONS
from joinwise.hooks.postgres.catalog_version import CatalogVersion, Survey
from joinwise.hooks.postgres.pipeline import Command, Recovered, attempt, disown, reused
from joinwise.sql.text.lexer import string_literal

_RECHECK_SECONDS = 1.0


class Guard:
    """For one pin on one database. All connections share its stamp, since the stamp covers the session too."""

    def __init__(self, pin: Pin) -> None:
        self._pin = pin
        self._survey = Survey(pin.dependencies)
        self._settings = tuple(pin.settings.items())
        self._stamp: CatalogVersion | None = None
        self._is_doubted = False
        self._stale_until: WeakKeyDictionary[BaseConnection[Any], float] = WeakKeyDictionary()

    def run(self, connection: BaseConnection[Any], query: Command, prepare: bool | None) -> PQGen[PGresult | None]:
        """None if the pin is stale. Raises `Recovered` if it fails."""
        stale_until = self._stale_until.get(connection)
        if stale_until and monotonic() < stale_until:
            return None
        if (stale_until or self._is_doubted) and not (yield from self._verify(connection)):
            return None
        pgconn, stamp = connection.pgconn, self._stamp
        check = stamp.expression if stamp else "NULL"
        around = _around(check, self._settings, _in_transaction(pgconn), pgconn._encoding)
        # The query itself is never prepared, since a generic plan is not the one that was timed.
        first: list[Command] = []
        before, after = [reused(connection, command, prepare, first) for command in around]
        # The check comes last, when the query holds its locks: one that waited for a migration has to see it.
        commands = [*first, before, query, after, *(() if stamp else self._surveying(pgconn))]
        try:
            _, result, *_, checked = (yield from attempt(pgconn, commands))[len(first) :]
        except Exception as error:
            self._is_doubted = True
            disown(connection, around if isinstance(error, Recovered) and error.lost_prepared else first)
            raise
        if not stamp:
            return result if self._learn(connection, checked) else None
        # TRUNCATE or a new index changes the stamp but not the fingerprint.
        return result if _text(pgconn, checked) == stamp.value or (yield from self._verify(connection)) else None

    def _verify(self, connection: BaseConnection[Any]) -> PQGen[bool]:
        self._stale_until[connection] = monotonic() + _RECHECK_SECONDS  # in case it fails
        results = yield from attempt(connection.pgconn, self._surveying(connection.pgconn))
        return self._learn(connection, results[-1])

    def _surveying(self, pgconn: PGconn) -> tuple[Command, Command]:
        settings = tuple(FOR_DEFINITIONS.items())
        return _around(self._survey.expression, settings, _in_transaction(pgconn), pgconn._encoding)

    def _learn(self, connection: BaseConnection[Any], result: PGresult) -> bool:
        stamp = self._survey.stamp(_text(connection.pgconn, result), self._pin.fingerprint)
        self._is_doubted = not stamp
        if stamp:
            self._stamp = stamp
            self._stale_until.pop(connection, None)
        else:
            self._stale_until[connection] = monotonic() + _RECHECK_SECONDS
        return bool(stamp)


def _in_transaction(pgconn: PGconn) -> bool:
    return pgconn.transaction_status == pq.TransactionStatus.INTRANS


@lru_cache(1024)
def _around(
    check: str, settings: tuple[tuple[str, str], ...], in_transaction: bool, encoding: str
) -> tuple[Command, Command]:
    """A command that applies settings until the transaction ends, and one that gives a check and takes them back.

    Rolling back to a savepoint would take them back too, but also give up the locks that the query took.
    """
    # A function may have come to write since the pin was made. PostgreSQL itself undoes this one with the savepoint.
    first = [_set(name, string_literal(value)) for name, value in (("transaction_read_only", "on"), *settings)]
    last = [check]
    if in_transaction:
        first[:0] = [_set(f"joinwise.{name}", _get(name)) for name, _ in settings]
        last += [_set(name, _get(f"joinwise.{name}")) for name, _ in settings]
    before, after = (Command(f"SELECT {', '.join(each)}".encode(encoding)) for each in (first, last))
    return before, after


def _set(name: str, value: str) -> str:
    return f"set_config({string_literal(name)}, {value}, true)"


def _get(name: str) -> str:
    return f"current_setting({string_literal(name)})"


def _text(pgconn: PGconn, result: PGresult) -> str:
    return (result.get_value(0, 0) or b"").decode(pgconn._encoding)
