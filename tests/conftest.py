import os
import secrets
from pathlib import Path

import psycopg
import pytest
from hypothesis import HealthCheck, settings

from joinwise.engines.scratch import scratch_postgres

# The networks are tiny, so compiling them well takes longer than training them.
os.environ["JAX_DISABLE_MOST_OPTIMIZATIONS"] = "1"

settings.register_profile("seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--server-defaults", action="store_true", help="leave PostgreSQL's settings at their defaults")
    parser.addoption("--regenerate", action="store_true", help="write the SQL of the golden files again")


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("needs the benchmark data in ../shared")
    return folder


@pytest.fixture(scope="session")
def postgres_server(pytestconfig):
    """The superuser's URL on a scratch server."""
    with scratch_postgres({"shared_buffers": "128MB"}, is_tuned=not pytestconfig.getoption("server_defaults")) as url:
        yield url


@pytest.fixture(scope="session")
def new_postgres_database(postgres_server):
    """Makes a database, runs a script in it, and gives the superuser's URL for it."""

    def make(script=""):
        name = f"test_{secrets.token_hex(4)}"
        with psycopg.connect(postgres_server, autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        url = f"{postgres_server.rpartition('/')[0]}/{name}"
        if script:
            with psycopg.connect(url, autocommit=True) as connection:
                connection.execute(script)
        return url

    return make
