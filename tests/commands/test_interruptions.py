"""`kill -9` and Ctrl-C in the middle of a write leave a store that opens, whole."""

import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from signal import SIGINT, SIGKILL

import pytest
from sandbox import SLOW

import joinwise
from joinwise.pins.files import pin_as_toml

# The command, which sends itself a signal just before its nth commit, or its nth renaming of a file into place.
SELF_STOPPING = """
import os, signal, sqlite3, sys
from functools import partial
from joinwise.cli import main

sent, point, left = int(sys.argv.pop(1)), sys.argv.pop(1), int(sys.argv.pop(1))

def reach(place):
    global left
    if point in place:
        left -= 1
        if not left:
            signal.raise_signal(sent)

class Connection(sqlite3.Connection):
    def __exit__(self, *error):
        if self.in_transaction:
            reach("commit")
        return super().__exit__(*error)

sqlite3.connect = partial(sqlite3.connect, factory=Connection)
sys.addaudithook(lambda event, arguments: event == "os.rename" and reach(os.path.basename(arguments[1])))
main()
"""
OTHER = SLOW.replace("AS notes", "AS remarks")


def stop(sandbox, sent, point, nth, *arguments):
    command = [sys.executable, "-c", SELF_STOPPING, str(int(sent)), point, str(nth), *arguments]
    done = subprocess.run(command, cwd=sandbox.folder, capture_output=True, text=True, timeout=120)
    assert done.returncode == (130 if sent == SIGINT else -SIGKILL) and "Traceback" not in done.stderr, done.stderr


def assert_is_whole(sandbox, earlier_pins):
    assert all(pin in sandbox.store.pins() for pin in earlier_pins)
    with closing(sqlite3.connect(sandbox.store.path)) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    slow, other = joinwise.plan(sandbox.database, [SLOW, OTHER], sandbox.store.folder)
    assert slow.source == "pinned"
    assert sandbox.sql(other.sql, other.settings) == sandbox.sql(SLOW)
    assert "slow" in joinwise.write_report(sandbox.folder / "report.html", sandbox.store.folder).read_text("utf-8")


@pytest.mark.parametrize(("sent", "nth"), [(SIGKILL, 1), (SIGINT, 2), (SIGKILL, 3), (SIGINT, 4)])
def test_tune(new_tuned, sent, nth):
    sandbox = new_tuned("duckdb")
    pins = sandbox.store.pins()
    stop(sandbox, sent, "commit", nth, "tune", sandbox.database, sandbox.write("other", OTHER))
    assert_is_whole(sandbox, pins)


@pytest.mark.parametrize(
    ("sent", "point"), [(SIGKILL, "synopsis"), (SIGINT, "commit"), (SIGKILL, "commit"), (SIGKILL, "policy")]
)
def test_train(new_tuned, sent, point):
    sandbox = new_tuned("duckdb")
    pins = sandbox.store.pins()
    stop(sandbox, sent, point, 1, "train", sandbox.database, sandbox.write("other", OTHER), "--budget", "10s")
    assert_is_whole(sandbox, pins)


@pytest.mark.parametrize("sent", [SIGINT, SIGKILL])
@pytest.mark.parametrize("store", [".joinwise", "new"])
def test_import(new_tuned, sent, store):
    sandbox = new_tuned("duckdb")
    pins = joinwise.Pins(sandbox.folder / store)
    before, pin = pins.find(), replace(sandbox.store.pins()[0], free=())
    (folder := sandbox.folder / "pins").mkdir()
    for number in range(40):  # more than SQLite's cache holds, so that the file is half written
        (folder / f"{number}.toml").write_text(pin_as_toml(replace(pin, values=(f"'{number:0100000}'",))))
    stop(sandbox, sent, "commit", 1, "pins", "import", "pins", "--store", store)
    assert pins.find() == before
    pins.import_(folder)
    assert len(pins.find()) == len(before) + 40
