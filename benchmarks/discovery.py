"""Run a workload, give joinwise only the URL, and replay the workload through `joinwise proxy`.

python -m benchmarks.discovery DATA_FOLDER WORK_FOLDER [--database URL] [--only '*b' 07a] [--budget 10] [--cap 30]
    [--superuser]

`--database` is a superuser's URL for a loaded database on a server that preloads pg_stat_statements. Without it, a
scratch server is loaded. The queries run once each as a role of their own, which sees no other role's statements, and
their session ends before `tune` starts. So joinwise sees no real value, and no query that was stopped at the cap. With
`--superuser`, `tune` gets the superuser's URL, and so finds the stopped queries in the server's log.

The work folder keeps the store and each result, so a second run goes on where the first one stopped. Times are medians
of interleaved runs, directly and through the proxy.
"""

import argparse
import json
import subprocess
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from fnmatch import fnmatch
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any

import psycopg

from benchmarks.datasets import SERVER_SETTINGS, database_url, load_postgres, role_url
from benchmarks.timing import CAP_SECONDS, report_rows
from harness.relays import Proxy, proxy
from joinwise.engines.scratch import scratch_postgres

Result = dict[str, Any]

_ROLE = "discovery"
_ROUNDS, _ENOUGH_SECONDS = 5, 1.5
_SETUP = f"""
CREATE EXTENSION IF NOT EXISTS pg_stat_statements;
DO $$BEGIN CREATE ROLE {_ROLE} LOGIN PASSWORD '{_ROLE}' IN ROLE pg_read_all_data;
EXCEPTION WHEN duplicate_object THEN END$$;
SELECT pg_stat_statements_reset('{_ROLE}'::regrole, oid) FROM pg_database WHERE datname = current_database();
"""


def connected(url: str, cap: float) -> psycopg.Connection:
    return psycopg.connect(
        url, autocommit=True, prepare_threshold=None, options=f"-c statement_timeout={cap * 1000:.0f}"
    )


def run(connection: psycopg.Connection, file: Path, cap: float) -> tuple[float, list[str] | None]:
    """The seconds, and the rows unless it was stopped."""
    started = perf_counter()
    try:
        rows = connection.execute(file.read_text()).fetchall()
    except psycopg.errors.QueryCanceled:
        return cap, None
    return perf_counter() - started, sorted(map(repr, rows))


def record_and_tune(admin: str, url: str, files: Sequence[Path], options: argparse.Namespace) -> None:
    """A scratch server's statistics end with it, so there the two are one step."""
    done, tuned = options.work / "run.txt", options.work / "tuned.jsonl"
    if tuned.exists():
        return
    if not (options.database and done.exists()):
        with psycopg.connect(admin, autocommit=True) as connection:
            connection.execute(_SETUP)
        done.write_text("")
    with connected(url, options.cap) as connection, done.open("a", buffering=1) as log:
        for file in (each for each in files if each.stem not in done.read_text().split()):
            print(file.stem, f"{run(connection, file, options.cap)[0]:.3f}s", file=log)
    budget, store = f"{options.budget * len(files)}s", options.work / "store"
    command = [sys.executable, "-m", "joinwise", "tune", admin if options.superuser else url]
    command += ["--budget", budget, "--store", str(store), "--json"]
    tuned.write_text(subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout)


def replayed(url: str, relay: Proxy, file: Path, cap: float, was_stopped: bool) -> Result:
    """A query that was stopped at the cap is not run directly again."""
    times: dict[str, list[float]] = {"native": [cap] * was_stopped, "ours": []}
    rows, before = {"native": None}, relay.counters()["pins_served_total"]
    with connected(url, cap) as direct, connected(relay.url, cap) as through:
        for _ in range(_ROUNDS):
            for side, connection in (("native", direct), ("ours", through)):
                if sum(times[side]) < _ENOUGH_SECONDS:
                    seconds, rows[side] = run(connection, file, cap)
                    times[side].append(seconds)
    return {
        "query": file.stem,
        "served": relay.counters()["pins_served_total"] > before,
        "equal": None if None in rows.values() else rows["native"] == rows["ours"],
        **{side: median(each) for side, each in times.items()},
    }


def report(results: Sequence[Result], outcomes: Sequence[Result], cap: float) -> None:
    for each in results:
        times = "".join(f"{1000 * each[side]:10.1f}" for side in ("native", "ours"))
        print(f"{each['query']:8}{times} ms{each['native'] / each['ours']:9.2f}x  {'served' * each['served']}")
    ended = [each for each in results if each["native"] < cap]
    for label, part in (("all queries", results), ("those that end natively", ended)):
        before, after = (sum(each[side] for each in part) for side in ("native", "ours"))
        print(f"{label} ({len(part)}): {before:.2f} s -> {after:.2f} s, {1 - after / before:.1%} of the time is gone")
    print(f"tune's own estimate: {sum(each['removed_share'] for each in outcomes):.1%}")
    print(f"served: {sum(each['served'] for each in results)} of {len(results)}")
    worst = max(results, key=lambda each: each["ours"] / each["native"])
    print(f"the worst is {worst['query']}, which takes {worst['ours'] / worst['native']:.2f}x as long")
    report_rows(results)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--database", help="a superuser's URL for one that holds the data already")
    parser.add_argument("--only", nargs="+", default=["*"], metavar="PATTERN", help="of the queries' names")
    parser.add_argument("--budget", type=float, default=10.0, help="seconds for each query")
    parser.add_argument("--cap", type=float, default=CAP_SECONDS, help="seconds at which a run is stopped")
    parser.add_argument("--superuser", action="store_true", help="tune as the superuser")
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    files = sorted((options.data / "queries").glob("*.sql"))
    files = [file for file in files if any(fnmatch(file.stem, each) for each in options.only)]
    with ExitStack() as stack:
        if not (admin := options.database):
            settings = {**SERVER_SETTINGS, "shared_preload_libraries": "pg_stat_statements"}
            admin = database_url(stack.enter_context(scratch_postgres(settings)), "workload")
            load_postgres(options.data, admin)
        url = role_url(admin, _ROLE)
        record_and_tune(admin, url, files, options)
        relay = stack.enter_context(proxy(url, "--store", options.work / "store"))
        first_runs = dict(map(str.split, (options.work / "run.txt").read_text().splitlines()))
        for file in files:
            if not (measured := options.work / f"{file.stem}.json").exists():
                was_stopped = float(first_runs[file.stem].rstrip("s")) >= options.cap
                measured.write_text(json.dumps(replayed(url, relay, file, options.cap, was_stopped)))
    results = [json.loads((options.work / f"{file.stem}.json").read_text()) for file in files]
    report(results, [*map(json.loads, (options.work / "tuned.jsonl").read_text().splitlines())], options.cap)


if __name__ == "__main__":
    main()
