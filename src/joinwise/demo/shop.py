"""The demo's made-up shop. As in a real one, a few products and customers account for most of what happens."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from joinwise.engines.scratch import scratch_postgres


def _skewed(count: int, stride: int, power: int) -> str:
    """An id below `count`, low ones far more often. It is arithmetic, so every run makes the same rows."""
    return f"CAST(floor({count} * power(CAST(n * {stride} % 100003 AS float8) / 100003, {power})) AS integer)"


def _numbers(count: int) -> str:
    return f"FROM generate_series(0, CAST({count - 1} AS bigint)) AS numbers(n)"


def _one_of(words: str, choice: str) -> str:
    return f"split_part('{words}', ' ', CAST(1 + ({choice}) % {len(words.split())} AS integer))"


def tables(purchases: int) -> str:
    customers, products = purchases // 10, purchases // 50
    return f"""
CREATE TABLE customer AS SELECT CAST(n AS integer) AS id,
  {_one_of("DE FR JP US BR IN", "n")} AS country, {_one_of("EUR EUR JPY USD BRL INR", "n")} AS currency,
  {_one_of("de fr ja en pt hi", "n")} AS language {_numbers(customers)};
CREATE TABLE product AS SELECT CAST(n AS integer) AS id,
  {_one_of("books games garden music tools", "n")} AS category {_numbers(products)};
CREATE TABLE purchase AS SELECT {_skewed(customers, 7919, 2)} AS customer_id,
  {_skewed(products, 48611, 3)} AS product_id, CAST(5 + n % 90 AS integer) AS amount {_numbers(purchases)};
CREATE TABLE review AS SELECT {_skewed(products, 31337, 2)} AS product_id,
  CAST(1 + n % 5 AS integer) AS stars {_numbers(purchases // 5)};
CREATE TABLE visit AS SELECT {_skewed(customers, 27449, 3)} AS customer_id,
  {_one_of("advert email search", "n")} AS channel {_numbers(purchases // 2)};
CREATE TABLE tag AS SELECT CAST(n % {products} AS integer) AS product_id,
  {_one_of("bargain classic eco gift imported new premium", "n")} AS name {_numbers(3 * products)};
"""


_INDEXES = """
ALTER TABLE customer ADD PRIMARY KEY (id);
ALTER TABLE product ADD PRIMARY KEY (id);
CREATE INDEX ON purchase (customer_id);
CREATE INDEX ON purchase (product_id);
CREATE INDEX ON review (product_id);
CREATE INDEX ON visit (customer_id);
CREATE INDEX ON tag (product_id);
"""

QUERIES = {
    "buyers_by_channel": """\
SELECT v.channel, count(DISTINCT c.id) AS buyers
FROM visit v
JOIN customer c ON c.id = v.customer_id
JOIN purchase pu ON pu.customer_id = c.id
JOIN product p ON p.id = pu.product_id
WHERE p.category = 'books' AND c.country = 'DE'
GROUP BY v.channel""",
    "ratings_by_country": """\
SELECT c.country, avg(r.stars) AS stars
FROM customer c
JOIN purchase pu ON pu.customer_id = c.id
JOIN product p ON p.id = pu.product_id
JOIN review r ON r.product_id = p.id
WHERE p.category = 'games'
GROUP BY c.country""",
    "fans_by_tag": """\
SELECT t.name, count(DISTINCT c.id) AS fans
FROM purchase pu
JOIN customer c ON c.id = pu.customer_id
JOIN tag t ON t.product_id = pu.product_id
JOIN review r ON r.product_id = pu.product_id
WHERE c.country = 'JP' AND c.currency = 'JPY' AND c.language = 'ja' AND r.stars = 5
GROUP BY t.name""",
    "products_by_tag": """\
SELECT t.name, count(*) AS products
FROM product p
JOIN tag t ON t.product_id = p.id
WHERE p.id < 100
GROUP BY t.name""",
}


def write_queries(folder: Path) -> Path:
    folder.mkdir()
    for name, sql in QUERIES.items():
        (folder / f"{name}.sql").write_text(f"{sql};\n")
    return folder


def fill_duckdb(path: Path, purchases: int) -> None:
    import duckdb

    with duckdb.connect(path) as connection:
        connection.execute(tables(purchases))


def fill_postgres(url: str, purchases: int) -> None:
    """With every index and statistic that the engine could want, so that no gain comes from their lack."""
    import psycopg

    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(tables(purchases) + _INDEXES)
        connection.execute("VACUUM ANALYZE")


@contextmanager
def shop(engine: str, folder: Path, purchases: int) -> Iterator[str]:
    """Gives the database. On PostgreSQL it lasts only as long as the block."""
    if engine == "duckdb":
        fill_duckdb(folder / "shop.duckdb", purchases)
        yield str(folder / "shop.duckdb")
        return
    with scratch_postgres() as url:
        fill_postgres(url, purchases)
        yield url
