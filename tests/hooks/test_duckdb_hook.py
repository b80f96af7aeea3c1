import os
import signal
import subprocess
import sys
import threading
import time
from dataclasses import replace

import duckdb
import numpy as np
import pytest
from handmade import pin_of

import joinwise
from harness.clubs import SCHEMA
from joinwise.workload import read_workload

QUERY = (
    "SELECT 'native' AS how, c.* FROM clubs c JOIN early e ON e.club_id = c.id "
    "WHERE slug <> {} AND e.id < {} ORDER BY e.id"
)
REWRITE = (
    "SELECT current_setting('disabled_optimizers') AS how, c.id, c.slug "
    "FROM members m JOIN clubs c ON m.club_id = c.id WHERE m.id < least(4, {2}) AND slug <> {1} ORDER BY m.id"
)
TUNED = QUERY.format("'club-2'", 9)
ROWS = [(3, "club-3"), (4, "club-4")]


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    path = tmp_path_factory.mktemp("duckdb") / "clubs.duckdb"
    with duckdb.connect(path) as connection:
        connection.execute(SCHEMA + "CREATE VIEW early AS SELECT id, club_id FROM members WHERE id < 4")
    return path.read_bytes(), pin_of(path, TUNED, REWRITE, ["clubs", "early", "members"])


@pytest.fixture
def pin(made):
    return made[1]


@pytest.fixture
def path(tmp_path, made):
    (tmp_path / "clubs.duckdb").write_bytes(made[0])
    return tmp_path / "clubs.duckdb"


def how(db, query=TUNED, parameters=None):
    """'native', or else the setting that the pin ran under."""
    found = db.execute(query, parameters).fetchall()
    assert [row[1:] for row in found] == ROWS
    return found[0][0]


def test_every_kind_of_placeholder_is_served(path, store, pin):
    store.put_pins(pin)
    with joinwise.connect(path, store.folder) as db:
        assert how(db) == ""
        assert how(db, QUERY.format("?", "?"), ["club-2", 7]) == ""
        assert how(db, QUERY.format("$2", "$1"), (7, "club-2")) == ""
        assert how(db, QUERY.format("$slug", "$n"), {"n": 7, "slug": "club-2"}) == ""
        with pytest.raises(duckdb.InvalidInputException):
            db.execute(QUERY.format("?", "?"), ["club-2"])


def test_settings_are_used_only_when_no_other_connection_would_get_them(path, store, pin):
    store.put_pins(pin, replace(pin, settings={"disabled_optimizers": "join_order"}, seconds=1))
    with joinwise.connect(path, store.folder) as db:
        assert how(db) == "join_order"
        with duckdb.connect(path) as other:
            assert how(db) == ""
            other.execute("SET disabled_optimizers = 'top_n'")
        assert how(db) == "join_order"
        with db.cursor() as cursor:
            assert how(db) == how(cursor) == "top_n"
        assert how(db) == "join_order"
        assert db.execute("SELECT current_setting('disabled_optimizers')").fetchall() == [("top_n",)]


@pytest.mark.parametrize(
    ("change", "is_elsewhere"),
    [
        ("CREATE OR REPLACE VIEW early AS SELECT id, club_id FROM members WHERE id < 3", True),
        ("ALTER TABLE clubs ADD COLUMN city text", True),
        ("ALTER TABLE clubs ALTER slug TYPE blob USING encode(slug); CHECKPOINT", True),
        ("SELECT 1; CREATE TEMPORARY TABLE clubs AS SELECT 2 AS id, 'temporary' AS slug", False),
        ("ATTACH ':memory:' AS m; CREATE TABLE m.clubs AS FROM clubs LIMIT 3; SET search_path = 'm,clubs'", False),
    ],
)
def test_the_next_statement_after_a_change(path, store, pin, change, is_elsewhere, caplog):
    store.put_pins(pin)
    with joinwise.connect(path, store.folder) as db, duckdb.connect(path) as other:
        assert how(db) == ""
        (other if is_elsewhere else db).execute(change)
        assert db.execute(TUNED).fetchall() == db.sql(TUNED).fetchall()
    assert "is stale" in caplog.text


