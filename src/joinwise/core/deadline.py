"""When a piece of work has to end."""

from math import inf
from time import monotonic
from typing import NamedTuple


class BudgetSpent(Exception):
    """The time is up. Whoever set the deadline catches it."""


class Deadline(NamedTuple):
    """Two moments on the monotonic clock."""

    soft: float = inf  # past it, no more data is read, and a search narrows in order to finish
    hard: float = inf  # past it, the work is abandoned

    @property
    def is_near(self) -> bool:
        return monotonic() > self.soft

    def check(self) -> None:
        if monotonic() >= self.hard:
            raise BudgetSpent


NEVER = Deadline()
