import pytest

from harness.checking import analyse, check, rows_of
from joinwise.core.errors import Unsupported
from joinwise.core.plan import Plan
from joinwise.sql.text.limits import MAX_NESTING, MAX_RELATIONS, MAX_TOKENS

JOIN = "FROM city c JOIN team t ON t.city_id = c.id"


def chain(relations):
    joins = (f" JOIN nothing c{n} ON c{n}.id = c{n - 1}.person_id" for n in range(1, relations))
    return f"SELECT count(*) FROM nothing c0{''.join(joins)}"


def nested(form, depth, core):
    for _ in range(depth):
        core = form.format(core)
    return core


@pytest.mark.parametrize(
    ("sql", "reason"),
    [
        (f"SELECT 1 {JOIN} WHERE c.id IN ({'1, ' * MAX_TOKENS}1)", "tokens"),
        (f"SELECT {nested('({})', MAX_NESTING + 1, '1')} {JOIN}", "nested"),
        (chain(MAX_RELATIONS + 1), "relations"),
        (f"SELECT 1 {JOIN} WHERE {'NOT ' * 2000}true", "parse"),
    ],
    ids=["tokens", "nesting", "relations", "operators"],
)
def test_what_is_too_large_is_refused(engines, sql, reason):
    with pytest.raises(Unsupported, match=reason):
        analyse(engines["postgresql"], sql)


_DOUBLING = ", ".join(f"w{n + 1} AS (SELECT greatest(x, x) AS x FROM w{n})" for n in range(9))


@pytest.mark.parametrize(
    "sql",
    [
        f"SELECT c.id {JOIN} WHERE c.id IN ({', '.join(map(str, range(3000)))})",
        f"SELECT c.id {JOIN} WHERE {' AND '.join(f'c.id <> {n + 2}' for n in range(1500))}",
        " UNION ALL ".join([f"SELECT c.id {JOIN}", *["SELECT 1"] * 1100]),
        nested(f"SELECT max(({{}})) AS m {JOIN}", 6, "SELECT 1"),
        f"WITH w0 AS (SELECT c.id AS x {JOIN}), {_DOUBLING} SELECT x FROM w9 JOIN city ON id = x",
    ],
    ids=["list", "conjunction", "union", "nested aggregates", "doubling outputs"],
)
def test_what_is_large_is_rewritten_to_a_like_size(engines, sql):
    engine = engines["postgresql"]
    analysis = analyse(engine, sql)
    rewritten = analysis.rewrite({}).script.fill(analysis.values)

    assert analysis.joins and not analysis.left_alone
    assert len(rewritten) < 4 * len(sql)
    check(engine, analysis, rows_of(engine, Plan(sql)), Plan(rewritten))


def test_the_largest_join_is_one_block(engines):
    (block,) = analyse(engines["postgresql"], chain(MAX_RELATIONS)).joins

    assert len(block.tables) == MAX_RELATIONS
