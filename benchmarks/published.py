"""The peer for rewrites: the fastest of a query and of what published systems made of it, among those with its rows."""

from pathlib import Path

from benchmarks.timing import run_for_rows
from joinwise.core.engine import Engine
from joinwise.core.errors import Rejected, TimedOut
from joinwise.core.plan import Plan

_CAP_SECONDS = 10.0


def best_rewrite(engine: Engine, sql: str, rewrites: Path) -> str | None:
    """None if no form of the query ends in time. If the original does not, the first that does gives the right rows."""
    best, best_seconds, expected = None, _CAP_SECONDS, None
    for text in dict.fromkeys(
        [sql, *(file.read_text().strip().rstrip(";") for file in sorted(rewrites.glob("*.sql")))]
    ):
        try:
            seconds, rows = run_for_rows(engine, Plan(text), best_seconds)
        except (Rejected, TimedOut):
            continue
        expected = rows if expected is None else expected
        if rows == expected and seconds < best_seconds:
            best, best_seconds = text, seconds
    return best
