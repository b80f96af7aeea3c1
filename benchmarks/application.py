"""Tune an Oscar shop from its database's URL alone, and request its pages directly and through `joinwise proxy`.

python -m benchmarks.application [--output FILE]

It needs `pip install 'django-oscar[sorl-thumbnail]==4.2.1'`. joinwise sees one pass of the pages, and the passes that
are timed have other values. Then the advised indexes are built, and all of that is done again.
"""

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from itertools import accumulate
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

import psycopg

from benchmarks.datasets import SERVER_SETTINGS, role_url
from benchmarks.speed import Result
from harness.relays import proxy
from joinwise.core.outcome import Verdict
from joinwise.engines.scratch import scratch_postgres
from joinwise.workload.splitter import split

AS_IT_WAS, PINS, BOTH = "As it was", "Pins", "Indexes and pins"

_SEEN, _TIMED = 0, 1  # the seeds of the pages' values
_ROUNDS, _SECONDS_PER_STATEMENT, _ADVICE_SECONDS, _SLOWER = 2, 10, 180, 1.5
_SETUP = """
CREATE ROLE shop LOGIN PASSWORD 'shop';
CREATE ROLE tuner LOGIN PASSWORD 'tuner' IN ROLE pg_read_all_data, pg_read_all_stats;
GRANT CREATE ON SCHEMA public TO shop;
CREATE EXTENSION pg_stat_statements;
CREATE EXTENSION pg_trgm;
"""
_SECONDS = "SELECT total_exec_time / 1000 FROM pg_stat_statements WHERE userid = 'shop'::regrole ORDER BY 1 DESC"


class Shop:
    def __init__(self, admin: psycopg.Connection, url: str, folder: Path) -> None:
        self.admin, self.folder = admin, folder
        self.url, self.tuner = role_url(url, "shop"), role_url(url, "tuner")
        admin.execute(_SETUP)
        self._run(self.url, "data")

    def visit(self, url: str, seed: int) -> Result:
        """One pass of the pages, which is then all that the server's statistics hold."""
        self.admin.execute("SELECT pg_stat_statements_reset()")
        result = json.loads(self._run(url, "pages", str(seed)))
        return result | {"statements": [seconds for (seconds,) in self.admin.execute(_SECONDS)]}

    def tune(self) -> Result:
        """The budget counts the statements that hold nine tenths of the time."""
        seconds = self.visit(self.url, _SEEN)["statements"]
        budget = _SECONDS_PER_STATEMENT * (1 + sum(each < 0.9 * sum(seconds) for each in accumulate(seconds)))
        outcomes = self._joinwise("tune", budget)
        return {
            "budget": budget,
            "found": len(outcomes),
            "pinned": sum(each["verdict"] == Verdict.PINNED for each in outcomes),
            "estimated_share": sum(each["removed_share"] for each in outcomes),
        }

    def build_advice(self) -> int:
        self.visit(self.url, _SEEN)
        advice = self._joinwise("indexes", _ADVICE_SECONDS)
        for piece in advice:
            for statement in split(piece["sql"]):
                self.admin.execute(statement.text)
        return sum(each["kind"] == "index" for each in advice)

    def timed(self) -> tuple[list[Result], ...]:
        """The direct passes, those through the proxy, and the proxy's first."""
        with proxy(self.url, "--store", self.folder / "store") as relay:
            first = self.visit(relay.url, _TIMED)
            passes = [self.visit(url, _TIMED) for _ in range(_ROUNDS) for url in (self.url, relay.url)]
        return passes[::2], passes[1::2], [first]

    def _joinwise(self, command: str, budget: int) -> list[Result]:
        options = f"--budget={budget}s", f"--store={self.folder}/store", "--json"
        return [json.loads(line) for line in _output("joinwise", command, self.tuner, *options).splitlines()]

    def _run(self, url: str, module: str, *arguments: str) -> str:
        return _output(f"benchmarks.shop.{module}", *arguments, SHOP_DATABASE=url, SHOP_MEDIA=str(self.folder))


def _output(module: str, *arguments: str, **variables: str) -> str:
    command = [sys.executable, "-m", module, *arguments]
    return subprocess.check_output(command, env=os.environ | variables, text=True)


def compared(passes: Sequence[Result], original: Sequence[Result]) -> Result:
    """It prints each text's seconds a call, and the pages that differ."""

    def wait(sql: str, among: Sequence[Result]) -> float:
        return mean(each["waits"].get(sql, 0) for each in among) / calls[sql]

    calls, expected = original[0]["calls"], original[0]["pages"]
    waits = {sql: (wait(sql, original), wait(sql, passes)) for sql in calls}
    other_pages = {page[0] for each in passes for page in each["pages"] if page not in expected}
    print(json.dumps({"calls": calls, "waits": waits, "other_pages": sorted(other_pages)}))
    return {
        "database": mean(sum(each["statements"]) for each in passes),
        "wait": mean(sum(each["waits"].values()) for each in passes),
        "slower": [(before, after) for before, after in waits.values() if after > _SLOWER * before],
        "other_pages": len(other_pages),
    }


def measure(shop: Shop) -> Result:
    shop.visit(shop.url, _TIMED)  # a visitor's first page may make a basket
    tuned = shop.tune()
    original, pinned, first = shop.timed()
    indexes = shop.build_advice()
    shop.tune()
    indexed, both, _ = shop.timed()
    setups = {
        AS_IT_WAS: original,
        PINS: pinned,
        "Pins, in the proxy's first pass": first,
        "The advised indexes alone": indexed,
        BOTH: both,
    }
    return tuned | {
        "calls": sum(original[0]["calls"].values()),
        "texts": len(original[0]["calls"]),
        "indexes": indexes,
        "setups": {label: compared(passes, original) for label, passes in setups.items()},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--output", type=Path)
    options = parser.parse_args()
    if not find_spec("oscar"):
        parser.error("Oscar is not installed; --help says how to install it")
    with (
        scratch_postgres({**SERVER_SETTINGS, "shared_preload_libraries": "pg_stat_statements"}) as url,
        psycopg.connect(url, autocommit=True) as admin,
        TemporaryDirectory() as folder,
    ):
        result = json.dumps(measure(Shop(admin, url, Path(folder))))
    print(result)
    if options.output:
        options.output.write_text(result)


if __name__ == "__main__":
    main()
