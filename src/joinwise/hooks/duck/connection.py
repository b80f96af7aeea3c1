"""A DuckDB connection that serves pins. DuckDB's own class cannot be extended, so this one stands in front of it."""

import logging
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import takewhile
from time import perf_counter
from types import FrameType
from typing import Any, Self

import duckdb

from joinwise.hooks.call import Call, looks_like_query
from joinwise.hooks.duck.session import Session
from joinwise.hooks.hook import Hook
from joinwise.hooks.watch import FAILED, Watch

log = logging.getLogger("joinwise")

_FETCHES = ("fetch", "df", "pl", "arrow", "to_arrow", "torch", "tf")
_NOT_OURS = (
    duckdb.InterruptException,
    duckdb.TransactionException,
    duckdb.FatalException,
    duckdb.ConnectionException,
    RuntimeError,  # how DuckDB reports Ctrl-C
)
_CALL = compile("__joinwise_call()", "<joinwise>", "eval")


class Connection:
    def __init__(self, connection: duckdb.DuckDBPyConnection, hook: Hook) -> None:
        self._connection, self._hook = connection, hook
        self._session = Session(connection)
        self._fall_back: Callable[[duckdb.Error], None] | None = None  # until the first rows are fetched

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return duckdb.DuckDBPyConnection  # for libraries that test with isinstance

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._connection, name)
        if not callable(found) or name in ("abort", "complete", "interrupt", "query_progress"):
            return found
        return partial(self._fetch if name.startswith(_FETCHES) else self._delegate, found)

    def close(self) -> None:
        self._session.close()

    def cursor(self) -> "Connection":
        return Connection(self._session.cursor(), self._hook)

    duplicate = cursor

    def execute(self, query: str | duckdb.Statement, parameters: Any = None) -> Self:
        self._fall_back = None
        original = partial(_called_from, sys._getframe(1), partial(self._connection.execute, query, parameters))
        if not (isinstance(query, str) and looks_like_query(query) and ";" not in query.rstrip("; \n")):
            self._session.may_have_changed()
        if not isinstance(query, str):
            original()
            return self
        call, pins = self._match(query, parameters)
        if not (pins or self._hook.times_everything):
            original()
        elif not (call and self._serve(call, pins, original)):
            with self._hook.timing_original(query, partial(_arguments, parameters), pins):
                original()
        return self

    def _match(self, text: str, parameters: object) -> tuple[Call | None, list[Watch]]:
        try:
            if template := self._hook.template(text):
                call = Call(template, _arguments(parameters), are_bound=True)
                # An error would end the application's transaction, since DuckDB has no savepoints.
                if not self._session.in_transaction():
                    return call, self._hook.pins_for(call, self._session)
        except Exception:
            log.exception("cannot look for a pin, so the original runs")
        return None, []

    def _serve(self, call: Call, pins: list[Watch], original: Callable[[], object]) -> bool:
        for watch in takewhile(lambda each: each.is_trusted, pins):
            try:
                if not self._session.is_fresh(watch):
                    continue
                sql, names = call.renumbered(watch.pin)
                with self._session.under(watch.pin.settings) as is_possible:
                    if not is_possible:
                        continue
                    start = perf_counter()
                    self._connection.execute(sql, [call.arguments[name] for name in names])
            except Exception as error:
                self._give_up(watch, error)
                return False
            self._hook.served(watch, perf_counter() - start)
            self._fall_back = partial(self._give_up, watch, then=original)
            return True
        return False

    def _give_up(self, watch: Watch, error: Exception, then: Callable[[], object] = lambda: None) -> None:
        if isinstance(error, _NOT_OURS):
            watch.pin_took(FAILED)
            raise error
        self._hook.failed(watch, type(error).__name__)  # the message could quote the data
        then()

    def _fetch(self, method: Callable[..., Any], /, *args: object, **keywords: object) -> Any:
        """Rows are streamed, so a pin can still fail here."""
        fall_back, self._fall_back = self._fall_back, None
        try:
            return method(*args, **keywords)
        except duckdb.Error as error:
            if not fall_back:
                raise
            fall_back(error)
        return method(*args, **keywords)

    def _delegate(self, method: Callable[..., Any], /, *args: object, **keywords: object) -> Any:
        self._fall_back = None
        self._session.may_have_changed()
        result = _called_from(sys._getframe(1), partial(method, *args, **keywords))
        return self if result is self._connection else result


def _called_from(frame: FrameType, call: Callable[[], Any]) -> Any:
    """DuckDB looks for a query's data frames among its caller's variables, which have to be the application's."""
    own, shared = frame.f_locals, frame.f_globals
    return eval(_CALL, shared, {**({} if own is shared else own), "__joinwise_call": call})


def _arguments(parameters: object) -> Mapping[str, object]:
    if isinstance(parameters, Mapping):
        return parameters
    return {str(number): each for number, each in enumerate(parameters, 1)} if isinstance(parameters, Sequence) else {}
