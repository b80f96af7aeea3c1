"""Statements from wherever people keep them: .sql files, PostgreSQL's logs and pg_stat_statements."""

from joinwise.workload.result import Workload
from joinwise.workload.sources import read_workload

__all__ = ["Workload", "read_workload"]
