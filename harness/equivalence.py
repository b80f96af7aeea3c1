"""Check that rewrites of random queries give the original's rows, names and types.

python -m harness.equivalence postgresql|duckdb QUERIES [FIRST_SEED]
"""

import random
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import groupby
from traceback import format_exception

import duckdb
import psycopg

from harness.application_queries import ApplicationGenerator
from harness.application_schema import Schema
from harness.checking import (
    Mismatch,
    analyse,
    check,
    check_other_values,
    counted_plans,
    plan_of,
    random_rewrites,
    rows_of,
)
from harness.generator import Generator, Query, schema
from joinwise.core.engine import Engine
from joinwise.core.errors import Rejected, TimedOut, Unsupported
from joinwise.core.plan import Plan
from joinwise.engines.duck import Duck
from joinwise.engines.postgres import Postgres
from joinwise.engines.scratch import scratch_postgres
from joinwise.optimizer.enumeration import first_plans
from joinwise.sql.analysis import Analysis
from joinwise.sql.rules import RULE_NAMES

QUERIES_PER_DATABASE = 100
RANDOM_PLANS = 3
PLANNED_EVERY = 21  # the planners cost far more than a random tree; odd, so that both generators get a turn


def script_for(seed: int, dialect: str) -> str:
    """Makes the database that the seed's query reads."""
    number = seed // QUERIES_PER_DATABASE
    return f"{schema(number, dialect)};\n{Schema(number, dialect).script}"


def query_for(seed: int, dialect: str) -> Query:
    if seed % 2:
        return ApplicationGenerator(seed, dialect, Schema(seed // QUERIES_PER_DATABASE, dialect)).query()
    return Generator(seed, dialect).query()


def check_query(engine: Engine, seed: int, is_planned: bool) -> Counter[str]:
    """Counts the outcome, and for each rule the rewrites that it fired in. Raises `Mismatch`."""
    sql, is_ordered = query_for(seed, engine.dialect)
    try:
        expected = rows_of(engine, Plan(sql))
    except (Rejected, TimedOut):
        return Counter(["the original fails"])
    try:
        analysis = analyse(engine, sql)
    except Unsupported:
        return Counter(["refused"])
    rng = random.Random(seed)
    rewrites = random_rewrites(engine, analysis, rng, RANDOM_PLANS)
    plans = [plan_of(engine, analysis, rewrite) for rewrite in rewrites]
    if is_planned:
        plans += [*first_plans(engine, analysis, 4), *counted_plans(engine, analysis, 4)]
    try:
        for plan in plans:
            check(engine, analysis, expected, plan, is_ordered)
    except Mismatch as mismatch:
        if not is_engines_fault(engine, analysis, plans, is_ordered):
            raise
        print(f"seed {seed}, the fault of the engine's optimizer: {mismatch}\n", flush=True)
        return Counter(["the engine's fault"])
    is_varied = check_other_values(engine, analysis, rng.choice(rewrites), rng)
    fired = Counter(rule for rewrite in rewrites for rule in set(rewrite.rules))
    return fired + Counter(
        {"equal": 1, "with rows": bool(expected), "with other values": is_varied, "plans": len(plans)}
    )


def is_engines_fault(engine: Engine, analysis: Analysis, plans: list[Plan], is_ordered: bool) -> bool:
    """Whether the original and its rewrites all agree once DuckDB's own optimizer is off, or the original raises."""
    if not isinstance(engine, Duck):
        return False
    engine.connection.execute("PRAGMA disable_optimizer")
    try:
        expected = rows_of(engine, Plan(analysis.source.text))
        for plan in plans:
            check(engine, analysis, expected, plan, is_ordered)
    except Mismatch:
        return False
    except Rejected:  # only the optimizer had kept a bad row from it
        pass
    finally:
        engine.connection.execute("PRAGMA enable_optimizer")
    return True


@contextmanager
def databases(dialect: str) -> Iterator[Callable[[str], Engine]]:
    """Gives a function that opens an engine on what a script makes."""

    def in_duckdb(script: str) -> Engine:
        return Duck(duckdb.connect(config={"threads": 1}).execute(script))

    def in_postgres(script: str) -> Engine:
        with psycopg.connect(url) as connection:
            connection.execute(f"DROP SCHEMA public CASCADE; CREATE SCHEMA public; {script}")
        return Postgres(url)

    with ExitStack() as stack:
        url = stack.enter_context(scratch_postgres({"shared_buffers": "32MB"})) if dialect == "postgresql" else ""
        yield in_postgres if url else in_duckdb


def main(dialect: str, queries: int, first: int = 0) -> int:
    totals: Counter[str] = Counter(wrong=0)
    with databases(dialect) as open_database:
        for number, seeds in groupby(range(first, first + queries), lambda seed: seed // QUERIES_PER_DATABASE):
            with closing(open_database(script_for(number * QUERIES_PER_DATABASE, dialect))) as engine:
                for seed in seeds:
                    try:
                        totals.update(check_query(engine, seed, is_planned=seed % PLANNED_EVERY == 0))
                    except Mismatch as mismatch:
                        totals["wrong"] += 1
                        print(f"seed {seed}: {mismatch}\n", flush=True)
                    except Exception as error:
                        totals["crashed"] += 1
                        print(
                            f"seed {seed}: {query_for(seed, dialect).sql}", *format_exception(error, limit=-4), sep="\n"
                        )
            outcomes = {name: count for name, count in totals.items() if name not in RULE_NAMES}
            print(f"to seed {seed}: {outcomes}", file=sys.stderr)
    for rule in RULE_NAMES:
        print(f"{totals[rule]:7} {rule}")
    return bool(totals["wrong"] or totals["crashed"])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], *map(int, sys.argv[2:])))
