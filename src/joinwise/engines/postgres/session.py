"""A connection to PostgreSQL on which everything is read-only and under a timeout.

Settings are local to a transaction, so none can leak to another client of a connection pooler.
"""

import json
import math
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import psycopg
from psycopg import errors, pq
from psycopg.adapt import AdaptersMap
from psycopg.types.none import NoneDumper
from psycopg.types.numeric import FloatLoader
from psycopg.types.string import ByteaBinaryLoader, StrDumperUnknown, TextLoader

from joinwise.core.engine import Settings
from joinwise.core.errors import Conflicted, Disconnected, Rejected, TimedOut, Unsupported, UsageError
from joinwise.sql.text.lexer import string_literal

CATALOG_TIMEOUT = 10.0
_OLDEST_SERVER = 14
_FLOAT_OIDS = (700, 701)
_ESCAPED_QUOTE = re.compile(r"(?<!\\)(?:\\\\)*\\'")
# A server's default could be SERIALIZABLE, under which a reader can make the application's writers fail.
_BEGIN = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
# A server that vanishes without closing the connection is noticed within about ten seconds.
_DEFAULTS: dict[str, Any] = {
    "connect_timeout": os.environ.get("PGCONNECT_TIMEOUT", "10"),
    "keepalives_idle": "4",
    "keepalives_interval": "2",
    "keepalives_count": "3",
    "fallback_application_name": "joinwise",
}


class Session:
    def __init__(self, url: str) -> None:
        # Values stay text, since Python cannot hold all of them ('infinity' as a date). Floats are compared loosely.
        adapters = AdaptersMap(types=psycopg.postgres.types)
        adapters.register_dumper(str, StrDumperUnknown)
        adapters.register_dumper(type(None), NoneDumper)
        adapters.register_loader(0, TextLoader)
        adapters.register_loader(0, ByteaBinaryLoader)
        for oid in _FLOAT_OIDS:
            adapters.register_loader(oid, FloatLoader)
        options: dict[str, Any] = {**_DEFAULTS, **parse_url(url), "client_encoding": "utf8"}
        try:
            self.connection = psycopg.connect(autocommit=True, prepare_threshold=None, context=adapters, **options)
        except psycopg.Error as error:
            raise Disconnected(f"cannot connect: {' '.join(str(error).split())}") from None
        if (version := self.connection.info.server_version // 10_000) < _OLDEST_SERVER:
            self.connection.close()
            raise Disconnected(f"the server is PostgreSQL {version}, and joinwise needs {_OLDEST_SERVER} or later")
        self._in_snapshot = False

    @contextmanager
    def transaction(self, timeout: float = CATALOG_TIMEOUT, settings: Settings | None = None) -> Iterator[Any]:
        limit = {"statement_timeout": str(max(1, math.ceil(min(timeout, 2e6) * 1000)))}
        sets = (f"SET LOCAL {name} = {string_literal(value)}" for name, value in {**(settings or {}), **limit}.items())
        begin, end = ("SAVEPOINT run", "ROLLBACK TO run") if self._in_snapshot else (_BEGIN, "ROLLBACK")
        with self._translated():
            try:
                self.connection.execute("; ".join([begin, *sets]))
                with self.connection.cursor() as cursor:
                    yield cursor
            finally:
                self._end(end)

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        with self._translated():
            self.connection.execute(_BEGIN)
            self._in_snapshot = True
            try:
                yield
            finally:
                self._in_snapshot = False
                self._end("ROLLBACK")

    def json(
        self, sql: str, names: Sequence[Any] = (), timeout: float = CATALOG_TIMEOUT, settings: Settings | None = None
    ) -> Any:
        """A query's one JSON value. Each of `names` is passed as JSON too."""
        with self.transaction(timeout, settings) as cursor:
            # Streaming always uses the extended protocol, which takes one statement only.
            ((text,),) = cursor.stream(sql, [json.dumps(each) for each in names] or None)
        return json.loads(text or "null")

    def result_of(self, sql: str) -> list[tuple[str, int, int]]:
        """The name, type and modifier of each output. Preparing a query does not plan it."""
        if self.connection.info.parameter_status("standard_conforming_strings") == "off" and _ESCAPED_QUOTE.search(sql):
            # The server would end a string elsewhere than the check for writes did.
            raise Unsupported("it has a backslash before a quote, and standard_conforming_strings is off")
        with self.transaction():
            result = self.connection.pgconn.prepare(b"", sql.encode())
            if result.status == pq.ExecStatus.COMMAND_OK:
                result = self.connection.pgconn.describe_prepared(b"")
            if result.status != pq.ExecStatus.COMMAND_OK:
                raise errors.error_from_result(result)
        return [((result.fname(n) or b"").decode(), result.ftype(n), result.fmod(n)) for n in range(result.nfields)]

    def _end(self, command: str) -> None:
        # A timeout that fires just as its statement ends cancels the next one instead.
        for _ in range(3):
            if self.connection.info.transaction_status is pq.TransactionStatus.ACTIVE:
                self.connection.cancel_safe()
                while self.connection.pgconn.get_result():
                    pass
            with suppress(errors.QueryCanceled):
                if not self.connection.closed:
                    self.connection.execute(command)
                return

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except errors.QueryCanceled:
            raise TimedOut("it ran out of time") from None
        except psycopg.Error as error:
            message = error.diag.message_primary or " ".join(str(error).split())
            if isinstance(error, errors.SerializationFailure):  # a reader gets it only from recovery
                raise Conflicted(message) from None
            if self.connection.closed:
                raise Disconnected(f"the connection was lost: {message}") from None
            raise Rejected(message) from None


def parse_url(url: str) -> dict[str, Any]:
    """libpq quotes the parts of a URL that it cannot read, and one of them may be the password."""
    authority, _, path = url.partition("://")[2].partition("/")
    try:
        parameters = psycopg.conninfo.conninfo_to_dict(url)
    except psycopg.Error:
        parameters = None
    has_stray_at = authority.count("@") > 1 or (":" in authority and "@" not in authority and "@" in path.split("?")[0])
    if parameters is None or has_stray_at or not re.fullmatch("[0-9,]*", str(parameters.get("port", ""))):
        raise UsageError("the URL is malformed; percent-encode any @ / : ? or % in the password")
    return parameters
