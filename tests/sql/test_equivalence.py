"""Random queries on random tables. `python -m harness.equivalence` runs many more."""

from collections import Counter
from functools import cache

import pytest

from harness.equivalence import QUERIES_PER_DATABASE, check_query, script_for
from joinwise.sql.rules import EXPLORE, NORMALIZE, PREPARE

DIALECTS = ("postgresql", "duckdb")
QUERIES = 200
MOST_QUERIES = 1000  # in search of a rule that has not fired yet


@pytest.fixture(scope="module")
def check(open_database):
    @cache
    def database(dialect, first_seed):
        return open_database(dialect, script_for(first_seed, dialect))

    @cache
    def check(dialect, seed, is_planned=False):
        return check_query(database(dialect, seed - seed % QUERIES_PER_DATABASE), seed, is_planned)

    return check


@pytest.mark.parametrize("dialect", DIALECTS)
def test_random_trees_give_the_original_answer(check, dialect):
    totals = sum((check(dialect, seed) for seed in range(QUERIES)), Counter())

    assert totals["equal"] >= 0.9 * QUERIES
    assert totals["with rows"] >= 0.5 * QUERIES
    assert totals["with other values"] >= 0.25 * QUERIES


@pytest.mark.parametrize("dialect", DIALECTS)
def test_the_planners_candidates_give_the_original_answer(check, dialect):
    totals = sum((check(dialect, seed, is_planned=True) for seed in range(16)), Counter())

    assert totals["plans"] >= 100


def test_every_logical_rule_fires_in_a_checked_rewrite(check):
    idle = {rule.name for rule in (*NORMALIZE, *EXPLORE, *PREPARE)}
    for seed in range(MOST_QUERIES):
        for dialect in DIALECTS if seed < QUERIES else DIALECTS[:1]:
            idle -= check(dialect, seed).keys() if idle else set()

    assert not idle
