"""After any migrations the answer is the driver's own, and unrelated ones leave the pin in service."""

import random
from contextlib import suppress

import duckdb
import psycopg
import pytest
from handmade import narrow_pin

import joinwise

ERRORS = (psycopg.Error, duckdb.Error)
# A prepared statement goes on calling the overload that it first found.
POSTGRES_OPTIONS = {"autocommit": True, "prepare_threshold": None}
TABLES = """
CREATE TYPE tier AS ENUM ('free', 'pro');
CREATE TABLE shop (id int, city text, size int);
CREATE TABLE sale (shop_id int NOT NULL, amount int, tier tier, spare0 int);
INSERT INTO shop VALUES (1, 'a', 0), (2, 'b', 0);
INSERT INTO sale VALUES (1, 3, 'pro', 0), (1, 5, 'free', 0), (2, 7, 'pro', 0);
CREATE VIEW paid AS SELECT shop_id, amount FROM sale WHERE tier = 'pro';
"""
QUERY = """SELECT false AS pinned, s.*, points(amount) / 2 AS total FROM shop s JOIN paid p ON p.shop_id = s.id
    UNION ALL SELECT false, s.*, 0 FROM shop s WHERE EXISTS (SELECT 1 FROM sale WHERE shop_id IS NULL) ORDER BY 2, 5"""
# It spells out the *, the view and the type of a result, and leaves out what a constraint makes empty.
REWRITE = """SELECT true AS pinned, s.id, s.city, s.size, CAST(points(amount) / 2 AS {type}) AS total
    FROM sale p JOIN shop s ON p.shop_id = s.id WHERE p.tier = 'pro' ORDER BY 2, 5"""
UNRELATED = [
    "ALTER TABLE sale ADD COLUMN spare{n} text",
    "ALTER TABLE sale DROP COLUMN IF EXISTS spare{m}",
    "ALTER TABLE sale ALTER amount SET DEFAULT {n}",
    "CREATE TABLE unrelated{n} (id int); CREATE INDEX on{n} ON unrelated{n} (id)",
    "CREATE VIEW view{n} AS SELECT 1 AS id",
    "INSERT INTO sale (shop_id, amount, tier) VALUES (2, {n}, 'pro')",
]
RELATED = [
    "ALTER TABLE shop ADD COLUMN more{n} int",
    "ALTER TABLE shop ADD COLUMN amount int",
    "ALTER TABLE shop RENAME city TO town",
    "ALTER TABLE shop DROP city; ALTER TABLE shop ADD city text",
    "ALTER TABLE sale ALTER shop_id DROP NOT NULL; INSERT INTO sale (amount) VALUES (1)",
    "CREATE OR REPLACE VIEW paid AS SELECT shop_id, amount FROM sale WHERE tier = 'free'",
]
FUNCTIONS = {
    "postgresql": "CREATE FUNCTION points(n bigint) RETURNS bigint LANGUAGE sql STABLE RETURN 3 * n",
    "duckdb": "CREATE MACRO rate() AS 3; CREATE MACRO points(n) AS n * rate()",
}
OWN_UNRELATED = {
    "postgresql": ["CREATE INDEX ON sale (amount)", "ALTER TYPE tier ADD VALUE 'tier{n}'", "VACUUM FULL ANALYZE sale"],
    "duckdb": ["CREATE MACRO macro{n}() AS 1", "CHECKPOINT"],
}
OWN_RELATED = {
    "postgresql": [
        "ALTER TYPE tier RENAME VALUE 'pro' TO 'old{n}'; ALTER TYPE tier ADD VALUE 'pro'",
        "CREATE FUNCTION points(n int) RETURNS numeric LANGUAGE sql STABLE RETURN n + 0.5",
        "CREATE TABLE heir () INHERITS (sale); INSERT INTO heir (shop_id) VALUES (1)",
    ],
    "duckdb": ["SET GLOBAL integer_division = true", "CREATE OR REPLACE MACRO rate() AS 0.1::FLOAT"],
}


def answer(execute):
    try:
        cursor = execute(QUERY)
    except ERRORS as error:
        return False, type(error)
    rows = cursor.fetchall()
    return rows[0][0], ([(each[0], str(each[1])) for each in cursor.description], [row[1:] for row in rows])


@pytest.mark.parametrize("seed", range(9))
@pytest.mark.parametrize("dialect", FUNCTIONS)
def test_random_migrations(request, tmp_path, store, dialect, seed):
    if dialect == "postgresql":
        database, schema, total, options = request.getfixturevalue("url"), "public", "bigint", POSTGRES_OPTIONS
    else:
        database, schema, total, options = str(tmp_path / "shop.duckdb"), "main", "double", {}
    connect = psycopg.connect if options else duckdb.connect
    with connect(database, **options) as plain:
        plain.execute(TABLES + FUNCTIONS[dialect])
    needs = {"whole_tables": ("shop",), "constraints": (f"not null {schema}.sale (shop_id)",)}
    store.put_pins(narrow_pin(database, QUERY, REWRITE.format(type=total), ["shop", "paid", "sale"], **needs))

    draw = random.Random(seed)
    harmless, harmful = UNRELATED + OWN_UNRELATED[dialect], RELATED + OWN_RELATED[dialect]
    # Across the seeds, each related change comes first once.
    changes = [*draw.choices(harmless, k=4), harmful[seed % len(harmful)], *draw.choices(harmless + harmful, k=2)]
    with connect(database, **options) as plain, joinwise.connect(database, store.folder, **options) as hooked:
        for step, change in enumerate(changes, 1):
            with suppress(*(ERRORS if step > 5 else ())):  # an earlier change may have ruled it out
                plain.execute(change.format(n=step, m=draw.randrange(step)))
            is_served, found = answer(hooked.execute)
            assert found == answer(plain.execute)[1], changes[:step]
            if step <= 5:
                assert is_served is (step < 5), changes[:step]
