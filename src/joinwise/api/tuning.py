"""`tune`."""

import logging
from contextlib import closing
from pathlib import Path
from time import monotonic

from joinwise.api.inputs import Queries, seconds_in, statements_in
from joinwise.core.outcome import Outcome
from joinwise.engines import open_engine
from joinwise.store import DEFAULT_STORE, Store
from joinwise.tuning.schedule import Progress, Schedule
from joinwise.tuning.tuner import Tuner

log = logging.getLogger("joinwise")


def tune(
    database: str | Path,
    queries: Queries,
    budget: str | float = "5m",
    store: str | Path = DEFAULT_STORE,
    progress: Progress = lambda phase, outcome: None,
) -> list[Outcome]:
    """Race plans for each query, and pin those that beat the native plan with the same rows.

    Whatever ends it early, all that it had found is in the store.
    """
    deadline = monotonic() + seconds_in(budget)
    with closing(open_engine(database)) as engine:
        statements = statements_in(queries, engine, log.warning)
        kept = Store(store)
        kept.prepare()
        schedule = Schedule(Tuner(engine, kept, deadline), statements, progress)
        schedule.run()
        return schedule.outcomes
