"""What all the statements of one run of `tune` share."""

from joinwise.core.space import Planner
from joinwise.cost.fitting import fit_prices
from joinwise.cost.physical import Prices
from joinwise.estimators.reading import KeyReader
from joinwise.store import Experience, Store
from joinwise.tuning.stopwatch import Stopwatch

_RUNS_FITTED = 2000


class Tuner:
    def __init__(self, stopwatch: Stopwatch, store: Store, planner: Planner | None = None) -> None:
        self.stopwatch, self.engine, self.store, self.planner = stopwatch, stopwatch.engine, store, planner
        self.reader = KeyReader(self.engine)
        self._runs = store.runs(self.engine.name, latest=_RUNS_FITTED)
        self._prices = self._fitted()

    def prices(self) -> Prices:
        return self._prices

    def learn(self, runs: list[Experience]) -> None:
        if runs:
            self.store.add_runs(self.engine.name, runs)
            self._runs = (self._runs + runs)[-_RUNS_FITTED:]
            self._prices = self._fitted()

    def _fitted(self) -> Prices:
        runs = [(each.work, each.run.seconds) for each in self._runs if each.work and each.run.finished]
        return fit_prices(Prices(**self.engine.traits.prices), runs)
