"""Whatever is wrong with the store or the options, the application's statements run."""

import json
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing

import psycopg
import pytest
from handmade import pin_of

import joinwise
from joinwise.core.errors import UsageError
from joinwise.store.usage import served_counts
from joinwise.workload import read_workload


@pytest.fixture
def url(postgres_server):
    return postgres_server


@pytest.fixture
def pin(url, store):
    store.put_pins(made := pin_of(url, "SELECT false", "SELECT true", ()))
    return made


def is_served(db):
    return db.execute("SELECT false").fetchone()[0]


def test_a_missing_store_is_not_made_and_is_read_once_it_exists(url, store, eventually, caplog):
    with joinwise.connect(url, store.folder) as db:
        assert not is_served(db)
        assert "there is no store" in caplog.text
        assert not store.folder.exists()
        store.put_pins(pin_of(url, "SELECT false", "SELECT true", ()))
        eventually(lambda: is_served(db))


def test_a_locked_store(url, store, pin, eventually, caplog):
    with closing(sqlite3.connect(store.path)) as locker:
        locker.execute("BEGIN EXCLUSIVE")
        db = joinwise.connect(url, store.folder)
        assert not is_served(db)
    assert "locked" in caplog.text
    with db:
        eventually(lambda: is_served(db))


@pytest.mark.parametrize("damage", [lambda data: b"not SQLite" * 100, lambda data: data[:5000]])
def test_a_damaged_store(url, store, pin, damage, caplog):
    store.path.write_bytes(damage(store.path.read_bytes()))
    with joinwise.connect(url, store.folder) as db:
        assert not is_served(db)
    assert "cannot read the store" in caplog.text


@pytest.mark.parametrize(
    "damage",
    [
        None,
        "{",
        "[]",
        {"script": [7]},
        {"seconds": "x"},
        {"settings": 3},
        {"free": 1},
        {"values": [1]},
        {"template": []},
    ],
)
def test_a_damaged_pin_leaves_the_others(url, store, pin, damage, caplog):
    other = pin_of(url, "SELECT 'original'", "SELECT 'pin'", (), free=())
    with closing(sqlite3.connect(store.path)) as file, file:
        body = json.dumps(other.as_json() | damage) if isinstance(damage, dict) else damage
        file.execute("INSERT INTO pins VALUES (?, 'postgresql', '', ?)", [other.id, body])
    with joinwise.connect(url, store.folder) as db:
        assert db.execute("SELECT 'original'").fetchall() == [("original",)]
        assert is_served(db)
    assert f"the pin {other.id} in {store.folder} is damaged" in caplog.text


def test_counts_wait_until_they_can_be_saved(url, store, pin, eventually, caplog):
    (obstacle := store.folder / "usage.sqlite").mkdir()
    with joinwise.connect(url, store.folder) as db:
        assert is_served(db)
    eventually(lambda: "serve counts are not saved" in caplog.text)
    obstacle.rmdir()
    eventually(lambda: served_counts(store) == {pin.id: 1})


def test_a_short_program_imports_little_and_saves_its_counts(url, store, pin):
    program = f"""
import sys, joinwise
with joinwise.connect({url!r}, {str(store.folder)!r}) as db:
    db.execute("SELECT false")
print(sorted({{"duckdb", "numpy", "sqlglot", "sqlalchemy", "rich"}} & sys.modules.keys()))
"""
    assert subprocess.check_output([sys.executable], input=program, text=True) == "[]\n"
    assert served_counts(store) == {pin.id: 1}


def test_only_slow_queries_are_recorded_and_privately(url, tmp_path):
    file = tmp_path / "logs" / "slow.jsonl"
    with joinwise.connect(url, tmp_path, record=file, slow=60) as db:
        db.execute("SELECT 'quick'")
    with joinwise.connect(url, tmp_path, record=file, slow=0, autocommit=True) as db:
        db.execute("SET application_name = 'a secret'")
        db.execute("SELECT %(name)s LIKE 'o%%', %(ids)s", {"ids": [1, -2], "name": "o'clock"})
        with pytest.raises(psycopg.errors.DivisionByZero):
            db.execute("SELECT 1 / 0")
    workload = read_workload([file])
    assert workload.problems == []
    assert {each.text: each.samples for each in workload.statements} == {
        "SELECT $1 LIKE 'o%', $2": ({"1": "'o''clock'", "2": "ARRAY[1, -2]"},),
        "SELECT 1 / 0": (),
    }
    assert "secret" not in file.read_text()
    assert stat.S_IMODE(file.stat().st_mode) == 0o600


def test_no_store_is_expected_while_queries_are_recorded(url, tmp_path, caplog):
    with joinwise.connect(url, tmp_path / "none", record=tmp_path / "slow.jsonl") as db:
        assert db.execute("SELECT 1").fetchall() == [(1,)]
    assert not caplog.records


def test_a_record_that_another_program_made_becomes_private(url, tmp_path):
    (file := tmp_path / "slow.jsonl").touch(0o644)
    with joinwise.connect(url, tmp_path, record=file, slow=0) as db:
        db.execute("SELECT 1")
    assert stat.S_IMODE(file.stat().st_mode) == 0o600


def test_a_password_that_is_being_checked_is_not_recorded(url, tmp_path):
    with joinwise.connect(url, tmp_path, record=tmp_path / "slow.jsonl", slow=0) as db:
        db.execute("CREATE FUNCTION pg_temp.crypt(given text, salt text) RETURNS text RETURN md5(given || salt)")
        db.execute("SELECT 'stored' = pg_temp.crypt(%s, 'stored')", ["hunter2"])
        db.execute("SELECT 1")
    assert "hunter2" not in (tmp_path / "slow.jsonl").read_text()


def test_a_value_that_cannot_be_recorded_costs_the_application_nothing(url, tmp_path, caplog):
    with joinwise.connect(url, tmp_path, record=tmp_path / "slow.jsonl", slow=0) as db:
        assert db.execute("SELECT %b > 0", [10**5000]).fetchall() == [(True,)]
    assert "cannot take note" in caplog.text


def test_a_record_that_cannot_be_written(url, store, pin, caplog):
    with joinwise.connect(url, store.folder, record=store.path / "slow.jsonl", slow=0) as db:
        assert [db.execute("SELECT 1").fetchall() for _ in range(2)] == [[(1,)]] * 2
    assert caplog.text.count("cannot record") == 1


def test_mistakes_show_when_the_hook_is_made(url):
    with pytest.raises(UsageError, match="jsonl"):
        joinwise.connect(url, record="slow.sql")
    with pytest.raises(UsageError, match="seconds"):
        joinwise.cursor_factory(slow="100ms")
    with closing(sqlite3.connect(":memory:")) as other, pytest.raises(UsageError, match="not an SQLAlchemy engine"):
        joinwise.attach(other)
