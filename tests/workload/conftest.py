from collections.abc import Iterator

import pytest

from joinwise.engines.scratch import scratch_postgres


@pytest.fixture(scope="session")
def logging_server() -> Iterator[str]:
    """A server that logs in all three formats at once. Each connection chooses what is logged."""
    settings = {
        "logging_collector": "on",
        "log_destination": "stderr,csvlog,jsonlog",
        "shared_preload_libraries": "pg_stat_statements,auto_explain",
        "shared_buffers": "16MB",
    }
    with scratch_postgres(settings) as url:
        yield url
