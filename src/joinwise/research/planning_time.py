"""DDOS Figure 6: planning time against the number of joins. Processor time keeps other work out of it."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from time import process_time

import psycopg

from joinwise.core.errors import Rejected
from joinwise.engines.scratch import scratch_postgres
from joinwise.research.job import JobQuery
from joinwise.research.lab import Lab
from joinwise.research.results import Result, chart
from joinwise.research.table1 import NAMES, Solver, entrant

Timer = Callable[[JobQuery], float]  # the seconds that planning a query takes

_REPEATS = 3


def planning_time(lab: Lab) -> Result:
    training, _ = lab.job.split(0)
    timers = {name: _timer(entrant(name)(lab, training, lab.seeds[0])) for name in NAMES}
    by_joins: dict[int, list[JobQuery]] = defaultdict(list)
    for query in {query.template: query for query in lab.job.queries}.values():
        by_joins[len(query.known.graph.relations) - 1].append(query)
    joins = sorted(by_joins)
    figure, axes = chart("joins", "milliseconds")
    rows = []
    with _postgres_timer(lab.job.folder) as timers["PostgreSQL"]:
        for index, (name, timer) in enumerate(timers.items()):
            times = [1000 * median(map(timer, by_joins[count] * _REPEATS)) for count in joins]
            axes.semilogy(joins, times, "o-" if index < 6 else "s--", label=name, markersize=3)
            rows.append([name, *(f"{time:.1f}" for time in times)])
            lab.say(f"timed {name}")
    figure.legend(loc="outside right center")
    return Result(["Milliseconds at this many joins", *map(str, joins)], rows, figure)


def _timer(solve: Solver) -> Timer:
    def seconds(query: JobQuery) -> float:
        started = process_time()
        solve(query)
        return process_time() - started

    return seconds


@contextmanager
def _postgres_timer(folder: Path) -> Iterator[Timer]:
    """On a scratch server, whose tables are empty because the benchmark's rows are not at hand."""

    def seconds(query: JobQuery) -> float:
        text = (folder / "queries" / f"{query.name}.sql").read_text()
        ((explained,),) = connection.execute(f"EXPLAIN (SUMMARY, FORMAT JSON) {text}")
        return float(explained[0]["Planning Time"]) / 1000

    with scratch_postgres() as url, psycopg.connect(url, autocommit=True) as connection:
        try:
            for script in filter(Path.exists, (folder / "schema.sql", folder / "fkindexes.sql")):
                connection.execute(script.read_text())
            yield seconds
        except psycopg.Error as error:
            raise Rejected(f"PostgreSQL refused the benchmark in {folder}: {error}") from None
