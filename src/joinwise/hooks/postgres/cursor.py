"""A psycopg cursor that serves pins.

It steps in below `execute`, where the blocking and the asyncio cursor share their code, and hands psycopg the pin's
result as the statement's own. So everything that the application sees of the cursor is psycopg's doing.
"""

import logging
from collections.abc import Callable
from functools import cache, partial
from itertools import takewhile
from time import perf_counter
from typing import Any, ClassVar, NamedTuple, TypeVar, cast

from psycopg import AsyncConnection, BaseConnection, Connection, Error, capabilities, pq
from psycopg._cursor_base import BaseCursor
from psycopg._queries import PostgresClientQuery, PostgresQuery
from psycopg.abc import Params, PQGen, Query
from psycopg.conninfo import make_conninfo

from joinwise.core.engine import Engine
from joinwise.hooks.postgres.guard import Guard
from joinwise.hooks.postgres.pipeline import Recovered
from joinwise.hooks.postgres.sent import Sent, sent_as
from joinwise.serving.call import Call
from joinwise.serving.regression_monitor import FAILED, RegressionMonitor
from joinwise.serving.router import Hook, report_stale

log = logging.getLogger("joinwise")

_Cursor = TypeVar("_Cursor")
_Match = tuple[Sent, Call, list[RegressionMonitor]]
_HAS_PIPELINES = capabilities.has_pipeline()
_READY = (pq.TransactionStatus.IDLE, pq.TransactionStatus.INTRANS)


class Serving(BaseCursor[Any, Any]):
    __slots__ = ()
    hook: ClassVar[Hook]
    plain: ClassVar[type]  # the class without the hook

    def _convert_query(self, query: Query, params: Params | None = None) -> PostgresQuery:
        self._given = params
        return super()._convert_query(query, params)

    def _maybe_prepare_gen(
        self, pgq: PostgresQuery, *, prepare: bool | None = None, binary: bool | None = None
    ) -> PQGen[None]:
        original = super()._maybe_prepare_gen(pgq, prepare=prepare, binary=binary)
        if self._conn._pipeline or self._execmany_returning is not None:
            return original  # results come too late to fall back
        try:
            sent = sent_as(pgq, self._given, self._pgconn._encoding)
            match = self._match(sent)
        except Exception:
            log.exception("cannot look for a pin, so the original runs")
            return original
        return (
            self._run(pgq, sent, match, original, prepare, binary) if match or self.hook.times_everything else original
        )

    def _match(self, sent: Sent) -> _Match | None:
        if not (template := self.hook.template(sent.text)):
            return None
        call = Call(template, sent.arguments(), sent.are_bound)
        if pins := self.hook.pins_for(call, _Database(self._conn)):
            return sent, call, pins
        logged = sent.as_logged(self._pgconn._encoding)
        return self._match(logged) if logged else None

    def _run(
        self,
        pgq: PostgresQuery,
        sent: Sent,
        match: _Match | None,
        original: PQGen[None],
        prepare: bool | None,
        binary: bool | None,
    ) -> PQGen[None]:
        self._query = pgq
        result_format = self.format if binary is None else pq.Format(binary)
        prepare = False if isinstance(pgq, PostgresClientQuery) else prepare  # a pooler may rely on that
        if match and self._can_serve(pgq, result_format) and (yield from self._serve(*match, prepare, result_format)):
            return
        with self.hook.timing_original(sent.text, sent.arguments, match[2] if match else ()):
            yield from original

    def _can_serve(self, pgq: PostgresQuery, result_format: pq.Format) -> bool:
        is_refused = result_format == pq.Format.BINARY and isinstance(pgq, PostgresClientQuery)  # by psycopg
        reads_strings_as_we_do = self._pgconn.parameter_status(b"standard_conforming_strings") == b"on"
        is_ready = _HAS_PIPELINES and self._pgconn.transaction_status in _READY
        return is_ready and reads_strings_as_we_do and not is_refused

    def _serve(
        self, sent: Sent, call: Call, pins: list[RegressionMonitor], prepare: bool | None, result_format: pq.Format
    ) -> PQGen[bool]:
        address = _Database(self._conn).address()
        for watch in takewhile(lambda each: each.is_trusted, pins):
            start = perf_counter()
            try:
                guard = watch.guards.get(address) or watch.guards.setdefault(address, Guard(watch.pin))
                command = sent.command(call, watch.pin, self._pgconn._encoding, result_format)
                result = yield from guard.run(self._conn, command, prepare)
            except Error:  # one that the application has to hear of
                watch.pin_took(FAILED)
                raise
            except Exception as error:
                if self._conn.closed:
                    raise
                self.hook.failed(watch, str(error) if isinstance(error, Recovered) else type(error).__name__)
                return False
            if result:
                self.hook.served(watch, perf_counter() - start)
                self._set_results([result])
                return True
            report_stale(watch)
        return False


class _Database(NamedTuple):
    connection: BaseConnection[Any]

    def address(self) -> object:
        pgconn = self.connection.pgconn
        return pgconn.host, pgconn.port, pgconn.db, pgconn.user

    def open_engine(self) -> Engine:
        from joinwise.engines.postgres import Postgres

        return Postgres(make_conninfo(self.connection.info.dsn, password=self.connection.info.password))


def serving(base: type[_Cursor], hook: Hook) -> type[_Cursor]:
    """A subclass of a cursor class, for a connection's `cursor_factory`."""
    plain = _without_hook(base)
    bases = (plain,) if issubclass(plain, Serving) else (Serving, plain)  # the application may extend one of ours
    return cast(type[_Cursor], type(plain.__name__, bases, {"hook": hook, "plain": plain}))


def _without_hook(base: type) -> type:
    return cast(type, vars(base).get("plain", base))


class Attacher:
    """Hooks connections, keeping whatever cursor class each has. Doing so twice changes nothing."""

    def __init__(self, hook: Hook) -> None:
        self._serving: Callable[[type], Any] = cache(partial(serving, hook=hook))

    def __call__(self, connection: Connection[Any] | AsyncConnection[Any]) -> None:
        connection.cursor_factory = self._serving(_without_hook(connection.cursor_factory))
