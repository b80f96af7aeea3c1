"""The arguments that every verb takes."""

import re
from collections.abc import Callable, Sequence
from itertools import groupby
from pathlib import Path

from joinwise.core.engine import Engine, Row
from joinwise.core.errors import UsageError
from joinwise.core.plan import Plan
from joinwise.core.statement import Statement
from joinwise.sql.lexer import code
from joinwise.workload import PG_STAT_STATEMENTS_SQL, from_pg_stat_statements, read_workload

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
        group = list(run)
        workloads = [read_workload(list(map(str, group)))] if is_path else []
        for each in () if is_path else group:
            if each == "pg_stat_statements":
                rows: list[Row] = []
                engine.run(Plan(PG_STAT_STATEMENTS_SQL), 30, rows.extend)
                workloads.append(from_pg_stat_statements((text, float(seconds)) for text, seconds in rows))
            else:
                statements.append(
                    each if isinstance(each, Statement) else Statement(f"query{len(statements) + 1}", str(each))
                )
        for workload in workloads:
            statements += workload.statements
            for problem in workload.problems:
                warn(problem)
    return statements


def _is_path(query: Query) -> bool:
    if isinstance(query, str):
        words = [token.text.lower() for token in code(query[:1000])]
        is_sql = words[:1] in (["select"], ["with"], ["("]) and len(query.split()) > 1 and not query.endswith(".sql")
        return not is_sql and query != "pg_stat_statements"
    return isinstance(query, Path)
