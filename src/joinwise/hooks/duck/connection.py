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

from joinwise.core.pin import Pin
from joinwise.engines.duck.session import is_ctrl_c
from joinwise.hooks.duck.guard import Guard
from joinwise.hooks.duck.session import Session
from joinwise.serving.call import Call, looks_like_query
from joinwise.serving.regression_monitor import FAILED, RegressionMonitor
from joinwise.serving.router import Hook

log = logging.getLogger("joinwise")

_CHANGE_NOTHING = ("fetch", "df", "to_arrow", "torch", "tf", "abort", "complete", "interrupt", "query_progress")
_NOT_OURS = (
    duckdb.InterruptException,
    duckdb.TransactionException,
    duckdb.FatalException,
    duckdb.ConnectionException,
)
_CALL = compile("__joinwise_call()", "<joinwise>", "eval")


class Connection:
    def __init__(self, connection: duckdb.DuckDBPyConnection, hook: Hook, is_exposed: bool) -> None:
        self._connection, self._hook = connection, hook
        self._session = Session(connection, is_exposed)
        self._guard = Guard(self._session)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return duckdb.DuckDBPyConnection  # for libraries that test with isinstance

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._connection, name)
        return partial(self._delegate, found) if callable(found) and not name.startswith(_CHANGE_NOTHING) else found

    def close(self) -> None:
        self._session.close()

    def cursor(self) -> "Connection":
        return Connection(self._session.cursor(), self._hook, is_exposed=False)

    duplicate = cursor

    def execute(self, query: str | duckdb.Statement, parameters: Any = None) -> Self:
        original = partial(_called_from, sys._getframe(1), partial(self._connection.execute, query, parameters))
        if not (isinstance(query, str) and looks_like_query(query) and ";" not in query.rstrip("; \n")):
            self._session.may_have_changed()
        if not isinstance(query, str):
            original()
            return self
        call, pins = self._match(query, parameters)
        if not (pins or self._hook.times_everything):
            original()
        elif not (call and self._serve(call, pins)):
            with self._hook.timing_original(query, partial(_arguments, parameters), pins):
                original()
        return self

    def _match(self, text: str, parameters: object) -> tuple[Call | None, list[RegressionMonitor]]:
        try:
            if template := self._hook.template(text):
                call = Call(template, _arguments(parameters), are_bound=True)
                # An error would end the application's transaction, since DuckDB has no savepoints.
                if not self._session.in_transaction():
                    return call, self._hook.pins_for(call, self._session)
        except Exception:
            log.exception("cannot look for a pin, so the original runs")
        return None, []

    def _serve(self, call: Call, pins: list[RegressionMonitor]) -> bool:
        for watch in takewhile(lambda each: each.is_trusted, pins):
            start = perf_counter()
            try:
                if not (self._guard.is_fresh(watch) and self._run(call, watch.pin)):
                    continue
                if not self._guard.has_stayed_fresh(watch):
                    return False
            except Exception as error:
                if isinstance(error, _NOT_OURS) or is_ctrl_c(error):
                    watch.pin_took(FAILED)
                    raise
                self._hook.failed(watch, type(error).__name__)  # the message could quote the data
                return False
            self._hook.served(watch, perf_counter() - start)
            return True
        return False

    def _run(self, call: Call, pin: Pin) -> bool:
        sql, names = call.renumbered(pin)
        with self._session.under(pin.settings) as is_possible:
            if is_possible:
                self._session.run_whole(sql, [call.arguments[name] for name in names], pin.seconds)
            return is_possible

    def _delegate(self, method: Callable[..., Any], /, *args: object, **keywords: object) -> Any:
        self._session.may_have_changed()
        result = _called_from(sys._getframe(1), partial(method, *args, **keywords))
        if result is self._connection:
            return self
        self._session.is_exposed |= result is not None
        return result


def _called_from(frame: FrameType, call: Callable[[], Any]) -> Any:
    """DuckDB looks for a query's data frames among its caller's variables, which have to be the application's."""
    own, shared = frame.f_locals, frame.f_globals
    return eval(_CALL, shared, {**({} if own is shared else own), "__joinwise_call": call})


def _arguments(parameters: object) -> Mapping[str, object]:
    if isinstance(parameters, Mapping):
        return parameters
    return {str(number): each for number, each in enumerate(parameters, 1)} if isinstance(parameters, Sequence) else {}
