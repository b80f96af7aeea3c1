"""A runner with a clock of its own and no database. A plan's text is its name."""

from itertools import chain, repeat
from math import inf

from joinwise.core.engine import Traits
from joinwise.core.errors import TimedOut
from joinwise.core.space import Operators
from joinwise.measure.runner import Runner


class FakeEngine:
    traits = Traits(Operators(), {}, ())

    def __init__(self, seconds):
        """A list gives the seconds of a plan's runs in turn, and the last of them from then on."""
        lists = {name: each if isinstance(each, list) else [each] for name, each in seconds.items()}
        self.seconds = {name: chain(each, repeat(each[-1])) for name, each in lists.items()}
        self.clock, self.log = 0.0, []

    def run(self, plan, timeout, sink=None):
        seconds = next(self.seconds[plan.sql])
        self.clock += min(seconds, timeout)
        self.log.append((plan.sql, min(seconds, timeout)))
        if seconds > timeout:
            raise TimedOut("it ran out of time")
        return seconds


class FakeRunner(Runner):
    def __init__(self, budget=inf, **seconds):
        super().__init__(FakeEngine(seconds), budget)

    def now(self):
        return self.engine.clock

    def runs_of(self, name):
        return [seconds for each, seconds in self.engine.log if each == name]