@pytest.mark.parametrize("row", [0, 2_000_000], ids=["first row", "late row"])
def test_a_pin_that_raises_gives_way_to_the_original(path, store, pin, row, caplog):
    failing = f"SELECT CASE WHEN range = {row} THEN error('no') END FROM range(3000000)"
    store.put_pins(
        replace(pin, script=pin.script._replace(parts=(failing,)), settings={"disabled_optimizers": "top_n"})
    )
    with joinwise.connect(path, store.folder) as db:
        assert list(iter(db.execute(TUNED).fetchone, None)) == [("native", *each) for each in ROWS]
        assert db.execute("SELECT current_setting('disabled_optimizers')").fetchall() == [("",)]
    assert "failed, so the original runs" in caplog.text


def test_rows_that_are_read_in_pieces_are_those_of_the_statements_moment(path, store, pin):
    store.put_pins(pin)
    with joinwise.connect(path, store.folder) as db, db.cursor() as writer:
        db.execute(TUNED)
        writer.execute("DELETE FROM members")
        assert [db.fetchone(), *db.fetchmany(5)] == [("", *each) for each in ROWS]


def test_ctrl_c_stops_a_pin(path, store, pin):
    def press_ctrl_c(number: int) -> int:
        os.kill(os.getpid(), signal.SIGINT)
        return number

    endless = "SELECT count(*) FROM range(100000000000000) WHERE sin(range) > (SELECT press_ctrl_c(2))"
    store.put_pins(
        replace(pin, script=pin.script._replace(parts=(endless,)), settings={"disabled_optimizers": "top_n"})
    )
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with joinwise.connect(path, store.folder) as db:
        db.create_function("press_ctrl_c", press_ctrl_c, side_effects=True)
        with pytest.raises(KeyboardInterrupt):
            db.execute(TUNED)
        assert db.execute("SELECT current_setting('disabled_optimizers')").fetchall() == [("",)]
    signal.signal(signal.SIGINT, before)


def test_ctrl_c_as_a_pin_starts_leaves_the_connection_free(path, store, pin, monkeypatch):
    class Interrupted(threading.Thread):
        def start(self):
            super().start()
            time.sleep(0.05)
            raise KeyboardInterrupt

    endless = "SELECT count(*) FROM range(100000000000000) WHERE sin(range) > 2"
    store.put_pins(replace(pin, script=pin.script._replace(parts=(endless,))))
    with joinwise.connect(path, store.folder) as db:
        monkeypatch.setattr("joinwise.hooks.duck.session.Thread", Interrupted)
        with pytest.raises(KeyboardInterrupt):
            db.execute(TUNED)
        assert db.execute("SELECT 1").fetchall() == [(1,)]


