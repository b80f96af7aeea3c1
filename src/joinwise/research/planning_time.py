"""DDOS Figure 6: planning time against the number of joins. Processor time keeps other work out of it."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from statistics import median
from time import process_time

from joinwise.research.job import Query
from joinwise.research.lab import Lab
from joinwise.research.results import Result, chart
from joinwise.research.table1 import NAMES, Solver, entrant

Runner = Callable[[Query], float]  # the seconds that planning a query takes

_REPEATS = 3


def planning_time(lab: Lab, others: Mapping[str, Runner] | None = None) -> Result:
    """`others` adds planners that are timed some other way, such as an engine's."""
    training, _ = lab.job.split(0)
    stopwatches = {name: _runner(entrant(name)(lab, training, lab.seeds[0])) for name in NAMES} | dict(others or {})
    by_joins: dict[int, list[Query]] = defaultdict(list)
    for query in {query.template: query for query in lab.job.queries}.values():
        by_joins[len(query.known.graph.relations) - 1].append(query)
    joins = sorted(by_joins)
    figure, axes = chart("joins", "milliseconds")
    rows = []
    for index, (name, runner) in enumerate(stopwatches.items()):
        times = [1000 * median(runner(query) for query in by_joins[count] * _REPEATS) for count in joins]
        axes.semilogy(joins, times, "o-" if index < 6 else "s--", label=name, markersize=3)
        rows.append([name, *(f"{time:.1f}" for time in times)])
        lab.say(f"timed {name}")
    figure.legend(loc="outside right center")
    return Result(["Milliseconds at this many joins", *map(str, joins)], rows, figure)


def _runner(solve: Solver) -> Runner:
    def seconds(query: Query) -> float:
        started = process_time()
        solve(query)
        return process_time() - started

    return seconds
