"""Queries that a careless rewrite gets wrong."""

import random
from contextlib import closing
from pathlib import Path

import pytest

from harness.checking import analyse, check, counted_plans, random_plans, rows_of
from joinwise.core.errors import Unsupported
from joinwise.core.plan import Plan
from joinwise.engines.postgres import Postgres
from joinwise.optimizer.enumeration import first_plans

FOLDER = Path(__file__).parent / "traps"
VOLATILE = "47-volatile-cte"
TRAPS = sorted(path for path in FOLDER.glob("[0-9]*.sql") if path.stem != VOLATILE)


@pytest.fixture(scope="module")
def engine(new_postgres_database):
    url = new_postgres_database((FOLDER / "setup.sql").read_text())
    with closing(Postgres(f"{url}?options=-crole%3Dtrap_reader")) as engine:
        yield engine


@pytest.fixture(scope="module")
def candidates(engine):
    analyses = {trap: analyse(engine, trap.read_text()) for trap in TRAPS}
    return {trap: (analysis, first_plans(engine, analysis, 10)) for trap, analysis in analyses.items()}


@pytest.mark.parametrize("trap", TRAPS, ids=lambda path: path.stem)
def test_no_candidate_changes_the_answer(engine, candidates, trap):
    analysis, plans = candidates[trap]
    expected = rows_of(engine, Plan(analysis.source.text))

    for plan in [*plans, *counted_plans(engine, analysis, 3), *random_plans(engine, analysis, random.Random(0), 6)]:
        check(engine, analysis, expected, plan)


def test_most_traps_get_a_rewrite_that_is_planned_differently(engine, candidates):
    def differs(analysis, plans):
        native = engine.explain(Plan(analysis.source.text)).signature
        return any(plan.sql != analysis.source.text and engine.explain(plan).signature != native for plan in plans)

    assert sum(differs(*each) for each in candidates.values()) >= 0.7 * len(TRAPS)


def test_a_volatile_cte_is_refused(engine):
    with pytest.raises(Unsupported, match="volatile"):
        analyse(engine, (FOLDER / f"{VOLATILE}.sql").read_text())
