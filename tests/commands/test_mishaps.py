"""Whatever goes wrong gives one clear message, leaves nothing running or changed, and keeps the work done."""

import resource
import signal
import time
from contextlib import contextmanager

import duckdb
import psycopg
import pytest
from sandbox import ENDLESS, SLOW

import joinwise
from joinwise.engines.scratch import free_port

RUNNING = "FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'joinwise'"
ENDLESS_IS_RUNNING = f"SELECT pid {RUNNING} AND state = 'active' AND query LIKE '%sin(%' AND query NOT LIKE 'EXPLAIN%'"


def message(done):
    (line,) = done.stderr.splitlines()
    assert line.startswith("joinwise: ") and not done.stdout
    return line


def is_served(sandbox):
    return joinwise.plan(sandbox.database, SLOW, sandbox.store.folder)[0].source == "pinned"


@contextmanager
def stuck_tune(sandbox):
    """A `tune` that has pinned one query, and has gone on to one that never ends."""
    endless = sandbox.write("endless", ENDLESS)
    with sandbox.start("tune", sandbox.database, "slow.sql", endless, "--budget", "60s") as process:
        try:
            assert any("->" in line for line in process.stderr)
            time.sleep(0.3)
            while sandbox.engine == "postgresql" and not sandbox.sql(ENDLESS_IS_RUNNING):
                assert process.poll() is None
                time.sleep(0.05)
            yield process
        finally:
            process.kill()


def last_words(process):
    lines = [line for line in process.stderr.read().splitlines() if not line.startswith(("slow:", "endless:"))]
    assert len(lines) == 1, lines
    return lines[0]


def test_a_wrong_url_is_named_without_its_password(new_sandbox):
    sandbox = new_sandbox("postgresql")
    place = sandbox.database.rpartition("@")[2]
    cases = [
        (f"postgresql://postgres:hunter2@{place}", 1, "password authentication failed"),
        (f"postgresql://postgres:hunter2@127.0.0.1:{free_port()}/shop", 1, "cannot connect"),
        (f"postgresql://postgres:hunter2%zz@{place}", 2, "percent-encode"),
        (f"postgresql://postgres:p@hunter2@{place}", 2, "percent-encode"),
        (f"mysql://postgres:hunter2@{place}", 2, "postgresql://"),
    ]
    for url, status, cause in cases:
        said = message(sandbox.run("plan", url, "slow.sql", status=status))
        assert cause in said and "hunter2" not in said


def test_a_duckdb_file_that_is_locked_missing_or_damaged(new_sandbox):
    sandbox = new_sandbox("duckdb")
    with duckdb.connect(sandbox.database):
        assert "lock" in message(sandbox.run("tune", sandbox.database, "slow.sql", status=1))
    (sandbox.folder / "text.duckdb").write_text("This is not a database. " * 1000)
    for name in ("absent.duckdb", "text.duckdb"):
        assert name in message(sandbox.run("plan", name, "slow.sql", status=1))
    assert not (sandbox.folder / "absent.duckdb").exists()


def test_bad_usage_exits_with_2(new_sandbox):
    sandbox = new_sandbox("duckdb")
    assert "soon" in message(sandbox.run("tune", sandbox.database, "slow.sql", "--budget", "soon", status=2))
    assert "absent.sql" in message(sandbox.run("plan", sandbox.database, "absent.sql", status=2))
    assert "QUERIES" in sandbox.run("tune", sandbox.database, status=2).stderr


def test_rejected_statements_are_named_and_the_others_go_on(sandbox):
    files = [
        sandbox.write("missing", "SELECT * FROM absent JOIN sale USING (n)"),
        sandbox.write("broken", "SELECT * FROM sale JOIN WHERE"),
        sandbox.write("raising", "SELECT CAST(s.note AS integer) FROM sale s JOIN item i ON i.id = s.item"),
        sandbox.write("fine", "SELECT count(*) FROM item a JOIN item b USING (id)"),
    ]
    *rejected, fine = sandbox.json("tune", sandbox.database, *files, status=1)
    assert [line["verdict"] for line in rejected] == ["rejected"] * 3
    causes = "absent", "syntax", "Could not convert" if sandbox.engine == "duckdb" else "invalid input syntax"
    assert all(cause in line["reason"] for cause, line in zip(causes, rejected, strict=True))
    assert fine["native_ms"] > 0, fine


