"""The second guard accepts every answer that a query allows, and no other."""

from math import inf

import pytest

from joinwise.core.plan import Plan
from joinwise.measure.digests import Digest
from joinwise.measure.runner import Runner
from joinwise.measure.verifier import Ruling, Verifier
from harness.checking import analyse

JOIN = "FROM person p JOIN task k ON k.person_id = p.id"


def digest(rows, batch=100, **options):
    found = Digest(**options)
    for start in range(0, len(rows), batch):
        found.add(rows[start : start + batch])
    return found


@pytest.mark.parametrize(
    ("ours", "theirs", "options"),
    [
        ([("a", 1), ("b", None)], [("b", None), ("a", 1)], {}),
        ([("a", 0.1 + 0.2 + 0.3)], [("a", 0.3 + 0.2 + 0.1)], {}),
        ([(1e-17,), (float("nan"),)], [(float("nan"),), (0.0,)], {}),
        ([(1, "a"), (1, "b"), (2, "c")], [(1, "b"), (1, "a"), (2, "c")], {"sort_keys": [0]}),
        ([("x,y,z",)], [("z,x,y",)], {"unordered": {0}}),
    ],
)
def test_digests_of_allowed_answers_match(ours, theirs, options):
    assert digest(ours, **options).matches(digest(theirs, batch=1, **options))


@pytest.mark.parametrize(
    ("ours", "theirs", "options"),
    [
        ([("a",), ("a",), ("b",)], [("a",), ("b",), ("b",)], {}),
        ([("a", "x"), ("b", "y")], [("a", "y"), ("b", "x")], {}),
        ([(-1,)], [(-2,)], {}),
        ([(None,)], [("None",)], {}),
        ([(None,)], [(0.0,)], {}),
        ([("1.0",)], [("1.00",)], {}),
        ([(1.0,)], [(1.000001,)], {}),
        ([(inf,)], [(-inf,)], {}),
        ([(1.0,), (3.0,)], [(2.0,), (2.0,)], {}),
        ([(1e15,), (1.0,)], [(1e15,), (2.0,)], {}),
        ([(1,), (2,)], [(2,), (1,)], {"sort_keys": [0]}),
        ([("x,y",)], [("x,x",)], {"unordered": {0}}),
    ],
)
def test_digests_of_other_answers_differ(ours, theirs, options):
    assert not digest(ours, **options).matches(digest(theirs, **options))


@pytest.mark.parametrize("dialect", ["postgresql", "duckdb"])
@pytest.mark.parametrize(
    ("original", "rewrite", "ruling"),
    [
        (f"SELECT p.id {JOIN}", f"SELECT p.id {JOIN} ORDER BY 1 DESC", Ruling.EQUAL),
        (f"SELECT p.id {JOIN}", f"SELECT DISTINCT p.id {JOIN}", Ruling.DIFFERENT),
        (f"SELECT p.id {JOIN} ORDER BY id", f"SELECT p.id {JOIN} ORDER BY 1 DESC", Ruling.DIFFERENT),
        (
            f"SELECT string_agg(k.state, ',') {JOIN}",
            f"SELECT string_agg(k.state, ',' ORDER BY k.state) {JOIN}",
            Ruling.EQUAL,
        ),
        (
            f"SELECT p.id, k.id AS task {JOIN} ORDER BY p.id LIMIT 1",
            f"SELECT * FROM (SELECT p.id, k.id AS task {JOIN} ORDER BY 1, 2 DESC OFFSET 0) s ORDER BY id LIMIT 1",
            Ruling.EQUAL,
        ),
        (f"SELECT p.id {JOIN} ORDER BY 1 LIMIT 1", f"SELECT p.id + 1 {JOIN} ORDER BY 1 LIMIT 1", Ruling.OPEN),
    ],
)
def test_rulings(engines, dialect, original, rewrite, ruling):
    engine = engines[dialect]
    verifier = Verifier(Runner(engine, inf), analyse(engine, original))
    found = verifier.digest()
    engine.run(Plan(rewrite), 10, found.add)

    assert verifier.rule(Plan(rewrite), found, seconds=1, allowance=10) is ruling
