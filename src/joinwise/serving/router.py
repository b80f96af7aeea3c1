"""What the hooks of all drivers share: which pins to try for a statement, and what to make of how it went."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from time import perf_counter

from joinwise.serving.call import Call, Database, looks_like_query
from joinwise.serving.options import Options
from joinwise.serving.plan_cache import plan_cache_of
from joinwise.serving.recorder import Recorder
from joinwise.serving.regression_monitor import FAILED, RegressionMonitor
from joinwise.sql.text.template import Template

log = logging.getLogger("joinwise")


class Hook:
    def __init__(self, dialect: str, options: Options) -> None:
        self.dialect, self.options = dialect, options
        self.times_everything = bool(options.record or options.model)
        self._shelf = plan_cache_of(options.store, is_awaited=bool(options.record))
        self._recorder = Recorder(options.record) if options.record else None
        self._modeller = None
        if options.model:
            from joinwise.serving.model_plans import modeller_of  # brings in the parser and NumPy

            self._modeller = modeller_of(self._shelf.store.folder, dialect)

    def template(self, text: str) -> Template | None:
        """None for nearly every statement: those that there is nothing to serve for."""
        template = self._shelf.indexes[self.dialect].template(text)
        return self._modeller.template(text) if self._modeller and not template else template

    def pins_for(self, call: Call, database: Database) -> list[RegressionMonitor]:
        """Best first."""
        pins = self._shelf.indexes[self.dialect].pins_for(call)
        if pins is None and self._modeller and call.is_complete():
            return self._modeller.pins_for(call, database)
        return pins if pins and call.is_complete() else []

    def served(self, watch: RegressionMonitor, seconds: float) -> None:
        watch.pin_took(seconds)
        if watch.is_stored:
            self._shelf.count(watch.id)
        log.debug("served pin %s (%s) in %.3f s", watch.id, watch.pin.name, seconds)

    def failed(self, watch: RegressionMonitor, reason: str) -> None:
        watch.pin_took(FAILED)
        log.warning("pin %s (%s) failed, so the original runs: %s", watch.id, watch.pin.name, reason)

    @contextmanager
    def timing_original(
        self, text: str, arguments: Callable[[], Mapping[str, object]], pins: Sequence[RegressionMonitor]
    ) -> Iterator[None]:
        start, has_failed = perf_counter(), True
        try:
            yield
            has_failed = False
        finally:  # a query that timed out is the one most worth recording
            seconds = perf_counter() - start
            for watch in pins:
                watch.original_took(FAILED if has_failed else seconds)
            # Nothing but a query can be tuned, and other statements can hold passwords.
            if self.times_everything and seconds >= self.options.slow and looks_like_query(text):
                self._note_slow(text, arguments, seconds)

    def _note_slow(self, text: str, arguments: Callable[[], Mapping[str, object]], seconds: float) -> None:
        try:
            if self._recorder:
                self._recorder.add(text, arguments(), seconds)
            if self._modeller:
                self._modeller.notice(text, seconds)
        except Exception as error:  # the statement has run, and the application is owed its result
            log.warning("cannot take note of a slow query: %s", type(error).__name__)


def report_stale(watch: RegressionMonitor) -> None:
    if not watch.was_stale:
        watch.was_stale = True
        message = "pin %s (%s) is stale, and not served: a table, view, function, policy, role or search path differs"
        log.warning(message, watch.id, watch.pin.name)
