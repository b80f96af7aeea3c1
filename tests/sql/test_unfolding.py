import random

import pytest

from joinwise.core.plan import Plan
from joinwise.sql.model import Unfolding
from tests.sql.checking import analyse, check, random_plans, rows_of

TASKS = "FROM task k WHERE k.person_id = p.id"
PEOPLE = "FROM person p LEFT JOIN team t ON t.id = p.team_id"
HOURS = "WITH h AS (SELECT person_id, sum(hours) AS hours FROM task GROUP BY person_id)"
PAIRS = "SELECT a.person_id, b.person_id FROM h a JOIN h b ON b.hours < a.hours"
RAW = "WITH h AS (SELECT r.person_id, r.val FROM raw r JOIN person p ON p.id = r.person_id)"


def check_readings(engine, sql, how, is_unfolded):
    analysis, expected = analyse(engine, sql), rows_of(engine, Plan(sql))
    assert (how in [each.workshop.unfolding for each in analysis.readings]) == is_unfolded
    for plan in random_plans(engine, analysis, random.Random(0), 12):
        check(engine, analysis, expected, plan)


@pytest.mark.parametrize("dialect", ["postgresql", "duckdb"])
@pytest.mark.parametrize(
    ("sql", "is_unfolded"),
    [
        (f"SELECT p.id, (SELECT count(*) {TASKS} AND k.state = 'done') AS n FROM person p", True),
        (f"SELECT p.id, (SELECT count(*) {TASKS} AND k.state = 'done' GROUP BY k.person_id) AS n FROM person p", True),
        (f"SELECT p.id, coalesce((SELECT sum(k.hours) {TASKS} AND k.team_id = t.id), -1) {PEOPLE}", True),
        (f"SELECT p.id {PEOPLE} WHERE (SELECT count(k.hours) {TASKS}) = 0", True),
        (f"SELECT p.id {PEOPLE} WHERE (SELECT max(k.hours) {TASKS}) IS NULL OR t.id = 2", True),
        (f"SELECT p.id {PEOPLE} WHERE p.score > (SELECT 1.5 * avg(k.hours) + count(*) {TASKS})", True),
        (f"SELECT t.id, count(*) {PEOPLE} WHERE 0 < (SELECT count(DISTINCT k.state) {TASKS}) GROUP BY t.id", True),
        (f"SELECT p.id {PEOPLE} WHERE p.id % 2 = 1 AND p.score > 2 * (SELECT count(*) {TASKS})", True),
        (f"SELECT sum(1 + (SELECT count(*) {TASKS})) {PEOPLE}", False),
        (f"SELECT p.id, (SELECT count(*) {TASKS}) {PEOPLE}", False),  # the engine names it after its text
        (f"SELECT p.id, (SELECT count(*) {TASKS}) AS n {PEOPLE} GROUP BY p.id", False),
        (f"SELECT p.id, (SELECT count(*) {TASKS} AND k.hours < p.score) AS n {PEOPLE}", False),
        (f"SELECT p.id, (SELECT count(*) {TASKS} HAVING count(*) > 1) AS n {PEOPLE}", False),
        (f"SELECT p.id, (SELECT count(*) + 1 {TASKS} AND k.id > 4 GROUP BY k.person_id) AS n {PEOPLE}", False),
        (f"SELECT p.id, (SELECT sum(2 * k.hours) {TASKS}) AS n {PEOPLE}", False),  # it could overflow for another key
        (f"SELECT p.id {PEOPLE} WHERE p.id IN (SELECT count(*) {TASKS})", False),
        (f"SELECT p.id {PEOPLE} WHERE 60 / (p.id + t.id) > (SELECT count(*) {TASKS}) AND p.id * t.id < 9", False),
    ],
)
def test_a_scalar_aggregate_becomes_a_join_only_if_it_is_safe_for_every_key(engines, dialect, sql, is_unfolded):
    check_readings(engines[dialect], sql, Unfolding.SUBQUERIES, is_unfolded)


@pytest.mark.parametrize("dialect", ["postgresql", "duckdb"])
@pytest.mark.parametrize(
    ("sql", "is_unfolded"),
    [
        (f"{HOURS} {PAIRS}", True),
        (f"WITH h(person_id) AS (SELECT id, hours FROM task UNION ALL SELECT id, score FROM person) {PAIRS}", True),
        (f"{RAW} SELECT a.val, b.val FROM h a LEFT JOIN h b ON b.person_id > a.person_id", True),
        (f"{RAW} SELECT a.val FROM h a JOIN h b ON b.person_id = a.person_id WHERE CAST(a.val AS int) > 1", False),
        (f"{HOURS.replace('AS (', 'AS MATERIALIZED (')} {PAIRS}", False),
        (f"{HOURS.replace('sum(hours)', 'sum(CAST(hours AS float8))')} {PAIRS}", False),
        (f"WITH h AS (SELECT person_id, hours FROM task ORDER BY id LIMIT 4) {PAIRS}", False),
        (f"WITH k AS (SELECT * FROM task), h AS (SELECT person_id, hours FROM k) {PAIRS}", False),
    ],
)
def test_a_cte_is_copied_only_if_the_copies_agree_and_it_guards_nothing(engines, dialect, sql, is_unfolded):
    check_readings(engines[dialect], sql, Unfolding.CTES, is_unfolded)
