"""What tuning found, as HTML that needs no script and no network: one file for a ticket, or a notebook's cell."""

from pathlib import Path

from joinwise.core.errors import JoinwiseError, UsageError
from joinwise.report.cases import cases_in
from joinwise.report.curves import charts_in
from joinwise.report.page import render
from joinwise.store import DEFAULT_STORE, Store


def write_report(
    out: str | Path = "joinwise-report.html", store: str | Path = DEFAULT_STORE, constants: bool = True
) -> Path:
    """Report on every statement that was tuned with this store."""
    kept, path = Store(store), Path(out)
    cases, charts = cases_in(kept, constants), charts_in(kept)
    if not cases and not charts:
        raise UsageError(f"the store {store} has nothing to report; `joinwise tune` fills it")
    try:
        path.write_text(render("page.html", cases, charts, constants), "utf-8", errors="replace")
    except OSError as error:
        raise JoinwiseError(f"cannot write {path}: {error.strerror}") from error
    return path
