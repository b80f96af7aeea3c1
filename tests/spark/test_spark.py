import shutil
from collections import Counter
from math import inf

import duckdb
import pytest

import joinwise
from joinwise.core.errors import TimedOut
from joinwise.core.outcome import Verdict
from joinwise.core.plan import Plan
from joinwise.engines import open_engine
from joinwise.sql.template import template_of
from joinwise.tuning.drawing import drawn_sample
from joinwise.tuning.stopwatch import Stopwatch

pyspark = pytest.importorskip("pyspark.sql", reason="needs joinwise[spark]")
pytestmark = pytest.mark.skipif(not shutil.which("java"), reason="Spark needs Java")

TABLES = {
    "tag": "SELECT n % 50 AS post, 'tag' || n % 7 AS name FROM range(400) r(n)",
    "vote": "SELECT nullif(n % 60, 3) AS post, n % 5 AS stars FROM range(900) r(n)",
    "post": "SELECT n AS id, n % 4 AS topic FROM range(55) r(n)",
    "click": "SELECT n % 20 AS post, n AS id FROM range(40000) r(n)",
}
JOINED = "FROM post p JOIN tag t ON t.post = p.id JOIN vote v ON v.post = p.id WHERE p.topic < 3"


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    folder = tmp_path_factory.mktemp("spark")
    for name, query in TABLES.items():
        duckdb.sql(query).write_parquet(str(folder / f"{name}.parquet"))
    settings = {"spark.ui.enabled": False, "spark.driver.host": "127.0.0.1", "spark.sql.shuffle.partitions": 2}
    builder = pyspark.SparkSession.builder.master("local[2]").config(map=settings)
    session = builder.config("spark.sql.warehouse.dir", str(folder / "warehouse")).getOrCreate()
    yield f"spark:{folder}"
    session.stop()


def check_candidates(database, sql, count, store):
    engine = open_engine(database)

    def rows(plan):
        found = []
        engine.run(plan, 120, found.extend)
        return Counter(found)

    (answer,) = joinwise.plan(database, sql, store, candidates=count)
    assert any("BROADCAST" in each.sql for each in answer.candidates)
    expected = rows(Plan(sql))
    assert expected
    for candidate in answer.candidates:
        assert not candidate.settings
        assert rows(candidate) == expected


def test_a_hinted_plan_has_the_same_rows(database, tmp_path):
    check_candidates(database, f"SELECT t.name, count(*), sum(v.stars) {JOINED} GROUP BY t.name", 1, tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize(
    "sql",
    [
        f"SELECT t.name, count(*), sum(v.stars), avg(v.stars), min(v.stars) {JOINED} GROUP BY t.name",
        f"SELECT DISTINCT t.name, p.topic {JOINED}",
        "SELECT p.id, v.stars FROM post p LEFT JOIN vote v ON v.post = p.id AND v.stars > 3 "
        "WHERE NOT EXISTS (SELECT 1 FROM tag t WHERE t.post = p.id AND t.name = 'tag1' AND t.post > 20)",
    ],
)
def test_every_candidate_has_the_same_rows(database, sql, tmp_path):
    check_candidates(database, sql, 10, tmp_path)


@pytest.mark.slow
def test_a_run_is_stopped_at_its_limit(database):
    with pytest.raises(TimedOut):
        open_engine(database).run(Plan("SELECT max(a.id * b.id + c.id) FROM click a, click b, click c"), 2)


@pytest.mark.slow
def test_tune_pins_a_counting_query_and_skips_what_is_not_safe(database, tmp_path):
    counting = "SELECT count(*) FROM click a JOIN click b ON b.post = a.post JOIN tag t ON t.post = a.post"
    outcomes = joinwise.tune(database, [counting, f"SELECT rand() {JOINED}"], "150s", tmp_path)
    assert [each.verdict for each in outcomes] == [Verdict.PINNED, Verdict.SKIPPED]
    assert joinwise.plan(database, counting, tmp_path)[0].source == "pinned"


@pytest.mark.slow
def test_values_are_drawn_for_a_parameter(database):
    template = template_of("SELECT 1 FROM post p JOIN tag t ON t.post = p.id WHERE t.name = :name AND p.topic < :topic")
    assert drawn_sample(Stopwatch(open_engine(database), inf), template) == ("1", "'tag0'", "3")
