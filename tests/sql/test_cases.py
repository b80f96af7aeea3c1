"""Each case in cases/ is a comment and a query. Unless the comment begins "as written", all of it is rewritten."""

import random
import re
from pathlib import Path

import pytest

from harness.checking import analyse, check, random_plans, rows_of
from joinwise.core.plan import Plan


def cases(dialect):
    text = "".join((Path(__file__).parent / "cases" / f"{name}.sql").read_text() for name in ("both", dialect))
    found = re.findall(r"-- ([^\n]*)\n(.*?);\n", text, re.DOTALL)
    return [pytest.param(dialect, title, sql, id=f"{dialect}: {title}") for title, sql in found]


@pytest.mark.parametrize(("dialect", "title", "sql"), cases("postgresql") + cases("duckdb"))
def test_every_tree_gives_the_original_answer(engines, files, dialect, title, sql):
    engine, sql = engines[dialect], sql.replace("FOLDER", files)
    if "JSON_ARRAYAGG" in sql and engine.session.connection.info.server_version < 160_000:
        pytest.skip("needs PostgreSQL 16")
    expected = rows_of(engine, Plan(sql))
    analysis = analyse(engine, sql)

    assert analysis.joins
    assert bool(analysis.left_alone) == title.startswith("as written"), analysis.left_alone
    for plan in random_plans(engine, analysis, random.Random(0), 12):
        check(engine, analysis, expected, plan)
