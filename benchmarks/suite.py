"""The benchmarks that `python -m benchmarks` runs, each as the command line of a module in this package.

A word in braces stands for what the method of that name in `lab.Lab` gives. The module writes JSON to `{output}`.
"""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

OUTPUT = "output.json"
_DISCOVERY_CAP = 30


def _output(work: Path) -> dict[str, Any]:
    return dict(json.loads((work / OUTPUT).read_text()))


def _steps(work: Path) -> dict[str, Any]:
    return {"queries": [{"query": name} | figures for name, figures in _output(work).items()]}


def _discovered(work: Path) -> dict[str, Any]:
    outcomes = map(json.loads, (work / "tuned.jsonl").read_text().splitlines())
    queries = [json.loads(file.read_text()) for file in sorted(work.glob("*.json"))]
    estimate = sum(each["removed_share"] for each in outcomes)
    return {"cap": _DISCOVERY_CAP, "estimated_share": estimate, "queries": queries}


class Benchmark(NamedTuple):
    command: str
    read: Callable[[Path], dict[str, Any]] = _output  # its figures, from the folder that it worked in


def _speed(arguments: str) -> Benchmark:
    return Benchmark(f"speed {arguments} --searches {{work}}/searches.json --output {{output}}")


def _cases(arguments: str) -> Benchmark:
    return Benchmark(f"field {arguments} --budget 30s --server {{server}} --output {{output}}", _steps)


def _templates(data: str) -> Benchmark:
    return Benchmark(f"templates {{data:{data}}} {{work}} --database {{reader:{data}}} --cap 10 --output {{output}}")


def _discovery(*options: str) -> Benchmark:
    """Always on a server of its own, since another's statistics and log would hold other statements too."""
    return Benchmark(" ".join(["discovery {data:genes} {work}", f"--cap {_DISCOVERY_CAP}", *options]), _discovered)


def _unseen(arguments: str, tune_seconds: int = 0) -> Benchmark:
    return Benchmark(f"unseen {arguments} --tune-seconds {tune_seconds} --output {{output}}")


def _held_out(data: str, arguments: str) -> Benchmark:
    return _speed(f"{{data:{data}}} --queries benchmarks/held_out/{data} {arguments} --cap 10")


SUITE = {
    "held-out-genes": _held_out("genes", "--database {reader:genes} --search-caps 1.5 30"),
    "held-out-lahman": _held_out("lahman", "--database {reader:lahman}"),
    "held-out-duckdb": _held_out("genes", "--engine duckdb"),
    "held-out-reports": _cases("benchmarks/held_out/reports"),
    "dsb": _speed(
        "{data:dsb} --database {reader:tpcds} --every 3 --rewrites {data:dsb/rewrites} --seconds-per-query 15 --cap 10"
    ),
    "sqlstorm": _speed("{data:sqlstorm} --database {reader:tpch} --native-between 0.05 5 --seconds-per-query 10"),
    "genes": _speed("{data:genes} --database {reader:genes} --only *b --search-caps 1.5 30 --cap 10"),
    "lahman": _speed("{data:lahman} --database {reader:lahman}"),
    "counting": _speed(
        "{data:genes} --database {reader:genes} --queries {counting:ranges} --every 2 --search-caps 1.5 30"
    ),
    "defaults": _speed("{data:lahman} --database {untuned:lahman} --seconds-per-query 5"),
    "duckdb-genes": _speed("{data:genes} --engine duckdb --only *b --cap 10"),
    "duckdb-counting": _speed("{data:genes} --engine duckdb --queries {counting:ranges} --every 2"),
    "spark": _speed("{data:genes} --engine spark --only *b --every 2"),
    "field": _cases("{data:field}"),
    "reports": _cases("benchmarks/reports"),
    "outside-reports": _cases("{data:reports} --only 0[14567]* 1[1-9]* 20*"),  # the others' fixes are no rewrites
    "indexed": Benchmark("indexes reports benchmarks/indexed --server {server} --output {output}", _steps),
    "templates-genes": _templates("genes"),
    "templates-lahman": _templates("lahman"),
    "unseen-genes": _unseen("{data:genes} --database {reader:genes} --cap 5"),
    "unseen-lahman": _unseen("{data:lahman} --database {reader:lahman}", tune_seconds=3),
    "unseen-counting": _unseen("{data:genes} --database {reader:genes} --queries {counting:mixed}"),
    "unseen-duckdb-genes": _unseen("{data:genes} --engine duckdb --cap 2"),
    "unseen-duckdb-lahman": _unseen("{data:lahman} --engine duckdb --cap 2"),
    "discovery": _discovery(),
    "discovery-superuser": _discovery("--superuser"),
    "application": Benchmark("application --output {output}"),
    "large-joins": Benchmark("large_joins --server {server} --output {output}", _steps),
    "growth": Benchmark("growth {data:genes} --output {output}", _steps),
    "workloads": Benchmark("workloads --output {output}", _steps),
    "hooks": Benchmark("hooks --output {output}"),
    "proxy": Benchmark("proxy --output {output}"),
    "interfaces": Benchmark("interfaces {data:tpch/tables} --job {data:job} --output {output}"),
}
