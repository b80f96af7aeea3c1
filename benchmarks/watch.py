"""Run `joinwise watch` beside the proxy, under an application that changes.

python -m benchmarks.watch [--minutes 60] [--load 0.1] [--no-record] [--keep FOLDER]

It times how long each new slow query takes to be served fast, and how long that takes again after each migration.
One of each comes first, and then a mixed load of reads and writes for --minutes. New queries, migrations, bulk writes
and restarts of the server go on throughout. `watch` is killed and the proxy restarted three times in the first third,
so that both live long enough to show their memory. Every result is compared with that of a query written by hand,
which is run directly.
"""

import argparse
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from itertools import count, cycle
from pathlib import Path
from time import monotonic, sleep

import psycopg

from benchmarks.datasets import role_url
from harness.relays import proxy
from joinwise.engines.scratch import run_program, scratch_postgres

_SHOPS, _PAUSE, _PATIENCE = 6, 0.2, 600.0
_SETUP = f"""
CREATE EXTENSION pg_stat_statements;
CREATE TABLE item AS SELECT n AS id, n % {_SHOPS} AS shop, 'kind ' || n % 5 AS kind, n % 7 > 0 AS is_sold
  FROM generate_series(0, 59) n;
CREATE TABLE sale AS SELECT n AS id, n % 60 AS item, 'note ' || n % 13 AS note, n % 17 AS size
  FROM generate_series(1, 12000) n;
CREATE TABLE review AS SELECT n AS id, n % 60 AS item, n % 11 AS stars, n % 19 AS votes FROM generate_series(1, 9000) n;
ALTER TABLE item ADD PRIMARY KEY (id);
CREATE INDEX ON sale (id);
CREATE INDEX ON sale (item);
CREATE INDEX ON review (item);
CREATE ROLE tuner LOGIN PASSWORD 'tuner' IN ROLE pg_read_all_data, pg_read_all_stats;
ANALYZE;
"""
_SLOW = """SELECT i.kind, count(DISTINCT s.{0}) AS sold, count(DISTINCT r.{1}) AS rated
FROM item i JOIN sale s ON s.item = i.id JOIN review r ON r.item = i.id
WHERE i.shop = {{0}} AND i.is_sold = true GROUP BY i.kind"""
_BY_HAND = """WITH own AS (SELECT * FROM item WHERE shop = {{0}} AND is_sold)
SELECT kind, (SELECT count(DISTINCT sale.{0}) FROM sale JOIN own o ON o.id = item WHERE o.kind = own.kind),
  (SELECT count(DISTINCT {1}) FROM review JOIN own o ON o.id = item WHERE o.kind = own.kind)
FROM own GROUP BY kind"""
_QUERIES = [(_SLOW.format(a, b), _BY_HAND.format(a, b)) for a in ("note", "size", "id") for b in ("stars", "votes")]


