"""Chooses a statement's whole plan from a policy: cardinalities, then trees, then SQL and settings."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial

from joinwise.advisor.benefit_model import TimeFeatures, features_of
from joinwise.advisor.policy import CardinalitySource, Chooser, Policy
from joinwise.core.engine import Engine
from joinwise.core.errors import Unsupported
from joinwise.core.estimator import Estimator
from joinwise.core.plan import ParameterizedPlan, Plan
from joinwise.core.space import Planner, PlanSpace, Subplan
from joinwise.cost.physical import PhysicalCost
from joinwise.estimators.engine import TextbookEstimates
from joinwise.estimators.sketched import sketched_cardinalities
from joinwise.estimators.statistics import measured_graph
from joinwise.model.agent import Agent
from joinwise.model.features import basic_features
from joinwise.model.representation import LearnedSizes
from joinwise.optimizer.candidates import search_blocks
from joinwise.optimizer.cardinalities import Cardinalities
from joinwise.optimizer.strategies import Strategy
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
    def parameterized(self) -> ParameterizedPlan:
        script, fixed_slots, methods, *_ = self.rewrite
        return ParameterizedPlan(script, self.engine.forcing(methods), fixed_slots)

    @cached_property
    def plan(self) -> Plan:
        return self.parameterized.fill(self.analysis.values)


def propose(
    engine: Engine, policy: Policy, analysis: Analysis, planner: Planner | None = None, perturbation: int = 0
) -> Proposal:
    agent, operators = policy.agent if policy.chooser is Chooser.AGENT else None, engine.traits.operators
    planner = planner or (AgentPlanner(agent) if agent else AdaptiveSearch())
    cardinalities = Cardinalities(engine, estimator=partial(_estimator, engine, policy))
    strategy = Strategy(
        "the model's", operators, coefficients=policy.coefficients, perturbation=perturbation, planner=planner
    )
    plans = {block: found[0] for block, found in search_blocks(analysis.normalized, cardinalities, strategy).items()}
    cost = PhysicalCost(policy.coefficients)
    spaces = {block: PlanSpace(cardinalities.blocks[block].estimates, cost, operators) for block in plans}
    return Proposal(engine, analysis, spaces, plans)


def _estimator(engine: Engine, policy: Policy, scans: Scans, inner: Mapping[Block, Estimator]) -> Estimator:
    if policy.cardinalities is CardinalitySource.ENGINE:
        return TextbookEstimates(measured_graph(engine, scans))
    sketched = sketched_cardinalities(engine, scans, policy.synopsis, inner.items())
    agent = policy.agent
    if policy.cardinalities is CardinalitySource.LEARNED and agent and agent.representation:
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
