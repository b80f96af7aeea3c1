"""Real applications, from recording through `tune` to a pinned request."""

import asyncio
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import psycopg
import pytest
from handmade import pin_of
from sqlalchemy import Column, Integer, Text, create_engine, func, select, text
from sqlalchemy.orm import DeclarativeBase, Session

import joinwise
from joinwise.core.errors import UsageError
from joinwise.core.pin import Status
from joinwise.demo.shop import fill_duckdb, fill_postgres
from joinwise.store import Store
from joinwise.store.usage import served_counts

HERE = Path(__file__).parent
GUIDE = HERE.parents[1] / "docs" / "guides" / "django.md"


@pytest.fixture(scope="module")
def shop(new_postgres_database):
    fill_postgres(url := new_postgres_database(), 60_000)
    return url


def until_pinned(store, tune):
    """A busy machine needs the longer budgets."""
    for budget in ("6s", "20s", "60s"):
        tune(budget)
        if any(pin.status is Status.ACTIVE for pin in store.pins()):
            return
    pytest.fail("nothing was pinned")


def test_the_django_guide(shop, tmp_path):
    project = shutil.copytree(HERE / "django_project", tmp_path / "project")
    blocks = re.findall(r"```(\w+)\n(.*?)```", GUIDE.read_text(), re.DOTALL)
    for code in (code for language, code in blocks if language == "python"):
        with (project / code.split()[1]).open("a") as file:
            file.write(code.replace('"slow": 0.05', '"slow": 0'))
    environment = os.environ | {"DATABASE_URL": shop, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}

    def run(command):
        return subprocess.check_output(command, shell=True, cwd=project, env=environment, text=True)

    before = run("python visit.py")
    tune, list_pins = (code for language, code in blocks if language == "sh")
    until_pinned(Store(project / ".joinwise"), lambda budget: run(tune.replace("--budget 1m", f"--budget {budget}")))
    assert run("python visit.py") == before
    assert "dearest" in before
    ((pin, times),) = served_counts(Store(project / ".joinwise")).items()
    assert times == 3
    assert pin[:8] in run(list_pins)


DJANGO_PROGRAM = """
import django
from django.conf import settings
from django.db import connection
import settings as own

apps = ["monitoring.django", "joinwise.hooks.django"]
settings.configure(DATABASES=own.DATABASES, INSTALLED_APPS=apps, JOINWISE={options})
connection.ensure_connection()
django.setup()
print(connection.cursor().execute("SELECT false").fetchall())
"""


def test_django_with_an_open_connection_and_another_app_named_django(url, store, tmp_path):
    store.put_pins(pin_of(url, "SELECT false", "SELECT true", ()))
    project = shutil.copytree(HERE / "django_project", tmp_path / "project")
    (project / "monitoring" / "django").mkdir(parents=True)

    def run(**options):
        command = [sys.executable, "-c", DJANGO_PROGRAM.format(options=options)]
        return subprocess.run(
            command, cwd=project, env=os.environ | {"DATABASE_URL": url}, capture_output=True, text=True
        )

    assert run(store=str(store.folder)).stdout == "[(True,)]\n"
    assert re.search("ImproperlyConfigured: the setting JOINWISE.*'stor'", run(stor="misspelt").stderr)


class Base(DeclarativeBase):
    pass


class Product(Base):
    __tablename__ = "product"
    id = Column(Integer, primary_key=True)
    category = Column(Text)


class Purchase(Base):
    __tablename__ = "purchase"
    product_id = Column(Integer, primary_key=True)
    amount = Column(Integer)


class Review(Base):
    __tablename__ = "review"
    product_id = Column(Integer, primary_key=True)
    stars = Column(Integer)


def with_psycopg(url):
    return url.replace("postgresql:", "postgresql+psycopg:")


def highlights(engine, categories):
    query = (
        select(Product.category, func.max(Purchase.amount), func.min(Review.stars))
        .join(Purchase, Purchase.product_id == Product.id)
        .join(Review, Review.product_id == Product.id)
        .where(Product.category.in_(categories))
        .group_by(Product.category)
        .order_by(Product.category)
    )
    with Session(engine) as session:
        return session.execute(query).all()


