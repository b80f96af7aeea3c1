"""Runs a pin's SQL under its settings, and lets the result through only if the pin is not stale."""

import json
from collections.abc import Iterable
from functools import lru_cache
from time import monotonic
from typing import Any
from weakref import WeakKeyDictionary

from psycopg import BaseConnection, pq
from psycopg.abc import PQGen
from psycopg.pq.abc import PGconn, PGresult

from joinwise.core.dependencies import changed_objects
from joinwise.core.pin import Pin
from joinwise.engines.postgres.dependencies import FOR_DEFINITIONS, CatalogVersion, Survey
from joinwise.hooks.postgres.pipeline import Command, Recovered, attempt, disown, reused
from joinwise.sql.text.lexer import string_literal

_RECHECK_SECONDS = 1.0
_VERSIONS_KEPT = 256
_UNSETTLED = "the catalogue, which another transaction has been changing"


class PostgresGuard:
    """For one pin on one database. All connections share it, since a catalog version covers the session too."""

    def __init__(self, pin: Pin) -> None:
        self.changed: list[str] = []  # the objects that differed when the pin was last found stale
        self._fingerprint = pin.fingerprint
        self._survey = Survey(pin.dependencies)
        self._settings = tuple(pin.settings.items())
        self._latest: CatalogVersion | None = None
        self._must_verify = True
        # What had changed at each version. Sessions with other roles or search paths have other versions.
        self._verdicts: dict[CatalogVersion, list[str]] = {}
        self._stale_until: WeakKeyDictionary[BaseConnection[Any], float] = WeakKeyDictionary()

    def run(self, connection: BaseConnection[Any], query: Command, prepare: bool | None) -> PQGen[PGresult | None]:
        """None if the pin is stale. Raises `Recovered` if it fails."""
        stale_until = self._stale_until.get(connection)
        if stale_until and monotonic() < stale_until:
            return None
        version = (yield from self._verify(connection)) if stale_until or self._must_verify else self._latest
        if not version:
            return None
        try:
            return (yield from self._run(connection, query, prepare, version))
        except Recovered:
            # A change to the catalogue may be the cause. If it was harmless, as a rebuilt index is, the pin still runs.
            current = yield from self._verify(connection)
            if current and current.index_check == version.index_check:
                raise
        return (yield from self._run(connection, query, prepare, current)) if current else None

    def _run(
        self, connection: BaseConnection[Any], query: Command, prepare: bool | None, version: CatalogVersion
    ) -> PQGen[PGresult | None]:
        pgconn = connection.pgconn
        around = _around(version, self._settings, _in_transaction(pgconn), pgconn._encoding)
        # The query itself is never prepared, since a generic plan is not the one that was timed.
        first: list[Command] = []
        before, after = [reused(connection, command, prepare, first) for command in around]
        try:
            *_, result, checked = yield from attempt(pgconn, [*first, before, query, after])
        except Exception as error:
            self._must_verify = True  # a stale pin that timed out must not get to do so again
            disown(connection, around if isinstance(error, Recovered) and error.lost_prepared else first)
            raise
        # TRUNCATE or an unrelated column changes the version, but not the fingerprint.
        is_fresh = self._verdicts.get(version._replace(value=_text(pgconn, checked))) == []
        return result if is_fresh or (yield from self._verify(connection)) else None

    def _verify(self, connection: BaseConnection[Any]) -> PQGen[CatalogVersion | None]:
        """The catalog version, if the pin is fresh."""
        self._must_verify = True
        self._stale_until[connection] = monotonic() + _RECHECK_SECONDS
        version, changed = self._latest, None
        if version:
            version = version._replace(value=(yield from _ask(connection.pgconn, f"SELECT {version.expression}")))
            changed = self._verdicts.get(version)
        if changed is None:
            version, changed = yield from self._compare_fingerprints(connection.pgconn)
        if changed:
            self.changed = changed
            return None
        self._latest, self._must_verify = version, False
        self._stale_until.pop(connection, None)
        return version

    def _compare_fingerprints(self, pgconn: PGconn) -> PQGen[tuple[CatalogVersion | None, list[str]]]:
        answer = json.loads((yield from _ask(pgconn, self._survey.query)))
        changed = changed_objects(self._fingerprint, self._survey.fingerprint(answer))
        if not (version := self._survey.catalog_version(answer)):
            return None, changed or [_UNSETTLED]
        if len(self._verdicts) >= _VERSIONS_KEPT:
            self._verdicts.clear()
        self._verdicts[version] = changed
        self._latest = version
        return version, changed


def _ask(pgconn: PGconn, query: str) -> PQGen[str]:
    """A value from the catalogue. The query leaves no setting and no lock behind."""
    texts = (f"SELECT {', '.join(_sets(FOR_DEFINITIONS.items()))}", query)
    _, result = yield from attempt(pgconn, [Command(text.encode(pgconn._encoding)) for text in texts], undo=True)
    return _text(pgconn, result)


def _in_transaction(pgconn: PGconn) -> bool:
    return pgconn.transaction_status == pq.TransactionStatus.INTRANS


@lru_cache(1024)
def _around(
    version: CatalogVersion, settings: tuple[tuple[str, str], ...], in_transaction: bool, encoding: str
) -> tuple[Command, Command]:
    """The commands that go before and after a pin's query.

    The first checks the indexes, and applies the settings until the transaction ends. The second gives the catalog
    version, now that the query holds its locks and has seen any migration that it waited for. It also takes the
    settings back. Rolling back to a savepoint would do that too, but would give up the query's locks.
    """
    # A function may have come to write since the pin was made. PostgreSQL itself undoes this one with the savepoint.
    first = _sets([("transaction_read_only", "on"), *settings])
    last = [version.expression]
    if in_transaction:
        first[:0] = [_set(f"joinwise.{name}", _get(name)) for name, _ in settings]
        last += [_set(name, _get(f"joinwise.{name}")) for name, _ in settings]
    if version.index_check:
        first.insert(0, f"({version.index_check})")
    before, after = (Command(f"SELECT {', '.join(each)}".encode(encoding)) for each in (first, last))
    return before, after


def _sets(settings: Iterable[tuple[str, str]]) -> list[str]:
    return [_set(name, string_literal(value)) for name, value in settings]


def _set(name: str, value: str) -> str:
    return f"set_config({string_literal(name)}, {value}, true)"


def _get(name: str) -> str:
    return f"current_setting({string_literal(name)})"


def _text(pgconn: PGconn, result: PGresult) -> str:
    return (result.get_value(0, 0) or b"").decode(pgconn._encoding)
