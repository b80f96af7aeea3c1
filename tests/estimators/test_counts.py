"""Counted cardinalities against COUNT(*)."""

import random

import pytest

from harness.checking import analyse, random_tree
from harness.generator import Generator, schema
from joinwise.core.catalog import Family
from joinwise.core.graph import JoinKind
from joinwise.core.plan import Plan
from joinwise.core.tree import Method, nodes
from joinwise.estimators.counting import Counter
from joinwise.estimators.exact import ExactCounter
from joinwise.estimators.frequency_join import SAMPLE_ROWS
from joinwise.estimators.reading import KeyReader
from joinwise.estimators.statistics import measured_graph
from joinwise.sql.ir.expressions import Or
from joinwise.sql.ir.nodes import Ref
from joinwise.sql.scans import Scans

DIALECTS = ["postgresql", "duckdb"]
LARGE = """
CREATE TABLE a AS SELECT n % 300 AS x, n % 211 AS y FROM generate_series(1, 30000) g (n);
CREATE TABLE b AS SELECT n * n % 211 AS y, CASE WHEN n % 9 > 0 THEN n % 401 END AS z FROM generate_series(1, 900) g (n);
CREATE TABLE c AS SELECT n % 401 AS z, 'w' || n % 7 AS w FROM generate_series(1, 700) g (n);
CREATE TABLE d AS SELECT n * n % 300 AS x FROM generate_series(1, 200) g (n);
ANALYZE
"""


def count(engine, sql):
    rows = []
    engine.run(Plan(f"SELECT count(*) FROM ({sql}) AS counted"), 20, rows.extend)
    return int(rows[0][0])


def counter_for(kind, engine, analysis, block):
    scans = Scans(analysis, block)
    return kind(KeyReader(engine), scans, measured_graph(engine, scans))


def is_exactly_countable(block, type_of):
    """Keys are read as hashes, unless they are integers, so only integers can be compared for order."""
    is_outer = any(hyperedge.kind in (JoinKind.LEFT, JoinKind.FULL) for hyperedge in block.graph.hyperedges)

    def is_exact(predicate, condition):
        if predicate.late or not condition:
            return False
        sides = (condition.left, condition.right) if predicate.comparison else ()
        # On a row that an outer join makes up, any expression is taken to be NULL.
        if is_outer and not (sides and all(isinstance(side, Ref) for side in sides)):
            return False
        if sides:
            families = {type_of(side).family for side in sides}
            return predicate.comparison.operator in ("=", "<>") or families == {Family.INTEGER}
        parts = [each for arm in condition.arms for each in arm] if isinstance(condition, Or) else []
        return bool(parts) and all(len(each.reads) == 1 and not (each.subqueries or each.can_raise) for each in parts)

    return not block.select.refs and all(map(is_exact, block.graph.predicates, block.conditions))


@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_subjoin_of_a_random_query_is_counted_exactly(open_database, dialect):
    engine, checked = open_database(dialect, schema(1, dialect)), 0
    for seed in range(60):
        analysis = analyse(engine, Generator(seed, dialect).query().sql)
        for block in analysis.joins:
            if is_exactly_countable(block, analysis.context.type_of):
                counter = counter_for(ExactCounter if seed % 2 else Counter, engine, analysis, block)
                tree = random_tree(block.graph, (Method.ENGINE,), random.Random(seed))
                for relations in {node.relations for node in nodes(tree)}:
                    expected = count(engine, counter.scans.subjoin(relations))
                    assert counter.rows(relations) == expected, (seed, block.graph.aliases(relations))
                    checked += relations.bit_count() > 1 and expected > 0

    assert checked >= 50


@pytest.mark.parametrize("dialect", DIALECTS)
def test_past_the_sample_size_one_counter_is_exact_and_the_other_close(open_database, dialect):
    engine = open_database(dialect, LARGE)
    sql = "SELECT a.x, c.w FROM a JOIN b ON b.y = a.y JOIN c ON c.z = b.z JOIN d ON d.x = a.x WHERE c.w <> 'w3'"
    analysis, expected = analyse(engine, sql), count(engine, sql)
    (block,) = analysis.joins
    exact, sampled = (counter_for(kind, engine, analysis, block) for kind in (ExactCounter, Counter))

    assert exact.rows(0b0011) == count(engine, "SELECT 1 FROM a JOIN b ON b.y = a.y") > SAMPLE_ROWS
    assert exact.rows(0b1111) == expected
    assert sampled.rows(0b1111) == pytest.approx(expected, rel=0.1)
    assert sampled.rows(0b1111) != expected
