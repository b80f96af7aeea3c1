"""What joinwise relies on in sqlglot's parser, and where Spark's rules differ from the binder's."""

import pytest
from sqlglot import exp
from sqlglot.dialects.dialect import Dialect
from sqlglot.parser import Parser

from joinwise.core.errors import Unsupported
from joinwise.sql.dialects import DIALECTS
from joinwise.sql.text import parser
from joinwise.sql.text.interpreted import from_source
from joinwise.sql.text.lexer import code
from joinwise.sql.text.safety import called_names, query_template

SPARK = DIALECTS["spark"]


@pytest.mark.parametrize("dialect", DIALECTS.values(), ids=DIALECTS)
def test_every_override_replaces_something_of_sqlglot(dialect):
    recording = parser._recording(Dialect.get_or_raise(dialect.parser).parser_class, dialect.takes_lambda)
    assert [name for name in vars(recording) if name[1] != "_" and not hasattr(recording.__base__, name)] == []


@pytest.mark.parametrize("dialect", DIALECTS.values(), ids=DIALECTS)
def test_a_copy_from_source_inherits_nothing_that_may_be_compiled(dialect):
    grammar = Dialect.get_or_raise(dialect.parser)
    copy = from_source(grammar.parser_class)
    assert Parser not in copy.__mro__
    sql = "WITH w AS (SELECT 1 AS k) SELECT sum(t.a) FROM t JOIN w ON w.k = t.k WHERE t.b IS NULL AND t.c LIKE 'x'"
    assert copy(dialect=grammar).parse(grammar.tokenize(sql), sql) == grammar.parse(sql)


def test_a_pipe_is_refused():
    with pytest.raises(Unsupported, match=r"\|>"):
        parser.parse("SELECT a.x FROM a, b |> LIMIT 3 |> WHERE x > 1", SPARK)


def test_a_join_with_no_condition_is_given_none():
    assert not parser.parse("SELECT 1 FROM a JOIN b", SPARK).find(exp.Boolean)


def test_any_spark_function_may_take_a_lambda():
    assert parser.parse("SELECT forall(xs, x -> x > 0) FROM a", SPARK).find(exp.Lambda)


@pytest.mark.parametrize(
    ("sql", "marks"),
    [
        ("SELECT 1 FROM a, b RIGHT JOIN c ON b.k = c.k", ["a comma before a JOIN"]),
        ("SELECT 1 FROM a, b JOIN d ON b.k = d.k FULL JOIN c ON b.k = c.k", ["a comma before a JOIN"]),
        ("SELECT 1 FROM a, b NATURAL JOIN c", ["a comma before a JOIN"]),
        ("SELECT 1 FROM a, b LEFT JOIN c ON b.k = c.k", []),
        ("SELECT 1 FROM a RIGHT JOIN b ON b.k = a.k, c", []),
        ("SELECT -x AS x FROM a, b ORDER BY x + 0", ["an alias inside a sort key"]),
        ("SELECT a.y AS x FROM a, b ORDER BY abs(x)", ["an alias inside a sort key"]),
        ("SELECT -x AS x FROM a, b ORDER BY x, a.x + 1", []),
        ("SELECT (SELECT max(x) AS y FROM b HAVING y > 1) FROM a", ["an alias that could be an outer column"]),
        ("SELECT 1 FROM a, LATERAL (SELECT x AS y, y + 1 FROM b) s", ["an alias that could be an outer column"]),
        ("SELECT * FROM (SELECT sum(x) AS x FROM a, b HAVING sum(x) > 1) s", []),
        ("SELECT to_json(struct(y)) FROM a, b", ["a struct that takes names from its columns"]),
        ("SELECT to_json((x, y)) FROM a, b", ["a struct that takes names from its columns"]),
        ("SELECT 1 FROM a, b WHERE (x, y) IN ((1, 2))", []),
    ],
)
def test_a_select_that_spark_reads_in_its_own_way_is_marked(sql, marks):
    assert [reason for _, reason in SPARK.misread_selects(parser.parse(sql, SPARK), sql)] == marks


def test_a_doubled_backtick_is_part_of_a_name():
    assert called_names(code("SELECT `a``b`(1)")) == {"a`b"}


@pytest.mark.parametrize(
    ("sql", "reason"),
    [
        ("FROM t INSERT OVERWRITE TABLE u SELECT *", "writes"),
        ("UNCACHE TABLE t", "not a query"),
        ("SELECT 1 FROM t -- C:\\\nWHERE x", "comments"),
        ("SELECT 1 /* /*+ x */ , 2 -- */\nFROM t", "comments"),
    ],
)
def test_spark_statements_that_get_no_template(sql, reason):
    with pytest.raises(Unsupported, match=reason):
        query_template(sql, "spark")


def test_a_hint_and_a_backslash_elsewhere_are_clear():
    assert query_template("SELECT /*+ BROADCAST(t) */ 'a\\\nb' FROM t -- a \\ b\n", "spark")
