import pytest

import joinwise
from joinwise.core.outcome import Verdict
from joinwise.core.plan import Plan, Script
from joinwise.core.statement import Statement
from joinwise.engines import open_engine
from joinwise.measure.runner import Runner
from joinwise.sql.analysis import Analysis
from joinwise.sql.text.template import template_of
from joinwise.tuning.drawing import draw_values

# Tenant 1 has nearly every user. Its name is as rare as any other, so only a join shows that it is huge.
TENANTS = """
CREATE TABLE tenant AS SELECT n AS id, 'tenant-' || n AS name FROM generate_series(1, 2000) n;
CREATE TABLE person AS SELECT n AS id, CASE WHEN n > 2000 THEN 1 ELSE n END AS tenant FROM generate_series(1, 60000) n;
CREATE TABLE visit AS SELECT n AS id, 1 + n % 60000 AS person, n % 1000 AS page FROM generate_series(1, 300000) n;
CREATE TABLE page AS SELECT n AS id, n % 100 AS kind FROM generate_series(0, 999) n;
CREATE UNIQUE INDEX ON tenant (id); CREATE UNIQUE INDEX ON tenant (name); CREATE UNIQUE INDEX ON page (id);
CREATE UNIQUE INDEX ON person (id); CREATE INDEX ON person (tenant);
CREATE INDEX ON visit (person); CREATE INDEX ON visit (page);
ANALYZE;
"""
VISITS = (
    "SELECT count(*) FROM tenant t JOIN person p ON p.tenant = t.id JOIN visit v ON v.person = p.id "
    "JOIN page g ON g.id = v.page WHERE t.name = {} AND g.kind < 3"
)


@pytest.fixture(scope="module")
def tenants(new_postgres_database):
    return new_postgres_database(TENANTS)


def test_the_huge_tenant_is_among_the_values_drawn(tenants):
    engine, template = open_engine(tenants), template_of(VISITS.format("'tenant-7'"))
    drawn = draw_values(Runner(engine, float("inf")), Analysis(engine, template, template.values()))
    assert "'tenant-1'" in drawn[0]
    assert len(drawn[0]) > 1
    assert drawn[1] == ["99", "0"]


def test_values_are_drawn_for_a_slot_that_a_driver_has_cast(tenants):
    engine, template = open_engine(tenants), template_of(VISITS.format("'tenant-7'::text") + "::int8")
    drawn = draw_values(Runner(engine, float("inf")), Analysis(engine, template, template.values()))
    assert ("'tenant-1'" in drawn[0], drawn[1]) == (True, ["99", "0"])


def test_the_fix_for_the_huge_tenant_is_not_served_to_a_small_one(tenants, tmp_path):
    (outcome,) = joinwise.tune(
        tenants, Statement("visits", VISITS.format("$1"), ({"1": "'tenant-1'"},)), "25s", tmp_path
    )
    assert outcome.verdict is Verdict.PINNED
    huge, small = joinwise.plan(tenants, [VISITS.format("'tenant-1'"), VISITS.format("'tenant-7'")], tmp_path)
    assert (huge.source, small.source) == ("pinned", "native")


def test_a_pin_that_wins_for_every_value_serves_new_ones(new_postgres_database, misjudged_script, tmp_path):
    url = new_postgres_database(misjudged_script)
    sql = "SELECT count(*) FROM sale s JOIN refund r ON r.item = s.item JOIN item i ON i.id = s.item WHERE i.name <> {}"
    (outcome,) = joinwise.tune(url, Statement("sales", sql.format(":name")), "40s", tmp_path)
    assert outcome.verdict is Verdict.PINNED
    (answer,) = joinwise.plan(url, sql.format("'item 23'"), tmp_path)
    assert answer.source == "pinned"
    rows = []
    open_engine(url).run(Plan(answer.sql, answer.settings), 60, rows.extend)
    kept = [len(range(item or 900, 60001, 900)) for item in range(900) if item % 50 != 23]
    assert rows == [(str(sum(count * count for count in kept)),)]

    (unfilled,) = joinwise.plan(url, sql.format("%(name)s"), tmp_path)
    assert (unfilled.source, unfilled.sql) == ("pinned", answer.sql.replace("'item 23'", "%(name)s"))


def test_positional_parameters_are_kept_only_in_their_order():
    template = template_of("SELECT a %% 2 FROM t WHERE b = %s AND c LIKE 'x%%' AND d = %s")
    assert template.unfilled(Script(("a % ", 0, " b ", 1, " c ", 2, " d ", 3))) == "a %% 2 b %s c 'x%%' d %s"
    assert template.unfilled(Script(("d ", 3, " b ", 1))) is None
    assert template.unfilled(Script(("b ", 1, " b ", 1, " d ", 3))) is None
