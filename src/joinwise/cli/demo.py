"""`joinwise demo`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from joinwise.cli.options import Budget, time_left
from joinwise.store import DEFAULT_STORE


class EngineName(StrEnum):
    DUCKDB = "duckdb"
    POSTGRESQL = "postgresql"


def demo(
    engine: Annotated[
        EngineName, typer.Option(help="postgresql starts a scratch server, and needs the extra `scratch`.")
    ] = EngineName.DUCKDB,
    budget: Budget = "75s",
    keep: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Leave the queries, the store and the report in this new folder.")
    ] = None,
) -> None:
    """Make up a small skewed database, train on it, tune it, and show the gain."""
    from joinwise.cli import display
    from joinwise.demo import demo as run
    from joinwise.report import write_report

    def say(message: str) -> None:
        typer.echo(message, err=True)

    with display.tuning_progress() as progress:
        outcomes = run(engine, time_left(budget), keep, say, progress)
    display.show_outcomes(outcomes, engine)
    if keep and any(outcome.tuning_seconds for outcome in outcomes):
        say(f"The report is in {write_report(keep / 'report.html', keep / DEFAULT_STORE)}.")
    say("That was made-up data. To try yours: joinwise tune DB queries/")
