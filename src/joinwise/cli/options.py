"""The arguments that several commands share."""

from pathlib import Path
from time import monotonic, process_time
from typing import Annotated

import typer

# A budget is the whole command's time, imports included.
STARTED = monotonic() - process_time()

Database = Annotated[str, typer.Argument(metavar="DB", help="A postgresql:// URL, or the path of a .duckdb file.")]
Queries = Annotated[
    list[str],
    typer.Argument(
        metavar="QUERIES...", help=".sql files, folders of them, PostgreSQL logs, pg_stat_statements, or -."
    ),
]
Budget = Annotated[str, typer.Option(help="The whole command's wall time, such as 90s or 5m.")]
StoreFolder = Annotated[Path, typer.Option("--store", metavar="DIR", help="Where pins and experience are kept.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")]
Replicas = Annotated[
    list[str] | None, typer.Option(metavar="URL", help="Another server to share the runs. Repeatable.")
]
DisabledRules = Annotated[
    list[str] | None, typer.Option("--disable-rule", metavar="NAME", help="Leave out a rewrite rule. Repeatable.")
]
Load = Annotated[float, typer.Option(metavar="SHARE", help="The share of the time in which a server is kept busy.")]


def time_left(budget: str) -> float:
    """Less a little for printing and for the interpreter's exit."""
    from joinwise.api.inputs import seconds_in

    seconds = seconds_in(budget)
    return round(max(0.001, seconds - (monotonic() - STARTED) - min(0.3 + 0.01 * seconds, 0.15 * seconds)), 3)
