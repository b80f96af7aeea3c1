import shutil

import pytest
from sandbox import SLOW, Sandbox, schema


@pytest.fixture(scope="session", params=["duckdb", "postgresql"])
def engine(request):
    return request.param


@pytest.fixture(scope="session")
def new_sandbox(request, tmp_path_factory):
    def make(engine):
        folder = tmp_path_factory.mktemp(engine)
        is_duck = engine == "duckdb"
        database = str(folder / "shop.duckdb") if is_duck else request.getfixturevalue("new_postgres_database")()
        sandbox = Sandbox(folder, engine, database)
        sandbox.sql(schema(engine))
        sandbox.write("slow", SLOW)
        return sandbox

    return make


@pytest.fixture(scope="session")
def first_tune(new_sandbox):
    """Gives an engine's sandbox after `joinwise tune slow.sql`, and that process. It runs once for each engine."""
    finished = {}

    def tune(engine):
        if engine not in finished:
            sandbox = new_sandbox(engine)
            finished[engine] = sandbox, sandbox.run("tune", sandbox.database, "slow.sql")
        return finished[engine]

    return tune


@pytest.fixture(scope="session")
def new_tuned(new_sandbox, first_tune):
    """Makes a sandbox whose store has pinned slow.sql, and which a test may change."""

    def make(engine):
        sandbox = new_sandbox(engine)
        shutil.copytree(first_tune(engine)[0].store.folder, sandbox.store.folder)
        return sandbox

    return make


@pytest.fixture
def sandbox(new_sandbox, engine):
    return new_sandbox(engine)


@pytest.fixture
def tuned(new_tuned, engine):
    return new_tuned(engine)
