"""Statements from wherever people keep them: .sql files, PostgreSQL's logs and pg_stat_statements."""

from joinwise.workload.logformats import log_line
from joinwise.workload.pg_stat_statements import PG_STAT_STATEMENTS_SQL, from_pg_stat_statements
from joinwise.workload.result import Workload
from joinwise.workload.sources import read_workload

__all__ = ["PG_STAT_STATEMENTS_SQL", "Workload", "from_pg_stat_statements", "log_line", "read_workload"]
