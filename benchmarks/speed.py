"""Measure the native plan, the settings oracle and joinwise in one run.

python -m benchmarks.speed DATA_FOLDER [--queries FOLDER] [--engine NAME] [--seconds-per-query N] [--output FILE]

The data is loaded into a scratch database, unless --database names one that holds it already. On PostgreSQL the budget
is half the time that the oracle's search took, unless it is given.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from statistics import geometric_mean
from time import perf_counter
from typing import Any

import joinwise
from benchmarks import datasets, oracle
from benchmarks.timing import CAP_SECONDS, medians
from harness.spark import spark_server
from joinwise.core.engine import Engine, Row
from joinwise.core.errors import Rejected, TimedOut
from joinwise.core.plan import Plan
from joinwise.core.statement import Statement
from joinwise.engines import open_engine
from joinwise.engines.duck import Duck
from joinwise.engines.scratch import scratch_postgres
from joinwise.store import Store
from joinwise.workload import read_workload

Result = dict[str, Any]

_SECONDS_PER_QUERY = {"duckdb": 5.0, "spark": 30.0}


@contextmanager
def loaded(folder: Path, engine: str) -> Iterator[str]:
    if engine == "duckdb":
        with tempfile.TemporaryDirectory() as place:
            datasets.load_duckdb(folder, Path(place, "data.duckdb"))
            yield f"{place}/data.duckdb"
        return
    if engine == "spark":
        with spark_server(datasets.tables_in(folder)) as url:
            yield url
        return
    with scratch_postgres(datasets.SERVER_SETTINGS) as url:
        datasets.load_postgres(folder, f"{url.rpartition('/')[0]}/data")
        yield f"postgresql://{datasets.READER}:{datasets.READER}@{url.partition('@')[2].partition('/')[0]}/data"


def has_equal_rows(engine: Engine, original: Plan, ours: Plan) -> bool | None:
    """Checked apart from joinwise's own verification. None if the original does not finish."""

    def rows_of(plan: Plan) -> list[str]:
        rows: list[Row] = []
        engine.run(plan, CAP_SECONDS, rows.extend)
        return sorted(repr([f"{value:.9g}" if isinstance(value, float) else value for value in row]) for row in rows)

    try:
        return original == ours or rows_of(original) == rows_of(ours)
    except TimedOut:
        return None


def is_accepted(engine: Engine, statement: Statement) -> bool:
    try:
        return bool(engine.describe(statement.text))
    except Rejected:
        return False


def oracle_searches(
    engine: Engine, statements: list[Statement], options: argparse.Namespace
) -> dict[str, oracle.Search]:
    kept = json.loads(options.searches.read_text()) if options.searches and options.searches.exists() else {}
    for each in statements:
        kept[each.name] = kept.get(each.name) or oracle.search(engine, each.text, options.search_caps)
        if options.searches:
            options.searches.write_text(json.dumps(kept))
    return {each.name: oracle.Search(*kept[each.name]) for each in statements}


def measure(database: str, options: argparse.Namespace) -> Result:
    queries = options.queries or [options.data / "queries"]
    seconds_per_query = options.seconds_per_query or _SECONDS_PER_QUERY.get(options.engine)
    with closing(open_engine(database)) as engine:
        statements = [each for each in read_workload(queries).statements if is_accepted(engine, each)]
        searches = oracle_searches(engine, statements, options) if options.engine == "postgresql" else {}
    search_seconds = sum(each.seconds for each in searches.values())
    budget = seconds_per_query * len(statements) if seconds_per_query else search_seconds / 2

    with tempfile.TemporaryDirectory() as store:
        start = perf_counter()
        command = [sys.executable, "-m", "joinwise", "tune", database, *map(str, queries), "--store", store]
        subprocess.run([*command, "--budget", f"{budget:.2f}s"], stdout=subprocess.DEVNULL, check=False)
        tuning_seconds = perf_counter() - start
        answers = joinwise.plan(database, statements, store)
        attempts = {outcome.name: outcome.attempts for outcome in Store(store).outcomes()}

    results = []
    with closing(open_engine(database)) as engine:
        if isinstance(engine, Duck):  # tuning is confined to less, and the default leaves a bad plan too much
            engine.connection.execute("SET memory_limit = '8GB'")
        for statement, answer in zip(statements, answers, strict=True):
            plans = {"native": Plan(statement.text), "joinwise": Plan(answer.sql, answer.settings)}
            result: Result = {"query": statement.name, "attempts": attempts.get(statement.name, [])}
            if search := searches.get(statement.name):
                plans["oracle"], result["oracle_progress"] = Plan(statement.text, search.settings), search.progress
            equal = has_equal_rows(engine, plans.get("oracle", plans["native"]), plans["joinwise"])
            results.append(result | medians(engine, plans) | {"equal": equal})
    return {
        "budget": budget,
        "tuning_seconds": tuning_seconds,
        "search_seconds": search_seconds,
        "tuning_megabytes": resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024,
        "queries": results,
    }


def report(run: Result) -> None:
    results = run["queries"]
    rivals = [name for name in ("native", "oracle") if name in results[0]]
    for each in results:
        times = "".join(f"{1000 * each[name]:12.2f}" for name in (*rivals, "joinwise"))
        print(f"{each['query']:8}{times} ms{each[rivals[-1]] / each['joinwise']:9.2f}x")
    for name in rivals:
        gain = geometric_mean(each[name] / each["joinwise"] for each in results)
        totals = [sum(each[key] for each in results) for key in (name, "joinwise")]
        print(f"over {name}: {gain:.2f}x; in total {totals[0]:.2f} s against {totals[1]:.2f} s")
    print(f"worst against native: {min(each['native'] / each['joinwise'] for each in results):.2f}x")
    for verdict, label in ((False, "rows differ"), (None, "rows not compared")):
        print(f"{label}: {[each['query'] for each in results if each['equal'] is verdict] or 'none'}")
    print(
        f"oracle's search {run['search_seconds']:.0f} s; budget {run['budget']:.0f} s; "
        f"tune took {run['tuning_seconds']:.0f} s and {run['tuning_megabytes']} MB"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--queries", type=Path, nargs="+")
    parser.add_argument("--engine", choices=["postgresql", "duckdb", "spark"], default="postgresql")
    parser.add_argument("--database")
    parser.add_argument("--seconds-per-query", type=float)
    parser.add_argument("--search-caps", type=float, nargs="+", default=[CAP_SECONDS], help="for the oracle's runs")
    parser.add_argument("--searches", type=Path, help="keeps the oracle's searches, so that a rerun can skip them")
    parser.add_argument("--output", type=Path)
    arguments = parser.parse_args()
    with (
        nullcontext(arguments.database) if arguments.database else loaded(arguments.data, arguments.engine) as database
    ):
        run = measure(database, arguments)
    report(run)
    if arguments.output:
        arguments.output.write_text(json.dumps(run))


if __name__ == "__main__":
    main()
