import random

import pytest

from joinwise.core.plan import Plan
from joinwise.sql.rendering import Choice
from joinwise.sql.written_order import written_order
from tests.sql.checking import analyse, check, random_plans, rows_of

JOINS = "FROM task k JOIN person p ON p.id = k.person_id JOIN team t ON t.id = p.team_id"


@pytest.mark.parametrize("dialect", ["postgresql", "duckdb"])
@pytest.mark.parametrize(
    ("sql", "is_early"),
    [
        (f"SELECT t.id, t.name, count(DISTINCT k.hours) {JOINS} GROUP BY t.id, t.name", True),
        (f"SELECT t.id, count(DISTINCT k.hours), count(DISTINCT k.id), sum(p.score) {JOINS} GROUP BY t.id", True),
        (f"SELECT t.id, k.hours, count(DISTINCT p.id), count(*) {JOINS} GROUP BY t.id, k.hours", True),
        (f"SELECT t.id, count(DISTINCT k.id) {JOINS} JOIN city c ON c.id <= t.id GROUP BY t.id", True),
        (f"SELECT p.team_id, count(DISTINCT k.id) {JOINS.replace('JOIN team', 'FULL JOIN team')} GROUP BY 1", True),
        (f"SELECT t.id, count(DISTINCT k.id) {JOINS.replace('JOIN team', 'FULL JOIN team')} GROUP BY 1", False),
        (f"SELECT t.city_id, count(DISTINCT k.state) {JOINS} GROUP BY t.city_id", False),
        (f"SELECT t.id, count(DISTINCT k.hours) {JOINS} AND k.hours > t.city_id GROUP BY t.id", False),
        (f"SELECT t.id, count(DISTINCT k.hours), sum(k.hours * t.city_id) {JOINS} GROUP BY t.id", False),
        (f"SELECT t.id, count(DISTINCT t.id) {JOINS} GROUP BY t.id", False),
        (f"SELECT t.id, count(DISTINCT k.state) {JOINS} GROUP BY ROLLUP (t.id)", False),
    ],
)
def test_a_distinct_count_ends_before_the_joins_that_read_only_its_groups(engines, dialect, sql, is_early):
    engine = engines[dialect]
    analysis, expected = analyse(engine, sql), rows_of(engine, Plan(sql))
    (block,) = analysis.joins
    choice = Choice(written_order(block.graph, block.graph.everything), counts_early=True)
    early = analysis.rewrite({block: choice}).script.fill(analysis.values)

    assert ("AS distinct_" in early) == is_early
    for plan in [Plan(early), *random_plans(engine, analysis, random.Random(0), 12)]:
        check(engine, analysis, expected, plan)
