"""A bound parameter keeps the type that the original gave it, wherever the rewrite moves it."""

from contextlib import closing
from datetime import date, datetime
from decimal import Decimal

import duckdb
import psycopg
import pytest
from handmade import pin_of
from hypothesis import example, given, settings
from hypothesis import strategies as st

import joinwise
from joinwise.core.statement import Statement
from joinwise.store import Store

TABLE = """CREATE TABLE t AS SELECT
    CAST(n AS int) AS i, CAST(n / 2.0 AS decimal(6, 2)) AS m, CAST(n * 0.1 AS float4) AS f,
    DATE '2024-03-01' + CAST(n % 4 AS int) AS d, TIMESTAMP '2024-03-01' + n * INTERVAL '5 hours' AS ts,
    CAST(n AS text) AS s FROM generate_series(0, 19) AS numbers(n)"""
MOMENTS = ["2024-03-02 12:00", "2024-03-02", date(2024, 3, 2), datetime(2024, 3, 2, 12), None]
NUMBERS = ["3", "03", "0.3", 3, 2**40, Decimal("1.50"), 0.3, None]
LISTS = [[1, 3], ["3", "03"], [0.5, 3.0], [Decimal("1.5")], [], "{3,03}", None]
KINDS = [
    (["d >= {}", "ts >= {}", "ts < {}"], MOMENTS),
    (["i >= {}", "m >= {}", "f = {}", "s >= {}"], NUMBERS),
    (["i = ANY({})", "m = ANY({})", "s = ANY({})"], LISTS),
]
ORIGINAL = "SELECT false AS pinned, count(*) AS n FROM t WHERE ({}) <> ({}) OR i = {}"
REWRITE = "SELECT true AS pinned, count(*) AS n FROM t WHERE i = {} OR ({}) <> ({}) AND ({}) IS NOT NULL"
FIRST_CASE = ("ts >= {}", "d >= {}", MOMENTS[0], MOMENTS[0], True)


def texts(first, second):
    """An original, and a rewrite that reorders its slots and repeats one."""
    original = ORIGINAL.format(first.format("''"), second.format("''"), 7)
    return original, REWRITE.format("{2}", second.format("{1}"), first.format("{0}"), first.format("{0}"))


@st.composite
def cases(draw):
    conditions, values = map(st.sampled_from, draw(st.sampled_from(KINDS)))
    return draw(conditions), draw(conditions), draw(values), draw(values), draw(st.booleans())


@pytest.fixture(scope="module")
def postgres(new_postgres_database):
    return new_postgres_database(TABLE)


@pytest.fixture(scope="module", params=["psycopg", "client-side", "duckdb"])
def connections(request, tmp_path_factory):
    """One without the hook and one with it, and their kind of placeholder. Each pair of conditions has a pin."""
    folder, is_duck = tmp_path_factory.mktemp("types"), request.param == "duckdb"
    if is_duck:
        with duckdb.connect(database := folder / "t.duckdb") as db:
            db.execute(TABLE)
    else:
        database = request.getfixturevalue("postgres")
    pairs = [(first, second) for conditions, _ in KINDS for first in conditions for second in conditions]
    Store(folder).put_pins(*(pin_of(database, *texts(*pair), ["t"]) for pair in pairs))
    factory = psycopg.ClientCursor if request.param == "client-side" else psycopg.Cursor
    keywords = {"read_only": True} if is_duck else {"autocommit": True, "cursor_factory": factory}
    plain = (duckdb if is_duck else psycopg).connect(database, **keywords)
    with closing(plain), joinwise.connect(database, folder, **keywords) as hooked:
        yield plain, hooked, "${}" if is_duck else "%({})s"


def test_a_pin_gives_what_the_plain_driver_does(connections, monkeypatch):
    monkeypatch.setattr("joinwise.serving.regression_monitor._STRIKES", 10**6)  # many of the values are errors
    plain, hooked, mark = connections

    def outcome(db, text, arguments):
        try:
            return db.execute(text, arguments).fetchone()
        except (psycopg.Error, duckdb.Error) as error:
            return None, type(error)

    @settings(max_examples=150)
    @given(cases())
    @example(FIRST_CASE)
    def compare(case):
        first, second, one, other, is_shared = case
        arguments = {"a": one, "c": 7} | ({} if is_shared else {"b": other})
        names = (mark.format(name) for name in ("a", "a" if is_shared else "b", "c"))
        text = ORIGINAL.format(first, second, "{}").format(*names)
        pinned, expected = outcome(plain, text, arguments)
        for _ in range(2):  # the second finds the types known
            assert outcome(hooked, text, arguments) == (None if pinned is None else True, expected)

    compare()


def test_a_pin_whose_columns_differ_for_these_types_is_not_served(postgres, store):
    store.put_pins(pin_of(postgres, "SELECT false AS pinned, 1 AS n", "SELECT true AS pinned, {0}::int2 AS n", ()))
    with joinwise.connect(postgres, store.folder) as db:
        for value, is_served in [(1, True), (1.5, False), ("1", False)] * 2:
            assert db.execute("SELECT false AS pinned, %s AS n", [value]).fetchall() == [(is_served, value)]


def test_a_parameter_that_the_pin_drops(postgres, store):
    original = "SELECT false AS pinned FROM t WHERE (d = {} OR true) AND i = {}"
    store.put_pins(
        pin_of(postgres, original.format("'2024-01-01'", 1), "SELECT true AS pinned FROM t WHERE i = {1}", ["t"])
    )
    with joinwise.connect(postgres, store.folder) as db:
        assert db.execute(original.format("%s", "%s"), ["2024-03-01", "3"]).fetchall() == [(True,)]
        with pytest.raises(psycopg.errors.InvalidDatetimeFormat):
            db.execute(original.format("%s", "%s"), ["never", "3"])


@pytest.mark.parametrize(
    "opening", ["", "WITH unused AS (SELECT) ", "WITH RECURSIVE unused AS (SELECT) ", "(WITH u AS (SELECT) "]
)
def test_sql_with_placeholders_left_in_keeps_their_types(postgres, store, opening):
    original, rewrite = texts("ts >= {}", "d >= {}")
    store.put_pins(pin_of(postgres, original, opening + rewrite + ")" * opening.startswith("("), ["t"]))
    text = ORIGINAL.format("ts >= %(a)s", "d >= %(a)s", "%(c)s")
    (answer,) = joinwise.plan(postgres, Statement("q", text), store.folder)
    with psycopg.connect(postgres) as db:
        for value in MOMENTS:
            (_, expected), found = (db.execute(sql, {"a": value, "c": 7}).fetchone() for sql in (text, answer.sql))
            assert found == (True, expected)
