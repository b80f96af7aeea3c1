"""What all the statements of one run of `tune` share."""

from joinwise.core.engine import Engine
from joinwise.core.space import Planner
from joinwise.cost.fitting import fit_prices
from joinwise.cost.physical import Prices
from joinwise.estimators.reading import KeyReader
from joinwise.store import Experience, Store
from joinwise.tuning.stopwatch import Stopwatch

_RUNS_FITTED = 2000


class Tuner:
    def __init__(
        self, engine: Engine, store: Store, deadline: float, planner: Planner | None = None, load: float = 1.0
    ) -> None:
        self.engine, self.store, self.planner = engine, store, planner
        self.stopwatch = Stopwatch(engine, deadline, load)
        self.reader = KeyReader(engine)
        self._runs = store.runs(engine.name, latest=_RUNS_FITTED)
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