def test_a_superuser_changes_nothing(sandbox):
    join = "FROM item a JOIN item b USING (id)"
    is_duck = sandbox.engine == "duckdb"
    sandbox.sql(f"CREATE SEQUENCE counter; CREATE VIEW ticking AS SELECT a.id, nextval('counter') AS tick {join}")
    copy = sandbox.folder / "copy.csv"
    statements = [
        "DELETE FROM sale",
        "DROP TABLE review",
        "UPDATE item SET kind = 'none'",
        "EXPLAIN ANALYZE DELETE FROM sale",
        f"COPY item TO '{copy}'",
        f"SELECT nextval('counter') {join}",
        "SELECT tick FROM ticking JOIN item USING (id)",
        "ALTER ROLE postgres PASSWORD 'hunter2'",
    ]
    if not is_duck:
        sandbox.sql("CREATE FUNCTION wipe() RETURNS int LANGUAGE sql AS 'DELETE FROM sale; SELECT 1'")
        statements += [
            f"SELECT wipe() {join}",
            f"SELECT a.id INTO other {join}",
            f"SELECT a.id {join} FOR UPDATE",
            "WITH gone AS (DELETE FROM sale RETURNING item) SELECT * FROM gone JOIN item ON id = gone.item",
        ]
    state = "SELECT (SELECT count(*) FROM information_schema.tables), (SELECT count(*) FROM sale), min(kind) FROM item"
    before = sandbox.sql(state)
    done = sandbox.run("tune", sandbox.database, sandbox.write("writes", ";\n".join(statements)))
    assert done.stderr.count(": skipped: ") == len(statements)
    assert (sandbox.sql(state), sandbox.sql("SELECT nextval('counter')"), copy.exists()) == (before, [(1,)], False)
    assert "hunter2" not in done.stdout + done.stderr + sandbox.store.path.read_text("latin-1")


@pytest.mark.parametrize(
    ("on", "sent"), [("duckdb", signal.SIGINT), ("postgresql", signal.SIGINT), ("postgresql", signal.SIGTERM)]
)
def test_an_interrupt_cancels_the_query_and_keeps_the_pin(new_sandbox, on, sent):
    sandbox = new_sandbox(on)
    with stuck_tune(sandbox) as process:
        process.send_signal(sent)
        assert "interrupted" in last_words(process)
        assert process.wait() == 130
    assert on == "duckdb" or not sandbox.sql(ENDLESS_IS_RUNNING)
    assert is_served(sandbox)


def test_a_lost_connection_keeps_the_pin(new_sandbox):
    sandbox = new_sandbox("postgresql")
    with stuck_tune(sandbox) as process:
        sandbox.sql(f"SELECT pg_terminate_backend(pid) {RUNNING}")
        assert "connection was lost" in last_words(process)
        assert process.wait() == 1
    assert is_served(sandbox)


def test_kill_9_keeps_the_pin(new_sandbox):
    sandbox = new_sandbox("duckdb")
    with stuck_tune(sandbox) as process:
        process.kill()
    assert is_served(sandbox)


def test_a_full_disk_keeps_earlier_work(new_tuned):
    sandbox = new_tuned("duckdb")
    pins, size = sandbox.store.pins(), sandbox.store.path.stat().st_size
    large = sandbox.write("large", f"SELECT count(*) FROM item a JOIN item b USING (id) WHERE a.kind <> '{'x' * size}'")

    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    done = sandbox.run("tune", sandbox.database, large, status=1, preexec_fn=fill_disk)
    assert "cannot write the store" in message(done)
    assert sandbox.store.pins() == pins and is_served(sandbox)


def test_a_damaged_store_is_named_and_left_alone(new_tuned):
    sandbox = new_tuned("duckdb")
    sandbox.store.path.write_text("damaged" * 1000)
    assert ".joinwise" in message(sandbox.run("tune", sandbox.database, "slow.sql", status=1))
    assert sandbox.store.path.read_text() == "damaged" * 1000


def test_python_raises_the_same_message(new_sandbox):
    place = new_sandbox("postgresql").database.rpartition("@")[2]
    with pytest.raises(joinwise.JoinwiseError, match="password authentication failed") as raised:
        joinwise.plan(f"postgresql://postgres:hunter2@{place}", SLOW)
    assert not isinstance(raised.value.__cause__, psycopg.Error)  # which holds the connection, password and all
