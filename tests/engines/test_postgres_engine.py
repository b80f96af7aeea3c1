"""What the engine assumes of a PostgreSQL server, whatever its version and its defaults."""

from contextlib import closing
from urllib.parse import quote

import pytest

from harness.checking import analyse
from joinwise.core.errors import JoinwiseError, Rejected, TimedOut, Unsupported
from joinwise.core.plan import Plan
from joinwise.engines import open_engine
from joinwise.engines.postgres.session import parse_url
from joinwise.engines.scratch import run_program


@pytest.fixture(scope="module")
def url(new_postgres_database):
    return new_postgres_database(
        "CREATE SEQUENCE calls;"
        "CREATE TABLE keys AS SELECT 'sk_live' AS token, '42424242' AS digits;"
        "CREATE FUNCTION complain(t text) RETURNS int LANGUAGE plpgsql"
        " AS $$ BEGIN RAISE 'bad %', t USING ERRCODE = '55000'; END $$;"
        "CREATE VIEW constants AS SELECT date '2024-02-01' AS day, float8 '0.1234567890123456' AS share"
    )


def rows_of(engine, plan):
    rows = []
    engine.run(plan, 60, rows.extend)
    return rows


def opened(url, **defaults):
    options = " ".join(f"-c{name}={value}" for name, value in defaults.items())
    return closing(open_engine(f"{url}?options={quote(options)}"))


def test_every_setting_that_a_plan_may_get_exists(url):
    with opened(url) as engine:
        traits = engine.traits
        assert traits.refinements
        for settings in (*traits.alternatives, *traits.detours, *traits.refinements):
            assert rows_of(engine, Plan("SELECT 1", settings)) == [("1",)]


def test_a_view_is_read_as_any_session_would_read_it(url):
    with opened(url, DateStyle="SQL,DMY", extra_float_digits=-5) as engine:
        definition = engine.tables(["constants"])["constants"].definition
    with opened(url) as engine:
        assert rows_of(engine, Plan(definition)) == rows_of(engine, Plan("TABLE constants"))


def test_a_call_cannot_hide_in_a_string_that_the_server_ends_elsewhere(url):
    with opened(url, standard_conforming_strings="off") as engine:
        with pytest.raises(Unsupported, match="standard_conforming_strings"):
            analyse(engine, r"SELECT 'a\'', random() --'")
        assert analyse(engine, r"SELECT 'a\\' AS a").columns[0].name == "a"


def test_the_servers_defaults_do_not_decide_a_runs_transaction(url):
    modes = "SELECT current_setting('transaction_isolation'), current_setting('transaction_read_only'), pg_sleep(0.3)"
    with opened(url, default_transaction_isolation="serializable", statement_timeout=200) as engine:
        assert rows_of(engine, Plan(modes)) == [("repeatable read", "on", "")]


def test_a_snapshot_outlasts_a_timeout_and_an_error(url):
    with opened(url) as engine, engine.snapshot():
        began = rows_of(engine, Plan("SELECT now()"))
        with pytest.raises(TimedOut):
            engine.run(Plan("SELECT pg_sleep(60)"), 0.05)
        with pytest.raises(Rejected, match="read-only"):
            engine.run(Plan("SELECT nextval('calls')"), 60)
        assert rows_of(engine, Plan("SELECT now()")) == began


def test_a_url_may_name_several_hosts_without_ports():
    assert parse_url("postgresql://one,two/shop")["host"] == "one,two"


def test_a_folder_without_postgresql_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("JOINWISE_PG_BIN", str(tmp_path))
    with pytest.raises(JoinwiseError, match=f"cannot run {tmp_path}"):
        run_program("initdb")


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("token::int", "invalid input syntax for type integer"),
        ("token::regclass", "undefined table"),
        ("to_date(token, 'YYYY')", "invalid datetime format"),
        ("current_setting(token)", "unrecognized configuration parameter"),
        ("digits::int2", "out of range"),
        ("chr(digits::int)", "too large"),
        ("complain(token)", "a function raised"),
    ],
)
def test_an_error_names_its_cause_and_no_value(url, expression, cause):
    with opened(url) as engine, pytest.raises(Rejected, match=cause) as raised:
        engine.run(Plan(f"SELECT {expression} FROM keys"), 60)
    assert "sk_" not in str(raised.value) and "4242" not in str(raised.value)
