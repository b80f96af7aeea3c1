"""The classical planners, against brute force."""

import random
from functools import cache

import duckdb
import pytest

from harness.checking import analyse
from harness.generator import Generator, schema
from joinwise.core.bits import is_single
from joinwise.core.estimator import Estimator
from joinwise.core.graph import JoinGraph, JoinKind, Relation
from joinwise.core.space import Operators, PlanSpace
from joinwise.core.tree import Method, PartialAggregate, joins
from joinwise.cost.cout import COut
from joinwise.cost.physical import Coefficients, PhysicalCost
from joinwise.engines.duck import TRAITS, Duck
from joinwise.search import PLANNERS
from joinwise.search.dynamic import Dynamic, Shape
from joinwise.search.exhaustive import Exhaustive
from joinwise.search.quickpick import QuickPick


class RandomCardinalities(Estimator):
    def __init__(self, graph):
        self.graph = graph

    def rows(self, relations):
        return float(random.Random(f"{self.graph.adjacent} {relations}").randint(1, 10**6))


def random_graph(seed):
    rng = random.Random(seed)
    size = rng.randint(2, 6)
    edges = [(rng.randrange(n), n) for n in range(1, size)]
    edges += [tuple(rng.sample(range(size), 2)) for _ in range(rng.randint(0, 4))]
    return JoinGraph.from_edges([Relation(f"r{n}", "") for n in range(size)], edges)


@pytest.fixture(scope="module")
def hypergraphs():
    engine = Duck(duckdb.connect().execute(schema(0, "duckdb")))
    analyses = (analyse(engine, Generator(seed, "duckdb").query().sql) for seed in range(100))
    graphs = [block.graph for analysis in analyses for block in analysis.joins if block.graph.hyperedges]
    engine.close()
    assert {hyperedge.kind for graph in graphs for hyperedge in graph.hyperedges} == set(JoinKind)
    return [graph for graph in graphs if len(graph.relations) <= 7]


def all_costs(graph, is_linear=False):
    """C_out of every tree, counting a join and its mirror image as one."""
    estimator = RandomCardinalities(graph)

    @cache
    def costs(relations):
        if is_single(relations):
            return [0.0]
        splits = ((a, relations ^ a) for a in range(1, relations) if a & relations == a and a < relations ^ a)
        return [
            x + y + estimator.rows(relations)
            for a, b in splits
            if (graph.join_kind(a, b) or graph.join_kind(b, a)) and (not is_linear or is_single(a) or is_single(b))
            for x in costs(a)
            for y in costs(b)
        ]

    return sorted(costs(graph.everything))


def best_costs(planner, graph, count=1):
    return [plan.cost for plan in planner.plan(PlanSpace(RandomCardinalities(graph), COut()), count)]


def test_exhaustive_search_gives_the_k_best(hypergraphs):
    for graph in [*map(random_graph, range(40)), *hypergraphs]:
        assert best_costs(Exhaustive(), graph, 7) == all_costs(graph)[:7]


@pytest.mark.parametrize("shape", Shape)
def test_dynamic_programming_gives_the_best_of_its_shape(shape):
    for graph in map(random_graph, range(40)):
        assert best_costs(Dynamic(shape), graph) == all_costs(graph, is_linear=shape is not Shape.BUSHY)[:1]


@pytest.mark.parametrize(
    "planner",
    [*(PLANNERS | {"quickpick": QuickPick(trials=3)}).values(), Dynamic(width=1)],
    ids=lambda each: type(each).__name__,
)
def test_every_tree_is_legal(hypergraphs, planner):
    rules = Operators((Method.HASH, Method.SEMI_JOIN_REDUCTION), partial_aggregation=True)
    for graph in hypergraphs:
        plans = planner.plan(
            PlanSpace(RandomCardinalities(graph), PhysicalCost(Coefficients(**TRAITS.coefficients)), rules), 3
        )
        assert plans
        for plan in plans:
            assert plan.tree.relations == graph.everything
            for join in joins(plan.tree):
                assert graph.join_kind(join.left.relations, join.right.relations) is join.kind
                for side in (join.left, join.right):
                    is_aggregated, is_required = (
                        isinstance(side, PartialAggregate),
                        graph.must_aggregate(side.relations),
                    )
                    assert is_required or graph.can_aggregate(side.relations) if is_aggregated else not is_required
