"""What a query's graph lets a planner do. A wrong refusal here would cost speed, and no other test would see it."""

import pytest

from harness.checking import analyse
from joinwise.core.graph import Duplicates, JoinKind

JOIN = "FROM person p JOIN task k ON k.person_id = p.id"


@pytest.fixture(params=["postgresql", "duckdb"])
def graph_of(request, engines):
    return lambda sql: analyse(engines[request.param], sql).blocks[-1].graph


@pytest.mark.parametrize(
    ("outputs", "duplicates"),
    [
        ("p.id", Duplicates.KEPT),
        ("DISTINCT p.id", Duplicates.IGNORED),
        ("min(k.hours), max(p.name), count(DISTINCT k.id)", Duplicates.IGNORED),
        ("count(*), sum(1), sum(k.hours) FILTER (WHERE p.score > 1)", Duplicates.COUNTED),
        ("count(*), var_pop(k.hours)", Duplicates.KEPT),
    ],
)
def test_what_happens_to_duplicates(graph_of, outputs, duplicates):
    assert graph_of(f"SELECT {outputs} {JOIN}").duplicates is duplicates


@pytest.mark.parametrize(
    ("rest", "relations", "hyperedges"),
    [
        ("LEFT JOIN team t ON t.id = k.team_id", 3, [JoinKind.LEFT]),
        ("LEFT JOIN team t ON t.id = k.team_id WHERE t.name IS NOT NULL", 3, []),
        ("FULL JOIN team t ON t.id = k.team_id WHERE p.id > 0", 3, [JoinKind.LEFT]),
        ("WHERE k.team_id IN (SELECT id FROM team)", 3, [JoinKind.SEMI]),
        ("WHERE NOT (EXISTS (SELECT 1 FROM team t WHERE t.id = k.team_id LIMIT 1))", 3, [JoinKind.ANTI]),
        ("WHERE k.team_id NOT IN (SELECT id FROM team)", 2, []),
        ("JOIN person_team v ON v.id = k.id", 4, []),
        ("JOIN (SELECT 1 AS one, t.id FROM team t, city c WHERE c.id = t.id) s ON s.id = k.id", 4, []),
    ],
)
def test_which_relations_can_move(graph_of, rest, relations, hyperedges):
    graph = graph_of(f"SELECT p.id {JOIN} {rest}")

    assert (len(graph.relations), [hyperedge.kind for hyperedge in graph.hyperedges]) == (relations, hyperedges)
