"""Random queries on random tables. `python -m harness.equivalence` runs many more."""

import random
from collections import Counter

import pytest

from harness.checking import analyse, random_rewrite, rows_of
from harness.equivalence import check_query
from harness.generator import Generator, schema
from joinwise.core.errors import Rejected
from joinwise.core.plan import Plan


@pytest.fixture(scope="module", params=["postgresql", "duckdb"])
def engine(request, open_database):
    return open_database(request.param, schema(0, request.param))


def test_random_trees_give_the_original_answer(engine):
    totals = sum((check_query(engine, seed, is_planned=False) for seed in range(120)), Counter())

    assert totals["equal"] >= 110
    assert totals["with rows"] >= 50


def test_the_planners_candidates_give_the_original_answer(engine):
    totals = sum((check_query(engine, seed, is_planned=True) for seed in range(200, 215)), Counter())

    assert totals["plans"] >= 100


def test_a_rewrite_holds_for_other_values_in_its_free_slots(engine):
    changed = 0
    for seed in range(300, 360):
        rng = random.Random(seed)
        analysis = analyse(engine, Generator(seed, engine.dialect).query().sql)
        rewrite = random_rewrite(engine, rng.choice(analysis.variants), rng)
        values = tuple(
            value if slot in rewrite.fixed_slots else rng.choice(["'1'", "'2'"] if "'" in value else "0123")
            for slot, value in enumerate(analysis.values)
        )
        try:
            expected = rows_of(engine, Plan(analysis.template.fill(values)))
        except Rejected:
            continue
        found = rows_of(engine, Plan(rewrite.script.fill(values), engine.forcing(rewrite.methods)))
        assert sorted(found) == sorted(expected), (seed, values)
        changed += values != analysis.values

    assert changed >= 30
