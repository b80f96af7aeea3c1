"""`joinwise report`."""

from pathlib import Path
from typing import Annotated

import typer

from joinwise.cli.options import StoreFolder
from joinwise.store import DEFAULT_STORE


def report(
    out: Annotated[Path, typer.Option(metavar="FILE", help="The HTML file to write.")] = Path("joinwise-report.html"),
    store: StoreFolder = DEFAULT_STORE,
    no_constants: Annotated[
        bool, typer.Option("--no-constants", help="Leave out the queries' constants and comments.")
    ] = False,
) -> None:
    """Write what tuning found as one self-contained HTML file."""
    from joinwise.report import write_report

    print(write_report(out, store, constants=not no_constants))
