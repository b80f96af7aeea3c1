import pytest

from joinwise.core.plan import Plan
from joinwise.sql.rendering import Choice
from joinwise.sql.written_order import written_order
from tests.sql.checking import analyse, check, rows_of


@pytest.mark.parametrize(
    ("condition", "is_rewritten"),
    [
        ("p.score = 0 OR p.id IN (SELECT person_id FROM task WHERE state = 'done')", True),
        ("t.id = 3 OR p.score > 0 AND p.team_id IN (SELECT person_id FROM task)", True),
        ("t.id = 3 OR NOT EXISTS (SELECT 1 FROM task k WHERE k.person_id = p.team_id AND k.hours > 2)", True),
        ("p.id IN (SELECT person_id FROM task GROUP BY person_id HAVING count(*) > 1)", True),
        ("p.team_id NOT IN (SELECT person_id FROM task WHERE hours > 4)", True),
        ("p.team_id NOT IN (SELECT person_id FROM task WHERE state = 'done')", True),  # it has a NULL
        ("p.team_id NOT IN (SELECT person_id FROM nothing)", True),  # true even of a NULL
        ("t.id NOT IN (SELECT k.team_id FROM task k WHERE k.person_id = p.id)", True),
        ("p.score = 0 OR p.id IN (SELECT team_id FROM task)", False),  # no index
        ("p.score = 0 OR p.id IN (SELECT person_id FROM task ORDER BY id LIMIT 2)", False),
        ("p.score = 0 OR p.id IN (SELECT CAST(val AS int) FROM raw WHERE val <> 'ten')", False),
        ("(p.id, p.team_id) NOT IN (SELECT person_id, team_id FROM task WHERE hours > 1)", False),
        ("(p.team_id IN (SELECT person_id FROM task)) IS NULL", False),
        ("NOT (p.score = 0 OR p.team_id IN (SELECT person_id FROM task WHERE state = 'done'))", False),
    ],
)
def test_a_subquery_is_probed_only_where_false_is_as_good_as_null(engines, condition, is_rewritten):
    engine = engines["postgresql"]
    sql = f"SELECT p.id, t.id FROM person p LEFT JOIN team t ON t.id = p.team_id WHERE {condition}"
    analysis = analyse(engine, sql)
    (block,) = analysis.joins
    choice = Choice(written_order(block.graph, block.graph.everything), probes_subqueries=True)
    probed = analysis.rewrite({block: choice}).script.fill(analysis.values)

    assert ("AS tested" in probed) == is_rewritten
    check(engine, analysis, rows_of(engine, Plan(sql)), Plan(probed))
