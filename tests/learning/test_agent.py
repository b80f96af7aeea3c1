import numpy as np
import pytest

from joinwise.core.graph import JoinGraph, Relation
from joinwise.core.space import PlanSpace
from joinwise.core.tree import outline
from joinwise.cost.cout import COut
from joinwise.estimators.recorded import RecordedSizes
from joinwise.model.agent import Agent
from joinwise.model.recipe import AGENTS
from joinwise.model.vocabulary import Vocabulary


class PrefersLaterMoves(Agent):
    def values(self, rows):
        return np.arange(len(rows), dtype=np.float32)


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize(("measured", "best"), [(False, ["a", ["b", "c"]]), (True, ["a", ["c", "b"]])])
def test_the_best_plan_is_the_same_however_many_are_asked_for(measured, best, count):
    """Of two first moves that cost the same, only a measured model takes the one that it values higher."""
    graph = JoinGraph.from_edges([Relation(name, name, 100) for name in "abc"], [(0, 1), (1, 2)])
    space = PlanSpace(RecordedSizes(graph, dict.fromkeys(range(1, 8), 100)), COut())
    model = PrefersLaterMoves(AGENTS["ddos"], Vocabulary.of([graph]), {}, measured=measured)
    assert outline(model.plan(space, count)[0].tree, graph) == best
