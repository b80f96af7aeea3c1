"""`joinwise tune`."""

import json

import typer

from joinwise.cli.options import DEFAULT_STORE, AsJson, Budget, Database, Queries, StoreFolder, time_left


def tune(
    database: Database,
    queries: Queries,
    budget: Budget = "5m",
    store: StoreFolder = DEFAULT_STORE,
    as_json: AsJson = False,
) -> None:
    """Race plans for each query, and pin those that are faster with the same rows."""
    from joinwise.api import tuning
    from joinwise.cli import display
    from joinwise.core.outcome import Verdict

    with display.tuning_progress() as progress:
        outcomes = tuning.tune(database, queries, time_left(budget), store, progress)
    for outcome in outcomes:
        if outcome.verdict in (Verdict.SKIPPED, Verdict.REJECTED):
            typer.echo(f"{outcome.name}: {outcome.verdict}: {outcome.reason}", err=True)
    if as_json:
        for outcome in outcomes:
            print(json.dumps(display.summary(outcome)))
    else:
        display.show_outcomes(outcomes, database)
    raise typer.Exit(any(outcome.verdict is Verdict.REJECTED for outcome in outcomes))
