"""The arguments that every verb takes."""

import os
import re
from collections.abc import Callable, Sequence
from itertools import groupby
from pathlib import Path

from joinwise.core.engine import Engine, Row
from joinwise.core.errors import UsageError
from joinwise.core.plan import Plan
from joinwise.core.statement import Statement
from joinwise.sql.text.lexer import tokens
from joinwise.workload import PG_STAT_STATEMENTS_SQL, Workload, from_pg_stat_statements, read_workload
from joinwise.workload.splitter import QUERY_STARTS

Query = str | Path | Statement
Queries = Query | Sequence[Query]

_SECONDS_IN = {"ms": 0.001, "s": 1, "": 1, "m": 60, "min": 60, "h": 3600}


def seconds_in(budget: str | float) -> float:
    match = re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*([a-z]*)\s*", str(budget).lower())
    if not match or match[2] not in _SECONDS_IN or not float(match[1]):
        raise UsageError(f"a budget is a time such as 90s, 5m or 1h, not {budget!r}")
    return float(match[1]) * _SECONDS_IN[match[2]]


def statements_in(queries: Queries, engine: Engine, warn: Callable[[str], None]) -> list[Statement]:
    """Each query is a file, a folder, `-`, `pg_stat_statements`, the text of a query, or a `Statement`."""
    given = [queries] if isinstance(queries, Query) else queries
    statements: list[Statement] = []
    for is_path, run in groupby(given, _is_path):
        if is_path:  # together, so that logs add up and names stay apart
            statements += _announced(read_workload(list(map(str, run))), warn)
            continue
        for each in run:
            if each == "pg_stat_statements":
                statements += _announced(_seen_by(engine), warn)
            else:
                name = f"query{len(statements) + 1}"
                statements.append(each if isinstance(each, Statement) else Statement(name, str(each)))
    return statements


def _seen_by(engine: Engine) -> Workload:
    rows: list[Row] = []
    engine.run(Plan(PG_STAT_STATEMENTS_SQL), 30, rows.extend)
    return from_pg_stat_statements((text, float(seconds)) for text, seconds in rows)


def _announced(workload: Workload, warn: Callable[[str], None]) -> list[Statement]:
    for problem in workload.problems:
        warn(problem)
    return workload.statements


def _is_path(query: Query) -> bool:
    if not isinstance(query, str):
        return isinstance(query, Path)
    first = next((token.text.lower() for token in tokens(query) if token.kind != "comment"), "")
    reads_as_sql = first in QUERY_STARTS and len(query.split()) > 1 and not query.endswith(".sql")
    # Path.exists would raise for a text that is too long to be a name.
    return query != "pg_stat_statements" and (not reads_as_sql or os.path.exists(query))  # noqa: PTH110
