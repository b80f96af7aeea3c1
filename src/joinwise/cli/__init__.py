"""The `joinwise` command. Each command imports its work only when it runs, so that `--help` stays quick."""

import sys

import typer

from joinwise.cli.plan import plan
from joinwise.cli.reproduce import reproduce
from joinwise.cli.tune import tune
from joinwise.core.errors import JoinwiseError, UsageError

app = typer.Typer(
    help="Make slow joins fast on stock PostgreSQL and DuckDB.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(tune)
app.command()(plan)
app.command()(reproduce)


def main() -> None:
    try:
        app()
    except JoinwiseError as error:
        print(f"joinwise: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 1)