def test_statements_after_the_main_program_has_ended(path, store, pin):
    store.put_pins(pin)
    program = f"""
import atexit, threading, joinwise
db = joinwise.connect({str(path)!r}, {str(store.folder)!r})
def ask():
    print(db.execute({TUNED!r}).fetchall()[0][1:])
threading.Thread(target=lambda: (threading.main_thread().join(), ask())).start()
atexit.register(ask)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == f"{ROWS[0]}\n" * 2


def test_a_temporary_view_from_a_relation_that_was_made_earlier(path, store, pin):
    store.put_pins(pin)
    with joinwise.connect(path, store.folder) as db:
        held = db.sql("SELECT 1 AS id, 4 AS club_id")
        assert how(db) == ""
        held.query("unused", "CREATE TEMPORARY VIEW early AS SELECT 1 AS id, 4 AS club_id")
        assert db.execute(TUNED).fetchall() == [("native", 4, "club-4")]


@pytest.mark.parametrize("change", ["BEGIN", "CREATE TEMPORARY TABLE early AS FROM early"])
def test_a_change_past_the_hook_on_the_connection_that_it_wraps(path, store, pin, change):
    store.put_pins(pin)
    with duckdb.connect(path) as plain:
        db = joinwise.attach(plain, store=store.folder)
        assert how(db) == ""
        plain.execute(change)
        assert how(db) == "native"


def test_a_database_that_another_connection_attaches_in_place_of_one(path, store, tmp_path):
    for name, columns in [("old", "1 AS a"), ("new", "1 AS a, 2 AS b")]:
        with duckdb.connect(tmp_path / f"{name}.duckdb") as db:
            db.execute(f"CREATE TABLE t AS SELECT {columns}")
    attach = f"ATTACH '{tmp_path}/{{}}.duckdb' AS side (READ_ONLY)"
    query = "SELECT false, * FROM side.t"
    with duckdb.connect(path, read_only=True) as other:
        other.execute(attach.format("old"))
        store.put_pins(pin_of(path, query, "SELECT true, a FROM side.t", ["side.t"]))
        with joinwise.connect(path, store.folder, read_only=True) as db:
            assert db.execute(query).fetchall() == [(True, 1)]
            other.execute(f"DETACH side; {attach.format('new')}")
            assert db.execute(query).fetchall() == [(False, 1, 2)]


@pytest.mark.parametrize("name", ["over_file", "'{file}'"])
def test_a_parquet_file_that_gains_a_column(path, store, tmp_path, name):
    file = tmp_path / "t.parquet"
    with duckdb.connect(path) as db:
        db.execute(f"COPY (SELECT 1 AS a) TO '{file}'; CREATE VIEW over_file AS FROM '{file}'")
    name = name.format(file=file)
    query = f"SELECT false, * FROM {name}"
    store.put_pins(pin_of(path, query, f"SELECT true, a FROM {name}", [name]))
    with joinwise.connect(path, store.folder) as db, duckdb.connect() as writer:
        assert db.execute(query).fetchall() == [(True, 1)]
        writer.execute(f"COPY (SELECT 5 AS a) TO '{file}'")
        assert db.execute(query).fetchall() == [(True, 5)]
        writer.execute(f"COPY (SELECT 1 AS a, 2 AS b) TO '{file}'")
        assert db.execute(query).fetchall() == [(False, 1, 2)]


def test_a_migration_between_the_check_and_the_run(path, store, pin):
    class MigratesWhenRead(dict):
        def __getitem__(self, name):
            other.execute("ALTER TABLE clubs ADD COLUMN IF NOT EXISTS city text")
            return super().__getitem__(name)

    store.put_pins(pin)
    with joinwise.connect(path, store.folder) as db, duckdb.connect(path) as other:
        found = db.execute(QUERY.format("'club-2'", "$n"), MigratesWhenRead(n=7)).fetchall()
    assert found == [("native", *each, None) for each in ROWS]


def test_a_transaction_is_left_alone(path, store, pin):
    store.put_pins(pin)
    with joinwise.connect(path, store.folder) as db:
        assert db.begin() is db
        assert how(db) == "native"
        db.commit()
        assert how(db) == ""
        assert how(db.execute("BEGIN")) == "native"


def test_it_is_a_connection_like_any_other(path, store, tmp_path):
    numbers = {"n": np.arange(3)}
    with joinwise.connect(path, store.folder, read_only=True, record=tmp_path / "slow.jsonl", slow=0) as db:
        assert isinstance(db, duckdb.DuckDBPyConnection)
        assert db.execute("SELECT sum(n) + ? AS total FROM numbers", [1]).fetchall() == [(sum(numbers["n"]) + 1,)]
        assert db.description[0][0] == "total"
        assert db.sql("SELECT count(*) FROM numbers").fetchall() == [(3,)]
    assert [each.samples for each in read_workload([tmp_path / "slow.jsonl"]).statements] == [({"1": "1"},)]
    with pytest.raises(duckdb.ConnectionException):
        db.execute("SELECT 1")
