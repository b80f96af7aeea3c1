"""Chooses a statement's whole plan from a policy: cardinalities, then trees, then SQL and settings."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from joinwise.advisor.benefit_model import TimeFeatures, features_of
from joinwise.advisor.policy import Cardinalities, Chooser, Policy
from joinwise.core.engine import Engine
from joinwise.core.errors import Unsupported
from joinwise.core.estimator import Estimator
from joinwise.core.plan import Plan
from joinwise.core.space import Planner, PlanSpace, Subplan
from joinwise.cost.physical import PhysicalCost
from joinwise.estimators.engine import TextbookEstimates
from joinwise.estimators.sketched import sketched_sizes
from joinwise.estimators.statistics import measured_graph
from joinwise.model.agent import Agent
from joinwise.model.features import basic_features
from joinwise.model.representation import LearnedSizes
from joinwise.search.dynamic import Dynamic
from joinwise.search.greedy import Greedy
from joinwise.sql.analysis import Analysis, Rewrite
from joinwise.sql.graph.block import Block
from joinwise.sql.scans import Scans

_AGENT_RELATIONS = 20  # an agent scores every pair of subplans, which past this takes seconds
_WIDEST = 8
_SECONDS_A_PAIR = 80e-6  # that each unit of width costs, for each pair of relations
_PATIENCE = 0.12  # the share of a plan's predicted time that may go into looking for a better one


@dataclass(frozen=True)
class Proposal:
    engine: Engine
    analysis: Analysis
    spaces: Mapping[Block, PlanSpace]
    plans: Mapping[Block, Subplan]

    @cached_property
    def features(self) -> TimeFeatures:
        return features_of((self.spaces[block], plan) for block, plan in self.plans.items())

    @cached_property
    def rewrite(self) -> Rewrite:
        return self.analysis.rewrite({block: plan.tree for block, plan in self.plans.items()})

    @cached_property
    def plan(self) -> Plan:
        return Plan(self.rewrite.script.fill(self.analysis.values), self.engine.forcing(self.rewrite.methods))


def propose(engine: Engine, policy: Policy, analysis: Analysis, planner: Planner | None = None) -> Proposal:
    agent = policy.agent if policy.chooser is Chooser.AGENT else None
    planner = planner or (AgentPlanner(agent) if agent else AdaptiveSearch())
    spaces: dict[Block, PlanSpace] = {}
    plans: dict[Block, Subplan] = {}
    for block in analysis.joins:
        scans = Scans(analysis, block, {inner: plan.tree for inner, plan in plans.items()})
        estimator = _estimator(engine, policy, scans, spaces)
        spaces[block] = PlanSpace(estimator, PhysicalCost(policy.coefficients), engine.traits.operators)
        plans[block] = planner.plan(spaces[block])[0]
    return Proposal(engine, analysis, spaces, plans)


def _estimator(engine: Engine, policy: Policy, scans: Scans, inner: Mapping[Block, PlanSpace]) -> Estimator:
    if policy.cardinalities is Cardinalities.ENGINE:
        return TextbookEstimates(measured_graph(engine, scans))
    sketched = sketched_sizes(engine, scans, policy.synopsis, ((block, s.estimator) for block, s in inner.items()))
    agent = policy.agent
    if policy.cardinalities is Cardinalities.LEARNED and agent and agent.representation:
        return LearnedSizes(agent.representation, basic_features(sketched, agent.vocabulary))
    return sketched


class AdaptiveSearch:
    """Greedy search, and then a search as wide as the greedy plan's time can pay for."""

    def plan(self, space: PlanSpace, count: int = 1) -> list[Subplan]:
        plans = Greedy().plan(space)
        seconds, pairs = space.total(plans[0]), len(space.graph.relations) ** 2
        width = min(_WIDEST, int(_PATIENCE * seconds / (_SECONDS_A_PAIR * pairs)))
        if width > 1:
            plans += Dynamic(width=width, bound=seconds).plan(space, count)
        return sorted(plans, key=space.total)[:count]


@dataclass(frozen=True)
class AgentPlanner:
    """An agent, with search to stand in for it on a block that it cannot take."""

    agent: Agent

    def plan(self, space: PlanSpace, count: int = 1) -> list[Subplan]:
        try:
            if len(space.graph.relations) <= _AGENT_RELATIONS:
                return self.agent.plan(space, count)
        except Unsupported:
            pass
        return Greedy().plan(space)
