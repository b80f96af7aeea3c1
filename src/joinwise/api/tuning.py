"""`tune`."""

import logging
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from time import monotonic

from joinwise.api.inputs import Queries, seconds_in, statements_in
from joinwise.core.errors import Disconnected, UsageError
from joinwise.core.outcome import Outcome
from joinwise.core.space import Planner
from joinwise.core.statement import Statement
from joinwise.engines import dialect_of, open_engine
from joinwise.store import DEFAULT_STORE, Store
from joinwise.store.models import ModelFiles
from joinwise.tuning.replicas import Shift, spread
from joinwise.tuning.schedule import Progress, Schedule
from joinwise.tuning.tuner import Tuner

log = logging.getLogger("joinwise")


def tune(
    database: str | Path,
    queries: Queries,
    budget: str | float = "5m",
    store: str | Path = DEFAULT_STORE,
    progress: Progress = lambda phase, outcome: None,
    replicas: Sequence[str] = (),
    load: float = 1.0,
) -> list[Outcome]:
    """Race plans for each query, and pin those that beat the native plan with the same rows.

    Whatever ends it early, all that it had found is in the store. `replicas` are more servers with the same data, and
    `load` is the share of the time in which each server may be kept busy.
    """
    deadline = monotonic() + seconds_in(budget)
    if not 0 < load <= 1:
        raise UsageError(f"the load is a share above 0 and at most 1, not {load}")
    with closing(open_engine(database)) as engine:
        if any(dialect_of(replica) != engine.dialect for replica in replicas):
            raise UsageError("a replica has to be of the same engine as the database")
        statements = statements_in(queries, engine, log.warning)
    Store(store).prepare()
    if replicas:
        return spread(partial(_work, store, load, None), [str(database), *replicas], statements, deadline, progress)
    shift = _work(store, load, progress, str(database), statements, deadline)
    while shift.lost and shift.lost.is_passing:
        shift = _work(store, load, progress, str(database), statements, deadline)
    if shift.lost:
        raise shift.lost
    return shift.outcomes


def _work(
    store: str | Path,
    load: float,
    progress: Progress | None,
    database: str,
    statements: Sequence[Statement],
    deadline: float,
) -> Shift:
    schedule = None
    try:
        with closing(open_engine(database)) as engine:
            tuner = Tuner(engine, Store(store), deadline, _agent_in(store), load)
            schedule = Schedule(tuner, statements, progress or (lambda phase, outcome: None))
            schedule.run()
    except Disconnected as error:
        return Shift(schedule.entries.outcomes if schedule else [], error)
    return Shift(schedule.entries.outcomes)


def _agent_in(store: str | Path) -> Planner | None:
    if not (path := ModelFiles(Path(store)).agent).exists():
        return None
    from joinwise.advisor.planner import AgentPlanner
    from joinwise.model.storage import load_model

    return AgentPlanner(load_model(path))
