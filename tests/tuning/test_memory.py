from contextlib import closing

import duckdb

from joinwise.core.plan import Plan
from joinwise.engines import open_engine

LIMIT = "SELECT current_setting('memory_limit')"


def test_duckdb_is_confined_only_while_joinwise_has_it_open(tmp_path):
    path = tmp_path / "empty.duckdb"
    duckdb.connect(path).close()
    with duckdb.connect(path, read_only=True) as own:
        own.execute("SET memory_limit = '3GiB'")
        seen = []
        with closing(open_engine(path)) as engine:
            engine.run(Plan(LIMIT), 10, seen.extend)
        assert seen == [("858.3 MiB",)]
        assert own.execute(LIMIT).fetchall() == [("3.0 GiB",)]
