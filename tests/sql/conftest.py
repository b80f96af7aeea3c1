from pathlib import Path

import duckdb
import pytest

from joinwise.engines.duck import Duck
from joinwise.engines.postgres import Postgres

CASES = Path(__file__).parent / "cases"


@pytest.fixture(scope="session")
def open_database(new_postgres_database):
    """Opens an engine on what a script makes."""
    opened = []

    def make(dialect, script):
        if dialect == "duckdb":
            opened.append(Duck(duckdb.connect(config={"threads": 1}).execute(script)))
        else:
            opened.append(Postgres(new_postgres_database(script)))
        return opened[-1]

    yield make
    for engine in opened:
        engine.close()


@pytest.fixture(scope="session")
def files(tmp_path_factory):
    """What FOLDER stands for in the cases."""
    return str(tmp_path_factory.mktemp("files"))


@pytest.fixture(scope="session")
def engines(open_database, files):
    """Each engine, on the cases' tables."""
    scripts = {each: (CASES / f"setup_{each}.sql").read_text() for each in ("postgresql", "duckdb")}
    common = (CASES / "setup.sql").read_text()
    return {each: open_database(each, common + own.replace("FOLDER", files)) for each, own in scripts.items()}
