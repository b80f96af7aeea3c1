"""Runs plans within the budget."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from time import monotonic, sleep

from joinwise.core.engine import Engine, Row
from joinwise.core.errors import TimedOut, UsageError
from joinwise.core.plan import Plan, Run


class BudgetSpent(Exception):
    pass


class Runner:
    def __init__(self, engine: Engine, deadline: float, load: float = 1.0) -> None:
        if not 0 < load <= 1:
            raise UsageError(f"the load is a share above 0 and at most 1, not {load}")
        self.engine = engine
        self.deadline = deadline  # on the monotonic clock
        self.load = load  # the share of the time in which the server may be kept busy
        self._rested = monotonic()

    @property
    def remaining(self) -> float:
        return self.deadline - monotonic()

    @contextmanager
    def reserving(self, seconds: float) -> Iterator[None]:
        """Inside it, the budget ends that much sooner."""
        self.deadline -= seconds
        try:
            yield
        finally:
            self.deadline += seconds

    @contextmanager
    def at_most(self, seconds: float) -> Iterator[None]:
        """The work inside it ends, without an error, after that long."""
        with self.reserving(max(0.0, self.remaining - seconds)), suppress(BudgetSpent):
            yield

    def check(self) -> None:
        """Call it between pieces of work."""
        if self.load < 1:
            sleep(max(0.0, min((monotonic() - self._rested) * (1 / self.load - 1), self.remaining)))
            self._rested = monotonic()
        if self.remaining <= 0:
            raise BudgetSpent

    def run(self, plan: Plan, limit: float, sink: Callable[[Sequence[Row]], None] | None = None) -> Run:
        self.check()
        try:
            return Run(self.engine.run(plan, min(limit, self.remaining), sink), True)
        except TimedOut:
            self.check()
            return Run(limit, False)
