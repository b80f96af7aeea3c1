"""Pins as SQL and as hints. Neither extension is installed, so PostgreSQL runs the scripts but ignores the hints."""

from dataclasses import replace

import pytest
from sandbox import SLOW

import joinwise
from joinwise.core.errors import Unsupported
from joinwise.core.hints import HintedJoin, Hints, aliases
from joinwise.core.plan import Script
from joinwise.pins.exports import EXPORTS

BUSHY = HintedJoin(HintedJoin("a", "b", "loop"), HintedJoin("c", "D"), "hash")
HINT_TABLE = """
CREATE SCHEMA hint_plan;
CREATE TABLE hint_plan.hints (id serial, query_id bigint NOT NULL, application_name text NOT NULL, hints text NOT NULL)
"""


@pytest.fixture
def postgres(new_tuned):
    return new_tuned("postgresql")


@pytest.fixture(scope="module")
def pin(first_tune):
    return first_tune("postgresql")[0].store.pins()[0]


def test_exported_sql_gives_the_originals_rows(tuned):
    paths = tuned.run("pins", "export", "out", "--format", "sql").stdout.splitlines()
    assert len(paths) == len(tuned.store.pins())
    expected = tuned.sql(SLOW)
    assert all(tuned.paste((tuned.folder / path).read_text()) == expected for path in paths)


def test_hints_name_the_originals_tables_and_say_what_they_lack(pin):
    assert sorted(aliases(pin.hints.order)) == ["i", "r", "s"]
    for name in ("pg_hint_plan", "hint-table", "pg_plan_advice"):
        assert "also groups rows before it joins them" in EXPORTS[name](pin)


def test_each_extension_gets_its_own_spelling(pin):
    bushy = replace(pin, hints=Hints(BUSHY), settings={"enable_nestloop": "off", "enable_sort": "off"})
    hints, _, rest = EXPORTS["pg_hint_plan"](bushy).partition("*/\n")
    assert " ".join(hints.split()) == (
        '/*+ Leading(((a b) (c "D"))) NestLoop(a b) HashJoin(a b c "D") '
        "Set(enable_sort off) Set(join_collapse_limit 8) Set(from_collapse_limit 8) Set(geqo off)"
    )
    assert rest.startswith(SLOW) and "gain may be lost" not in rest
    assert """advice = 'JOIN_ORDER(a b (c "D")) HASH_JOIN((c "D"))';""" in EXPORTS["pg_plan_advice"](bushy)


def test_a_pin_that_only_changes_settings_is_hinted_with_them(pin):
    as_written = replace(pin, script=pin.original, settings={"enable_nestloop": "off"}, hints=Hints())
    assert EXPORTS["pg_hint_plan"](as_written).startswith("/*+ Set(enable_nestloop off) */")


def test_tables_that_share_a_name_get_no_hints(new_sandbox, caplog):
    sandbox = new_sandbox("postgresql")
    sql = "SELECT count(*) FROM sale t JOIN (SELECT t.item FROM review t) r ON r.item = t.item"
    assert joinwise.tune(sandbox.database, sql, store=sandbox.store.folder)[0].verdict == "pinned"
    assert joinwise.Pins(sandbox.store.folder).export(sandbox.folder, format="pg_hint_plan") == []
    assert "tables that share a name" in caplog.text


def test_the_hint_table_gets_one_row_under_the_servers_query_id(postgres, pin):
    postgres.sql(HINT_TABLE)
    computing = {"compute_query_id": "on"}
    for _ in range(2):
        postgres.sql(EXPORTS["hint-table"](pin), computing)
    ((explained,),) = postgres.sql(f"EXPLAIN (VERBOSE, FORMAT JSON) {SLOW}", computing)
    ((query_id, hints),) = postgres.sql("SELECT query_id, hints FROM hint_plan.hints")
    assert query_id == explained[0]["Query Identifier"] and hints.startswith("Leading((")


def test_odd_names_and_constants_stay_text(postgres, pin):
    odd = "*/ \"' $pin$ <script>\r\n; DROP TABLE sale; --"
    query = Script(("SELECT ", 0, " -- a closing comment"))
    literal = "'" + odd.replace("'", "''") + "'"
    pin = replace(pin, name=f"../{odd}", original=query, script=query, values=(literal,))
    for name in ("sql", "pg_hint_plan", "pg_plan_advice"):
        assert postgres.paste(EXPORTS[name](pin)) == [(odd,)]

    pin = replace(pin, hints=Hints(HintedJoin(odd, "b"), (odd,)))
    assert postgres.paste(EXPORTS["pg_plan_advice"](pin)) == [(odd,)]
    with pytest.raises(Unsupported, match="hint table can"):
        EXPORTS["pg_hint_plan"](pin)
    postgres.sql(HINT_TABLE)
    postgres.sql(EXPORTS["hint-table"](pin), {"compute_query_id": "on"})
    assert odd.replace('"', '""') in postgres.sql("SELECT hints FROM hint_plan.hints")[0][0]
    assert postgres.sql("SELECT count(*) > 0 FROM sale") == [(True,)]

    postgres.store.put_pins(pin)
    (path,) = joinwise.Pins(postgres.store.folder).export(postgres.folder / "out", pin.id)
    assert path.parent == postgres.folder / "out"
