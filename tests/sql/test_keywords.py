import random

import pytest

from harness.checking import analyse, check, random_plans, rows_of
from joinwise.core.errors import Unsupported
from joinwise.core.plan import Plan
from joinwise.sql.text.safety import query_template

KEYWORDS = "user current_user session_user current_role current_schema current_catalog current_date localtime".split()
COLUMNS = ", ".join(f'n % 3 AS "{keyword}"' for keyword in KEYWORDS)
SCRIPT = f"""
CREATE TABLE login AS SELECT n % 2 AS host, {COLUMNS} FROM generate_series(1, 6) AS numbers (n);
CREATE TABLE host AS SELECT n % 2 AS id FROM generate_series(1, 4) AS numbers (n);
"""


@pytest.fixture(scope="module", params=["postgresql", "duckdb"])
def engine(request, open_database):
    return open_database(request.param, SCRIPT)


@pytest.mark.parametrize("keyword", KEYWORDS)
@pytest.mark.parametrize("logins", ["login", "(SELECT host FROM login)"])
def test_a_column_named_like_a_keyword_keeps_its_meaning(engine, keyword, logins):
    sql = f"SELECT DISTINCT length(CAST({keyword} AS text)) > 1 AS is_long FROM {logins} l JOIN host h ON h.id = l.host"
    try:
        analysis = analyse(engine, sql)
    except Unsupported:
        assert engine.dialect == "duckdb"
        assert (keyword, logins) != ("user", "login")
        return
    for plan in random_plans(engine, analysis, random.Random(0), 8):
        check(engine, analysis, rows_of(engine, Plan(sql)), plan)


def test_only_spark_minds_a_comment_that_ends_in_a_backslash():
    sql = "SELECT 1 -- from C:\\data\\\n+ 2"
    assert query_template(sql, "postgresql").values() == ("1", "2")
    with pytest.raises(Unsupported, match="comments"):
        query_template(sql, "spark")
