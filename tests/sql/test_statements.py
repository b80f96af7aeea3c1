"""A statement that holds a query."""

from dataclasses import replace

from harness.checking import analyse
from joinwise.sql.analysis import Variant
from joinwise.sql.ir.expressions import Text
from joinwise.sql.rules import NORMALIZE
from joinwise.sql.rules.rule import Derivation


def test_its_query_is_rewritten_and_the_text_around_it_is_kept(open_database):
    engine = open_database("duckdb", "CREATE TABLE a AS FROM range(5) t(id); CREATE TABLE b AS FROM range(3) t(id)")
    analysis = analyse(engine, "SELECT a.id FROM a WHERE EXISTS (SELECT 1 FROM b WHERE b.id = a.id)")
    holder = replace(analysis.statement, head=Text(("INSERT INTO b",)), tail=Text(("RETURNING id",)))

    rewrite = Variant(analysis, analysis.rewriter.apply(NORMALIZE, Derivation(holder), repeat=True)).rewrite({})

    assert rewrite.rules == ("unnest_exists",)
    sql = rewrite.script.fill(analysis.values)
    assert sql.startswith("INSERT INTO b\n") and "EXISTS" not in sql
    assert sorted(engine.connection.execute(sql).fetchall()) == [(0,), (1,), (2,)]
