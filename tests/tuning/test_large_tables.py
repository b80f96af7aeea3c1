import pytest

from joinwise.engines import open_engine
from joinwise.estimators import counting, reading
from joinwise.optimizer.cardinalities import Cardinalities
from joinwise.sql.analysis import Analysis
from joinwise.sql.text.template import template_of


@pytest.mark.parametrize("key", ["n % 5000", "'key ' || n % 5000"])
def test_the_rows_that_match_a_small_relation_are_counted_exactly(new_postgres_database, monkeypatch, key):
    for module in (reading, counting):
        monkeypatch.setattr(module, "MAX_ROWS", 20_000)
    monkeypatch.setattr(reading, "SAMPLED_ROWS", 5_000)
    engine = open_engine(
        new_postgres_database(
            f"CREATE TABLE large AS SELECT {key} AS k FROM generate_series(1, 100000) n ORDER BY 1;"
            f"CREATE TABLE small AS SELECT {key} AS k, n FROM generate_series(1, 5000) n;"
            "CREATE INDEX ON large (k); ANALYZE"
        )
    )
    template = template_of("SELECT count(*) FROM small s JOIN large l ON l.k = s.k WHERE s.n <= 7")
    analysis = Analysis(engine, template, template.values())
    reader = reading.KeyReader(engine)
    counter = Cardinalities(engine, reader).of(analysis, analysis.joins[0], {}).counter

    assert counter.rows(0b11) == 7 * 20
    assert counter.rows(0b10) == pytest.approx(100_000, rel=0.7)
    assert max(len(each.frequencies.weights) for each in reader._cache.values()) < 2_000
