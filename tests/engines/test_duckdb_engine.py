"""What the engine assumes of DuckDB."""

from contextlib import closing

import duckdb
import pytest

from joinwise.core.errors import Rejected, TimedOut
from joinwise.core.plan import Plan
from joinwise.engines import open_engine

DISABLED = "SELECT current_setting('disabled_optimizers')"


@pytest.fixture
def path(tmp_path):
    duckdb.connect(tmp_path / "empty.duckdb").close()
    return tmp_path / "empty.duckdb"


@pytest.fixture
def engine(path):
    with closing(open_engine(path)) as opened:
        yield opened


def test_the_callers_settings_are_given_back_after_a_timeout(path, engine):
    endless = "SELECT count(*) FROM range(100000000000000) WHERE sin(range) > 2"
    with duckdb.connect(path, read_only=True) as own:
        own.execute("SET disabled_optimizers = 'top_n'")
        with pytest.raises(TimedOut):
            engine.run(Plan(endless, engine.forcing(())), 0.05)
        assert own.execute(DISABLED).fetchall() == [("top_n",)]


def test_a_setting_that_is_refused_rejects_the_plan(engine):
    with pytest.raises(Rejected):
        engine.run(Plan("SELECT 1", {"disabled_optimizers": "no_such_optimizer"}), 60)
    assert engine.session.rows(DISABLED) == [("",)]


def test_a_value_that_python_cannot_hold_rejects_the_plan(engine):
    with pytest.raises(Rejected):
        engine.run(Plan("SELECT INTERVAL 178000000 YEARS"), 60)


def test_a_failure_in_the_sink_is_not_taken_for_ctrl_c(engine):
    def sink(rows):
        raise RecursionError

    with pytest.raises(RecursionError):
        engine.run(Plan("SELECT 1"), 60, sink)
