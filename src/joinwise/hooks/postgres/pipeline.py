"""Several statements in one round trip.

Like psycopg's own internals these are generators, which a blocking and an asyncio connection both know how to drive.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, cast

from psycopg import BaseConnection, errors, generators, pq
from psycopg._preparing import Prepare
from psycopg.abc import Buffer, PQGen
from psycopg.pq.abc import PGconn, PGresult

_SYNC, _ERROR = pq.ExecStatus.PIPELINE_SYNC, pq.ExecStatus.FATAL_ERROR
# Cancelled or timed out, a serialization failure or deadlock, a lost connection: the application has to hear of these.
_NOT_OURS = ("57", "55P03", "40", "08", "25P03", "25P04")


class Command(NamedTuple):
    query: bytes
    values: Sequence[Buffer | None] | None = None
    types: Sequence[int] | None = None
    formats: Sequence[int] | None = None
    result_format: int = pq.Format.TEXT
    name: bytes = b""  # of a prepared statement
    only_prepares: bool = False

    def send(self, pgconn: PGconn) -> None:
        if self.only_prepares:
            pgconn.send_prepare(self.name, self.query)
        elif self.name:
            pgconn.send_query_prepared(self.name, None)
        else:
            pgconn.send_query_params(self.query, self.values, self.types, self.formats, self.result_format)


class Recovered(Exception):
    """A command failed, and the connection and its transaction are as they were before."""

    def __init__(self, error: errors.Error) -> None:
        super().__init__(f"{type(error).__name__} ({error.sqlstate})")  # the message could quote the data
        self.lost_prepared = isinstance(error, errors.InvalidSqlStatementName)


_SAVE, _RELEASE = Command(b"SAVEPOINT joinwise"), Command(b"RELEASE joinwise")
_ROLL_BACK = Command(b"ROLLBACK TO joinwise")


def attempt(pgconn: PGconn, commands: Sequence[Command], *, undo: bool = False) -> PQGen[list[PGresult]]:
    """Run all the commands or none. Outside a transaction, a pipeline is one of its own.

    With `undo`, the local settings that they make and the locks that they take end with them.
    """
    in_transaction = pgconn.transaction_status == pq.TransactionStatus.INTRANS
    try:
        if in_transaction:
            ending = [_ROLL_BACK, _RELEASE] if undo else [_RELEASE]
            return (yield from _exchange(pgconn, [_SAVE, *commands, *ending]))[1 : -len(ending)]
        return (yield from _exchange(pgconn, commands))
    except errors.Error as error:
        if not error.sqlstate or error.sqlstate.startswith(_NOT_OURS) or pgconn.status != pq.ConnStatus.OK:
            raise
        recovered = Recovered(error)
    if in_transaction:
        yield from _exchange(pgconn, [_ROLL_BACK, _RELEASE])
    raise recovered


def reused(connection: BaseConnection[Any], command: Command, prepare: bool | None, first: list[Command]) -> Command:
    """The command, prepared if psycopg would by now have prepared one of the application's that ran as often.

    Adds to `first` what has to be sent before it. psycopg keeps the books, since it also drops prepared statements.
    """
    statement: Any = command
    decision, name = connection._prepared.get(statement, prepare)
    if prepare is not False:
        connection._prepared.maybe_add_to_cache(statement, decision, name)
    if decision is Prepare.SHOULD:
        first.append(Command(command.query, name=name, only_prepares=True))
    return Command(command.query, name=name) if name else command


def disown(connection: BaseConnection[Any], commands: Sequence[Command]) -> None:
    """After a failure, which may have come before these were prepared, or because a reset has dropped them."""
    for command in commands:
        connection._prepared._names.pop(connection._prepared.key(cast(Any, command)), None)


def _exchange(pgconn: PGconn, commands: Sequence[Command]) -> PQGen[list[PGresult]]:
    results: list[PGresult] = []
    pgconn.enter_pipeline_mode()
    try:
        for command in commands:
            command.send(pgconn)
        pgconn.pipeline_sync()
        yield from generators.send(pgconn)
        while not results or results[-1].status != _SYNC:
            # After a `stream()`, libpq hands over the first command's rows one by one. No caller reads those.
            results += (yield from generators.fetch_many(pgconn))[-1:]
            if pgconn.status != pq.ConnStatus.OK:
                raise errors.OperationalError("the connection is lost")
        pgconn.exit_pipeline_mode()
    except BaseException as error:
        # With results still to come, nothing can say what the connection's settings are.
        encoding = pgconn._encoding
        pgconn.finish()
        if isinstance(error, errors.Error):
            _raise_any_error(results, encoding)  # the server's last words
        raise
    _raise_any_error(results, pgconn._encoding)
    return results[:-1]


def _raise_any_error(results: list[PGresult], encoding: str) -> None:
    for result in results:
        if result.status == _ERROR:
            raise errors.error_from_result(result, encoding)
