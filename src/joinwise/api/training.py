"""`train`."""

import logging
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from time import monotonic

from joinwise.api.inputs import Queries, seconds_in, statements_in
from joinwise.core.errors import UsageError
from joinwise.engines import open_engine
from joinwise.measure.runner import Runner
from joinwise.model.recipe import AGENTS
from joinwise.store import DEFAULT_STORE, Store
from joinwise.training.pipeline import Pipeline, Progress, Report
from joinwise.tuning.replicas import servers_of

log = logging.getLogger("joinwise")


def train(
    database: str | Path,
    queries: Queries,
    budget: str | float = "15m",
    store: str | Path = DEFAULT_STORE,
    agent: str = "default",
    seed: int = 0,
    progress: Progress = lambda phase, detail: None,
    replicas: Sequence[str] = (),
    load: float = 1.0,
) -> Report:
    """Learn to plan queries that were never run, and check that on templates which were held out.

    Whatever ends it early, the previous model stays in use, and the next call goes on from the work done.
    `replicas` and `load` are as for `tune`.
    """
    deadline = monotonic() + seconds_in(budget)
    if agent not in AGENTS:
        raise UsageError(f"there is no agent {agent}; choose from {', '.join(AGENTS)}")
    with closing(open_engine(database)) as engine:
        runner, servers = Runner(engine, deadline, load), servers_of(database, replicas)
        statements = statements_in(queries, engine, log.warning)
        kept = Store(store)
        kept.prepare()
        return Pipeline(runner, kept, AGENTS[agent], seed, progress).run(statements, servers)
