"""How much of a benchmark's SQL is reordered, and whether its candidates give the original's rows.

python -m benchmarks.coverage DATABASE QUERY_FOLDER [SECONDS_FOR_EACH_RUN]
"""

import sys
from collections import Counter
from contextlib import closing
from itertools import islice
from pathlib import Path

from sqlglot import exp

from harness.checking import analyse, rows_of
from joinwise.core.engine import Engine
from joinwise.core.errors import Rejected, TimedOut, Unsupported
from joinwise.core.plan import Plan
from joinwise.engines import open_engine
from joinwise.optimizer.cardinalities import Cardinalities
from joinwise.optimizer.enumeration import Enumeration
from joinwise.sql.analysis import Analysis
from joinwise.sql.answers import OpenAnswer
from joinwise.sql.dialects import DIALECTS
from joinwise.sql.text.parser import parse

CANDIDATES = 4


def blocks_in(sql: str, dialect: str) -> int:
    """The SELECTs that join three or more relations."""
    joins = Counter(id(join.parent_select) for join in parse(sql, DIALECTS[dialect]).find_all(exp.Join))
    return sum(count >= 2 for count in joins.values())


def compare(engine: Engine, analysis: Analysis, seconds: float) -> Counter[str]:
    """Ties under a LIMIT are broken on both sides, so that there is one right answer."""
    answer = OpenAnswer(analysis)

    def rows(plan: Plan) -> list[str]:
        sql = answer.untied(plan.sql) if answer.is_limited else plan.sql
        return sorted(rows_of(engine, Plan(sql, plan.settings), seconds))

    try:
        expected = rows(Plan(analysis.source.text))
    except TimedOut:
        expected = None
    found: Counter[str] = Counter(["queries whose original timed out" if expected is None else "queries compared"])
    rewrites = (each for each in Enumeration(analysis, Cardinalities(engine)) if each.variant and not each.is_variation)
    for candidate in islice(rewrites, CANDIDATES):
        plan = candidate.plan.fill(analysis.values)
        try:
            if not analysis.has_same_columns(plan.sql):
                found["candidates wrong"] += 1
            elif expected is not None:
                found["candidates equal" if rows(plan) == expected else "candidates wrong"] += 1
        except TimedOut:
            found["candidates timed out"] += 1
        except Rejected:
            found["candidates wrong"] += 1
    return found


def measure(engine: Engine, sql: str, seconds: float) -> Counter[str]:
    try:
        engine.describe(sql)
        blocks = blocks_in(sql, engine.dialect)
        try:
            analysis = analyse(engine, sql)
        except Unsupported:
            return Counter({"queries refused": 1, "blocks": blocks})
        # If any part is left as written, none of the query's blocks is counted.
        reordered = 0 if analysis.left_alone else blocks
        return compare(engine, analysis, seconds) + Counter({"blocks": blocks, "blocks reordered": reordered})
    except Rejected:
        return Counter(["queries that the engine rejects"])


def main(database: str, folder: str, seconds: str = "5") -> int:
    totals = Counter({"candidates wrong": 0})
    with closing(open_engine(database)) as engine:
        for path in sorted(Path(folder).glob("*.sql")):
            found = measure(engine, path.read_text(), float(seconds))
            print(path.stem, dict(found), file=sys.stderr)
            totals.update(found)
    for name, count in sorted(totals.items()):
        print(f"{count:5} {name}")
    return bool(totals["candidates wrong"])


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
