"""Adds PostgreSQL's own planning time to that of the planners."""

from pathlib import Path

import psycopg

from joinwise.core.errors import Rejected
from joinwise.engines.scratch import scratch_postgres
from joinwise.research.job import Query
from joinwise.research.lab import Lab
from joinwise.research.planning_time import planning_time
from joinwise.research.results import Result


def planning_time_with_postgres(lab: Lab) -> Result:
    """On a scratch server, whose tables are empty because the benchmark's rows are not at hand."""

    def seconds(query: Query) -> float:
        text = (lab.job.folder / "queries" / f"{query.name}.sql").read_text()
        ((explained,),) = connection.execute(f"EXPLAIN (SUMMARY, FORMAT JSON) {text}")
        return float(explained[0]["Planning Time"]) / 1000

    with scratch_postgres() as url, psycopg.connect(url, autocommit=True) as connection:
        try:
            for script in filter(Path.exists, (lab.job.folder / name for name in ("schema.sql", "fkindexes.sql"))):
                connection.execute(script.read_text())
            return planning_time(lab, {"PostgreSQL": seconds})
        except psycopg.Error as error:
            raise Rejected(f"PostgreSQL refused the benchmark in {lab.job.folder}: {error}") from None
