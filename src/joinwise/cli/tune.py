"""`joinwise tune`."""

import json

import typer

from joinwise.cli.options import (
    AsJson,
    Budget,
    Database,
    DisabledRules,
    Load,
    Queries,
    Replicas,
    StoreFolder,
    time_left,
)
from joinwise.store import DEFAULT_STORE


def tune(
    database: Database,
    queries: Queries,
    budget: Budget = "5m",
    store: StoreFolder = DEFAULT_STORE,
    as_json: AsJson = False,
    replica: Replicas = None,
    load: Load = 1.0,
    disabled_rules: DisabledRules = None,
) -> None:
    """Race plans for each query, and pin those that are faster with the same rows."""
    from joinwise.api import tuning
    from joinwise.cli import display
    from joinwise.core.outcome import Verdict
    from joinwise.engines import dialect_of

    with display.tuning_progress() as progress:
        outcomes = tuning.tune(
            database, queries, time_left(budget), store, progress, replica or (), load, disabled_rules or ()
        )
    for outcome in outcomes:
        if outcome.verdict in (Verdict.SKIPPED, Verdict.REJECTED):
            typer.echo(f"{outcome.name}: {outcome.verdict}: {outcome.reason}", err=True)
    if as_json:
        for outcome in outcomes:
            print(json.dumps(display.summary(outcome)))
    else:
        display.show_outcomes(outcomes, dialect_of(database))
    raise typer.Exit(any(outcome.verdict is Verdict.REJECTED for outcome in outcomes))
