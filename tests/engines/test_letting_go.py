"""A client that is suspended, or hangs, does not keep a migration waiting."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest

from joinwise.core.errors import Suspended, TimedOut
from joinwise.core.plan import Plan
from joinwise.engines import open_engine
from joinwise.engines.postgres import lease

ENDLESS_ROWS = "SELECT generate_series(1, 1000000000), repeat('x', 1000) FROM t"
CLIENT = """
import sys
from joinwise.core.plan import Plan
from joinwise.engines import open_engine
from joinwise.engines.postgres import lease
lease.TERM = 2
open_engine(sys.argv[1]).run(Plan(sys.argv[2]), 600)
"""


@pytest.fixture(scope="module")
def url(new_postgres_database):
    return new_postgres_database("CREATE TABLE t AS SELECT 1 AS n; CREATE TABLE u AS SELECT 1 AS n")


def migrate(url):
    with psycopg.connect(url) as connection:
        connection.execute("SET lock_timeout = '7s'; LOCK t")


def wait_for_a_lock(url, condition):
    with psycopg.connect(url, autocommit=True) as connection:
        for _ in range(3000):
            if connection.execute(f"SELECT 1 FROM pg_locks WHERE {condition}").fetchall():
                return
            time.sleep(0.01)
    raise AssertionError("no such lock was asked for")


@pytest.mark.parametrize("sql", ["SELECT pg_sleep(600) FROM t", ENDLESS_ROWS])
def test_a_suspended_client(url, sql):
    command = [sys.executable, "-c", CLIENT, url, sql]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True) as client:
        try:
            wait_for_a_lock(url, "relation = 't'::regclass")
            os.killpg(client.pid, signal.SIGSTOP)
            migrate(url)
            os.killpg(client.pid, signal.SIGCONT)
            assert "while joinwise was suspended" in client.communicate(timeout=60)[1]
        finally:
            client.kill()


def test_a_client_that_stops_reading(url, monkeypatch):
    monkeypatch.setattr(lease, "TERM", 2)
    with closing(open_engine(url)) as engine, pytest.raises(Suspended):
        engine.run(Plan(ENDLESS_ROWS), 600, lambda rows: migrate(url))


def test_a_live_client_outlasts_the_term(url, monkeypatch):
    monkeypatch.setattr(lease, "TERM", 2)
    with closing(open_engine(url)) as engine:
        assert engine.run(Plan("SELECT pg_sleep(3.2) FROM t"), 600) > 3


def test_it_holds_no_lock_while_it_waits_for_a_migration(url):
    both = Plan("SELECT 1 FROM t, u")
    with closing(open_engine(url)) as engine, ThreadPoolExecutor() as pool, psycopg.connect(url) as migration:
        migration.execute("LOCK u")
        with pytest.raises(TimedOut):
            engine.run(both, 0.1)
        rows = []
        run = pool.submit(engine.run, both, 60, rows.extend)
        wait_for_a_lock(url, "relation = 'u'::regclass AND NOT granted")
        migration.execute("LOCK t")
        migration.commit()
        run.result()
    assert rows == [("1",)]