def test_an_sqlalchemy_project(shop, store, tmp_path, eventually, caplog):
    engine = create_engine(with_psycopg(shop))
    lists = [["games"], ["garden", "music"], ["tools", "games", "none"]]
    before = [highlights(engine, each) for each in lists]
    joinwise.attach(engine, store=store.folder, record=tmp_path / "slow.jsonl", slow=0)
    for each in lists[:2]:
        highlights(engine, each)
    until_pinned(store, lambda budget: joinwise.tune(shop, tmp_path / "slow.jsonl", budget, store.folder))
    caplog.set_level("DEBUG", "joinwise")
    eventually(lambda: highlights(engine, lists[0]) and "served pin" in caplog.text)
    caplog.clear()
    assert [highlights(engine, each) for each in lists] == before
    assert "served pin" in caplog.text
    engine.dispose()


def test_sqlalchemy_with_asyncio(url, store):
    pytest.importorskip("greenlet")
    from sqlalchemy.ext.asyncio import AsyncSession, create_async_engine

    store.put_pins(pin_of(url, "SELECT false, 1", "SELECT true, {0}", ()))
    query = text("SELECT false, :n")

    async def main():
        engine = joinwise.attach(create_async_engine(with_psycopg(url)), store=store.folder)
        async with AsyncSession(engine) as session, session.begin_nested():
            served = (await session.execute(query, {"n": 2})).all()
            streamed = await (await session.stream(query, {"n": 3})).all()
        await engine.dispose()
        return served, streamed

    assert asyncio.run(main()) == ([(True, 2)], [(False, 3)])


def test_an_engine_that_is_hooked_twice_keeps_one_cursor_class(url, store):
    store.put_pins(pin_of(url, "SELECT false", "SELECT true", ()))
    engine, classes = create_engine(with_psycopg(url)), set()
    for _ in range(2):
        joinwise.attach(engine, store=store.folder)
    for _ in range(3):
        with engine.connect() as connection:
            assert connection.scalar(text("SELECT false"))
            classes.add(connection.connection.driver_connection.cursor_factory)
    engine.dispose()
    assert len(classes) == 1


def test_an_engine_on_another_driver_is_refused():
    with pytest.raises(UsageError, match="pysqlite"):
        joinwise.attach(create_engine("sqlite://"))


def test_a_duckdb_script(store, tmp_path, caplog):
    fill_duckdb(path := tmp_path / "shop.duckdb", 200_000)
    query = (
        "SELECT count(DISTINCT u.customer_id) AS buyers FROM product p JOIN purchase u ON u.product_id = p.id "
        "JOIN review r ON r.product_id = p.id WHERE category = ? AND stars > 1"
    )

    def run():
        with joinwise.connect(path, store.folder, record=tmp_path / "slow.jsonl", slow=0) as db:
            return db.execute(query, ["books"]).fetchall(), db.description

    before = run()
    until_pinned(store, lambda budget: joinwise.tune(path, tmp_path / "slow.jsonl", budget, store.folder))
    caplog.set_level("DEBUG", "joinwise")
    assert run() == before
    assert "served pin" in caplog.text


def test_a_division_that_a_new_order_runs_too_early(new_postgres_database, store, caplog):
    url = new_postgres_database(
        "CREATE TABLE team AS SELECT 1 AS id; CREATE TABLE task AS SELECT 1 AS id, 5 AS hours;"
        "CREATE TABLE person (id, team_id, score) AS VALUES (1, 1, 10), (2, NULL, 0); ANALYZE"
    )
    team, task = "JOIN team t ON t.id = p.team_id", "JOIN task k ON k.hours * {} / p.score > {}"
    original = f"SELECT p.id, k.id FROM person p {team} {task}".format(100, 10)
    reordered = f"SELECT p.id, k.id FROM person p {task} {team}".format("{0}", "{1}")
    store.put_pins(pin_of(url, original, reordered, ["person", "task", "team"], settings={"join_collapse_limit": "1"}))
    with joinwise.connect(url, store.folder) as db:
        db.execute("INSERT INTO team VALUES (2)")
        assert db.execute(original).fetchall() == [(1, 1)]
    assert "DivisionByZero" in caplog.text
    with psycopg.connect(url) as db:
        assert db.execute("SELECT count(*) FROM team").fetchall() == [(2,)]
