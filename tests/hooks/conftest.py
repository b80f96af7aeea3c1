import time

import psycopg
import pytest

from harness.clubs import SCHEMA
from joinwise.serving import plan_cache
from joinwise.store import Store


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "store")


@pytest.fixture(scope="session")
def clubs_database(new_postgres_database):
    return new_postgres_database()


@pytest.fixture
def url(clubs_database):
    with psycopg.connect(clubs_database) as connection:
        connection.execute(f"DROP SCHEMA IF EXISTS public, other CASCADE; CREATE SCHEMA public; {SCHEMA}")
        connection.execute("GRANT USAGE ON SCHEMA public TO PUBLIC")
    return clubs_database


@pytest.fixture
def admin(url):
    """A connection with no hook."""
    with psycopg.connect(url, autocommit=True, prepare_threshold=None) as connection:
        yield connection


@pytest.fixture
def eventually(monkeypatch):
    """Waits for something that the hooks' thread does."""
    monkeypatch.setattr(plan_cache, "_INTERVAL_SECONDS", 0.05)

    def wait(condition):
        deadline = time.monotonic() + 30
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.02)

    return wait
