import random

import pytest

from joinwise.core.plan import Plan
from tests.sql.checking import analyse, check, random_plans, rows_of

COUNTS = "count(DISTINCT k.hours), count(DISTINCT p.name)"
JOINS = "FROM team t LEFT JOIN task k ON k.team_id = t.id{} LEFT JOIN person p ON p.team_id = t.id"
PLAIN = JOINS.format("")


@pytest.mark.parametrize("dialect", ["postgresql", "duckdb"])
@pytest.mark.parametrize(
    ("sql", "apart"),
    [
        (f"SELECT t.id, {COUNTS} {PLAIN} GROUP BY t.id", "kp"),
        (f"SELECT t.id, {COUNTS}, count(*), sum(k.hours) {PLAIN} GROUP BY t.id HAVING count(DISTINCT k.id) < 3", "kp"),
        (f"SELECT t.id, k.state, {COUNTS} {PLAIN} GROUP BY t.id, k.state", "kp"),
        (f"SELECT t.id, {COUNTS} {JOINS.format(' AND k.id > 1 AND t.city_id = 1')} GROUP BY t.id", "kp"),
        (
            f"SELECT t.id, {COUNTS} FROM team t, task k, person p WHERE k.team_id = t.id AND p.team_id = t.id "
            "AND k.id > 1 GROUP BY t.id",
            "kp",
        ),
        (f"SELECT t.id, {COUNTS} {PLAIN} JOIN city c ON c.id <= t.city_id GROUP BY t.id", "kp"),
        (f"SELECT t.id, {COUNTS} {PLAIN} WHERE k.state IS DISTINCT FROM 'done' GROUP BY t.id", "p"),
        (f"SELECT t.id, {COUNTS} {JOINS.format(' AND k.id > t.city_id')} GROUP BY t.id", "p"),
        (f"SELECT t.id, {COUNTS}, count(DISTINCT k.id + 1) {PLAIN} GROUP BY t.id", "p"),
        (f"SELECT t.id, {COUNTS} {PLAIN} LEFT JOIN label l ON l.person_id = p.id GROUP BY t.id", "k"),
        (f"SELECT t.id, {COUNTS} {JOINS.format(' AND k.id IN (SELECT id FROM city)')} GROUP BY t.id", "p"),
        (f"SELECT t.city_id, {COUNTS} {PLAIN} GROUP BY t.city_id", ""),
        (f"SELECT t.id, {COUNTS} {PLAIN} GROUP BY ROLLUP (t.id)", ""),
        (f"SELECT {COUNTS} {PLAIN}", ""),
    ],
)
def test_a_distinct_count_goes_below_the_joins_only_where_the_group_decides_its_rows(engines, dialect, sql, apart):
    engine = engines[dialect]
    analysis, expected = analyse(engine, sql), rows_of(engine, Plan(sql))
    pushed = analysis.joins[-1].aggregation.pushed
    assert {each.column.item.alias for each in pushed if each.function == "distinct"} == {*apart}
    for plan in random_plans(engine, analysis, random.Random(0), 16):
        check(engine, analysis, expected, plan)
