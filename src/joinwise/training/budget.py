"""When training stops."""

from math import inf
from time import monotonic


class Budget:
    """A number of rounds and a deadline on the monotonic clock. Schedules follow whichever is nearer its end."""

    def __init__(self, rounds: int, deadline: float = inf) -> None:
        self._rounds = rounds
        self._start = monotonic()
        self._seconds = deadline - self._start

    def used(self, rounds: int) -> float:
        if rounds >= self._rounds or self._seconds <= 0:
            return 1.0
        return min(1.0, max(rounds / self._rounds, (monotonic() - self._start) / self._seconds))


def annealed(rate: float, used: float) -> float:
    """The full rate for half of the budget, then down in a line to a twentieth of it."""
    return rate * min(1.0, max(0.05, 2 * (1 - used)))
