from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from uuid import UUID

import duckdb
import psycopg
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from joinwise.core.errors import Unsupported
from joinwise.sql.text.lexer import code
from joinwise.sql.text.literals import is_literal, literal_of

TEXTS = ["", "it's", "\\", "\\'; SELECT 1; --", "a\r\nb", "100% $1 :x ?", "é😀", "a\\nb"]
PORTABLE = [
    *TEXTS,
    *(None, True, False, 0, -7, 2**63 - 1, 1.5, float("inf"), float("-inf"), Decimal("-12.50"), b"it's"),
    *(date(2024, 2, 29), time(1, 2, 3, 4), datetime(2024, 1, 2, 3, 4, 5, 6), UUID(int=5)),
    *(timedelta(days=3, microseconds=7), timedelta(seconds=-1.5), [1, None, -3], [["a"], ["'"]]),
]
POSTGRESQL_ONLY = [
    bytes(range(256)),
    Decimal("Infinity"),
    datetime(2024, 1, 2, tzinfo=timezone(timedelta(hours=2))),
    time(1, 2, tzinfo=UTC),
]


@pytest.fixture(scope="module", params=["on", "off"])
def connection(request: pytest.FixtureRequest, logging_server: str) -> Iterator[psycopg.Connection]:
    with psycopg.connect(logging_server, options=f"-c standard_conforming_strings={request.param}") as connection:
        yield connection


def test_postgresql_reads_each_value_back(connection: psycopg.Connection) -> None:
    for value in PORTABLE + POSTGRESQL_ONLY:
        assert connection.execute(f"SELECT {literal_of(value)}").fetchall() == [(value,)]
    special = f"SELECT {literal_of(float('nan'))}::text, 1 = ANY({literal_of([])})"
    assert connection.execute(special).fetchall() == [("NaN", False)]


def test_duckdb_reads_each_value_back() -> None:
    with duckdb.connect() as connection:
        for value in PORTABLE:
            assert connection.execute(f"SELECT {literal_of(value)}").fetchall() == [(value,)]


@pytest.mark.parametrize("value", [{"a": 1}, object(), "a\0b", "\ud800", [{1}]], ids=range(5))
def test_other_values_are_refused(value: object) -> None:
    with pytest.raises(Unsupported):
        literal_of(value)


@settings(derandomize=True, database=None, deadline=None)
@given(st.text("'\\$-/*;\n Ea\""))
def test_text_stays_one_token(value: str) -> None:
    assert [token.kind for token in code(literal_of(value) + ";")] == ["string", "symbol"]


def test_only_constants_are_literals() -> None:
    assert all(is_literal(literal_of(value)) for value in [*PORTABLE, *POSTGRESQL_ONLY, 1e300, []])
    assert not any(map(is_literal, ["", "1, 2", "1 OR TRUE", "now()", "'a", "E'\\'", "--1", "ARRAY[1", "'a'; 'b'"]))
