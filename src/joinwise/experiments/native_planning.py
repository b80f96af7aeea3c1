"""PostgreSQL's own planning time on the Join Order Benchmark."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import psycopg

from joinwise.core.errors import Rejected
from joinwise.engines.scratch import scratch_postgres
from joinwise.experiments.job import Query


@contextmanager
def postgres_stopwatch(job: Path) -> Iterator[Callable[[Query], float]]:
    """On a scratch server, whose tables are empty because the benchmark's rows are not at hand."""

    def seconds(query: Query) -> float:
        text = (job / "queries" / f"{query.name}.sql").read_text()
        ((explained,),) = connection.execute(f"EXPLAIN (SUMMARY, FORMAT JSON) {text}")
        return float(explained[0]["Planning Time"]) / 1000

    with scratch_postgres() as url, psycopg.connect(url, autocommit=True) as connection:
        try:
            connection.execute((job / "schema.sql").read_text())
            yield seconds
        except psycopg.Error as error:
            raise Rejected(f"PostgreSQL refused the benchmark in {job}: {error}") from None
