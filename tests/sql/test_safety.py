"""Nothing that writes, locks or calls a volatile function passes, however it is hidden."""

import pytest

from joinwise.core.errors import Unsupported
from joinwise.sql.text.lexer import code
from joinwise.sql.text.safety import check_harmless

_COMMON = """
CREATE TABLE t (id int, "order" int, random int, update int);
CREATE SEQUENCE counter;
CREATE VIEW ticking AS SELECT nextval('counter') AS n;
CREATE VIEW behind AS SELECT n FROM t, (SELECT * FROM ticking) s;
CREATE VIEW calm AS SELECT id FROM t;
CREATE SCHEMA other;
"""
SETUP = {
    "postgresql": _COMMON
    + """
    CREATE VIEW locking AS SELECT id FROM t FOR UPDATE;
    CREATE FUNCTION tick(t) RETURNS bigint LANGUAGE sql AS $$SELECT nextval('counter')$$;
    CREATE FUNCTION step(int, int) RETURNS int LANGUAGE sql AS $$SELECT nextval('counter')::int$$;
    CREATE OPERATOR ### (function = step, leftarg = int, rightarg = int);
    CREATE AGGREGATE stepping(int) (sfunc = step, stype = int);
    CREATE TYPE mark AS (n bigint);
    CREATE FUNCTION to_mark(int) RETURNS mark LANGUAGE sql AS $$SELECT nextval('counter')$$;
    CREATE CAST (int AS mark) WITH FUNCTION to_mark;
    CREATE TABLE guarded (id int);
    CREATE POLICY ticks ON guarded USING (id > (SELECT n FROM ticking));
    CREATE TABLE held (id int);
    CREATE POLICY locks ON held USING (id IN (SELECT id FROM t FOR SHARE));
    """,
    "duckdb": _COMMON
    + """
    CREATE MACRO tick() AS nextval('counter');
    CREATE MACRO peek() AS (SELECT n FROM ticking);
    CREATE MACRO ticks() AS TABLE SELECT n FROM behind;
    CREATE VIEW other.near AS SELECT nextval('counter') AS n;
    CREATE VIEW other.far AS SELECT n FROM near;
    """,
}
_CYCLE = "WITH RECURSIVE r (n) AS (SELECT 1 UNION ALL SELECT n FROM r) CYCLE n SET seen USING path"
BOTH = [
    "DELETE FROM t",
    "SELECT 1; DELETE FROM t",
    "WITH w AS (SELECT 1) DELETE FROM t",
    'WITH w AS (SELECT 1) UPDATE "t" SET id = 1',
    "WITH w AS (INSERT INTO t DEFAULT VALUES RETURNING id) SELECT * FROM w",
    "SELECT RANDOM /* apart */ ()",
    "SELECT \"nextval\"('counter')",
    "SELECT * FROM behind",
    "SELECT * FROM t JOIN t u ON t.order = u.id, ticking",
    "SELECT * FROM t, (ticking CROSS JOIN calm)",
    "SELECT id FROM t WHERE id IN (TABLE ticking)",
    "SELECT * FROM t TABLESAMPLE SYSTEM (10)",
]
HARMFUL = {
    "postgresql": [
        *BOTH,
        "SELECT * INTO copy FROM t",
        "SELECT * FROM t FOR NO KEY UPDATE",
        "SELECT * FROM locking",
        'WITH w AS (UPDATE "t" SET id = 1 RETURNING id) SELECT * FROM w',
        f"{_CYCLE} DELETE FROM t",
        "SELECT pg_catalog.pg_advisory_lock(1)",
        "SELECT t.tick FROM t",
        "SELECT ('counter'::regclass).nextval",
        "SELECT U&\"nextv\\0061l\"('counter')",
        "SELECT id ### 1 FROM t",
        "SELECT stepping(id) FROM t",
        "SELECT id::mark FROM t",
        "SELECT CAST(id AS public.mark) FROM t",
        "SELECT * FROM guarded",
        "SELECT * FROM held",
    ],
    "duckdb": [
        *BOTH,
        "SELECT tick()",
        "SELECT peek()",
        "FROM ticks()",
        "FROM 'ticking'",
        "FROM x: ticking",
        "FROM other.far",
        "FROM query_table('ticking')",
        "FROM checkpoint()",
        "SELECT ('counter').nextval()",
    ],
}
HARMLESS = [
    "SELECT t.random, t.update, 'random()' AS \"into\" FROM t -- FOR UPDATE",
    "SELECT count(update), now(), CAST(id AS text) FROM t JOIN calm USING (id) GROUP BY id;",
]


@pytest.fixture(scope="module")
def catalogs(open_database):
    return {dialect: open_database(dialect, script) for dialect, script in SETUP.items()}


@pytest.mark.parametrize(("dialect", "sql"), [(dialect, sql) for dialect in HARMFUL for sql in HARMFUL[dialect]])
def test_harm_is_refused(catalogs, dialect, sql):
    with pytest.raises(Unsupported):
        check_harmless(code(sql), catalogs[dialect])


@pytest.mark.parametrize("dialect", SETUP)
@pytest.mark.parametrize("sql", HARMLESS)
def test_lookalikes_pass(catalogs, dialect, sql):
    check_harmless(code(sql), catalogs[dialect])