class Bench:
    def __init__(self, url: str, folder: Path, options: argparse.Namespace) -> None:
        self.url, self.folder, self.options = url, folder, options
        self.counts: Counter[str] = Counter()
        self.queries = 0  # that the application has come to send
        self._random, self._ids, self._lengths = random.Random(0), count(100_000), count(100)
        self._shared = ["--store", folder / "store", *(["--record", folder / "slow.jsonl"] * options.record)]
        self._proxying = ExitStack()
        self._connect_directly().execute(_SETUP)
        for _, by_hand in _QUERIES:  # a fault in one must not wait for its turn
            self._direct.execute(by_hand.format(0))
        self.restart_proxy()
        self._start_watch()

    def close(self) -> None:
        self.watch.terminate()
        self.watch.wait()
        self._proxying.close()

    def request(self, sql: str, by_hand: str | None = None) -> float:
        started = monotonic()
        self.counts["requests"] += 1
        try:
            cursor = self._client.execute(sql)
            rows, seconds = sorted(cursor.fetchall()) if cursor.description else None, monotonic() - started
        except psycopg.Error as error:
            self.counts["failed"] += 1
            print(f"failed: {error}", flush=True)
            self._client = psycopg.connect(self._proxy.url, autocommit=True)
            return float("inf")
        self.counts["wrong"] += rows is not None and rows != sorted(self._direct.execute(by_hand or sql))
        return seconds

    def slow_request(self, query: int) -> tuple[float, bool]:
        """Its seconds, and whether a pin served it."""
        shop, before = self._random.randrange(_SHOPS), self._proxy.counters()["pins_served_total"]
        seconds = self.request(*(each.format(shop) for each in _QUERIES[query]))
        is_served = self._proxy.counters()["pins_served_total"] > before
        self.counts.update({"slow requests": 1, "served": is_served})
        return seconds, is_served

    def keep_busy(self, until: float) -> None:
        while monotonic() < until:
            self._any_request()
            sleep(_PAUSE)

    def _any_request(self) -> None:
        draw, item = self._random.random(), self._random.randrange(60)
        if draw < 0.04:
            self.slow_request(self._random.randrange(self.queries))
        elif draw < 0.1:
            self.request(f"INSERT INTO sale VALUES ({(key := next(self._ids))}, {item}, 'note {key % 97}', {key % 89})")
        else:
            self.request(f"SELECT note, size FROM sale WHERE id = {self._random.randrange(12_000)}")

    def _time_until_served(self, event: str, query: int) -> None:
        """Until three calls in a row are served, each in under half the time of the first."""
        started, (native, _), streak = monotonic(), self.slow_request(query), 0
        while streak < 3 and monotonic() < started + _PATIENCE:
            self.keep_busy(until=monotonic() + (1 if streak else 3))
            seconds, is_served = self.slow_request(query)
            streak = streak + 1 if is_served and seconds < native / 2 else 0
        result = f"{1000 * native:.0f} ms -> {1000 * seconds:.0f} ms" if streak == 3 else "not served"
        print(f"{event}: {result} after {monotonic() - started:.0f} s", flush=True)

    def add_query(self) -> None:
        self.queries += 1
        self._time_until_served("a new slow query", self.queries - 1)

    def migrate(self) -> None:
        self._direct.execute(f"ALTER TABLE sale ALTER note TYPE varchar({next(self._lengths)}); ANALYZE sale")
        self._time_until_served("after a migration", 0)

    def write_in_bulk(self) -> None:
        self._direct.execute("UPDATE review SET votes = (votes + id) % 23 WHERE id % 3 = 0")

    def restart_server(self) -> None:
        """The application connects again, as it would have to without joinwise."""
        (data,) = self._direct.execute("SHOW data_directory").fetchone()
        mode = ("fast", "immediate")[self.counts["restart_server"] % 2]
        run_program("pg_ctl", "restart", "--wait", "-m", mode, "-D", data, "-l", f"{data}/server.log")
        self._connect_directly()
        self._client = psycopg.connect(self._proxy.url, autocommit=True)

    def restart_proxy(self) -> None:
        self._proxying.close()
        self._proxy = self._proxying.enter_context(proxy(self.url, *self._shared))
        self._client = psycopg.connect(self._proxy.url, autocommit=True)
        self._proxying.callback(lambda: self._client.close())

    def kill_watch(self) -> None:
        self.watch.kill()
        self.watch.wait()
        self._start_watch()

    def usage(self) -> str:
        if self.watch.poll() is not None:
            raise SystemExit(f"watch has ended with status {self.watch.returncode}")
        resident = int(re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{self.watch.pid}/status").read_text())[0])
        store = sum(file.stat().st_size for file in (self.folder / "store").glob("*.sqlite"))
        return (
            f"watch {resident * 1024 / 1e6:.0f} MB, proxy {self._proxy.megabytes():.0f} MB, store {store / 1e6:.2f} MB"
        )

    def tally(self) -> str:
        return ", ".join(f"{name}: {number}" for name, number in {"failed": 0, "wrong": 0, **self.counts}.items())

    def _connect_directly(self) -> psycopg.Connection:
        self._direct = psycopg.connect(self.url, autocommit=True, options="-c pg_stat_statements.track=none")
        return self._direct

    def _start_watch(self) -> None:
        url = role_url(self.url, "tuner")
        command = [sys.executable, "-m", "joinwise", "watch", url, "--load", self.options.load, *self._shared]
        with (self.folder / "watch.log").open("a") as log:
            self.watch = subprocess.Popen([*map(str, command)], stdout=log, stderr=log)


def mixed_load(bench: Bench, seconds: float) -> None:
    routine = cycle([bench.add_query, bench.restart_server, bench.write_in_bulk, bench.migrate])
    events: list[tuple[float, Callable[[], None]]] = [((n + 0.5) * seconds / 16, next(routine)) for n in range(16)]
    events += [(n * seconds / 9 - 1, bench.kill_watch) for n in (1, 2, 3)]
    events += [((n - 0.5) * seconds / 9, bench.restart_proxy) for n in (1, 2, 3)]
    started = monotonic()

    def show_usage() -> None:
        print(f"{(monotonic() - started) / 60:5.1f} min: {bench.usage()}; {bench.tally()}", flush=True)

    events += [(n * seconds / 20, show_usage) for n in range(1, 21)]
    for at, event in sorted(events, key=lambda pair: pair[0]):
        bench.keep_busy(until=started + at)
        event()
        bench.counts.update([event.__name__] if event is not show_usage else [])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--minutes", type=float, default=60.0, help="of mixed load")
    parser.add_argument("--load", type=float, default=0.1)
    parser.add_argument("--no-record", dest="record", action="store_false", help="go by the server's views alone")
    parser.add_argument("--keep", type=Path, help="a new folder for the store, the record and the log of decisions")
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = options.keep or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        folder.mkdir(parents=True, exist_ok=True)
        settings = {"shared_preload_libraries": "pg_stat_statements", "shared_buffers": "64MB"}
        bench = Bench(stack.enter_context(scratch_postgres(settings)), folder, options)
        stack.callback(bench.close)
        bench.add_query()
        bench.migrate()
        if options.minutes:
            mixed_load(bench, 60 * options.minutes)
        print(bench.tally())


if __name__ == "__main__":
    main()
