"""Predicts the time of the model's plan and of the engine's own, with nothing run or explained."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import exp, log, sqrt
from statistics import fmean
from typing import NamedTuple

from joinwise.core.space import PlanSpace, Subplan
from joinwise.core.tree import joins
from joinwise.cost.fitting import fit_prices

# Engines search every order up to about this many relations, and their planning time stops growing there.
_SEARCHED_RELATIONS = 12
_PRIOR_DOUBT, _PRIOR_RUNS = 0.4, 5


class Signs(NamedTuple):
    """What a statement's time depends on. A forecast gives each a weight, which turns it into seconds."""

    statements: float
    cost: float  # of the model's plan
    scans: float  # the cost of reading every relation whole
    rows: float  # of the joins in the model's order, had nothing been reduced
    orders: float  # that the engine would weigh


def signs_of(plans: Iterable[tuple[PlanSpace, Subplan]]) -> Signs:
    def of_block(space: PlanSpace, plan: Subplan) -> tuple[float, ...]:
        graph = space.graph
        edges = sum(adjacent.bit_count() for adjacent in graph.adjacent) / 2
        return (
            space.total(plan),
            sum(space.cost_model.scan(space, relation) for relation in graph.indexes),
            sum(space.estimator.rows(join.relations) for join in joins(plan.tree)),
            edges * 1.5 ** min(len(graph.relations), _SEARCHED_RELATIONS),
        )

    return Signs(1.0, *map(sum, zip(*(of_block(*each) for each in plans), strict=True)))


class Observation(NamedTuple):
    signs: Signs
    native: float
    ours: float


@dataclass(frozen=True)
class Forecast:
    native: Signs = Signs(3e-4, 0.7, 0.02, 2e-8, 5e-6)  # noqa: RUF009
    ours: Signs = Signs(5e-4, 1.0, 0.002, 1e-10, 1e-8)  # noqa: RUF009
    doubt: float = _PRIOR_DOUBT  # how far the logarithm of the gain falls short of its forecast, when it does

    @classmethod
    def fitted(cls, seen: Sequence[Observation]) -> "Forecast":
        prior = cls()
        fit = cls(
            fit_prices(prior.native, [(each.signs, each.native) for each in seen]),
            fit_prices(prior.ours, [(each.signs, each.ours) for each in seen]),
        )
        # An engine that does far worse than was forecast is no reason for caution.
        shortfalls = [max(0.0, log(fit.gain(each.signs) * each.ours / each.native)) for each in seen]
        return cls(fit.native, fit.ours, sqrt(fmean(x * x for x in shortfalls + [_PRIOR_DOUBT] * _PRIOR_RUNS)))

    def seconds(self, signs: Signs) -> tuple[float, float]:
        """Of the native plan, and of the model's."""
        native, ours = (sum(w * x for w, x in zip(each, signs, strict=True)) for each in (self.native, self.ours))
        return native, ours

    def gain(self, signs: Signs) -> float:
        native, ours = self.seconds(signs)
        return native / ours

    def objection(self, signs: Signs, planning: float) -> str:
        """Why the model's plan is not worth serving, if it is not."""
        native, ours = self.seconds(signs)
        if native < ours * exp(self.doubt):
            return f"the predicted gain, {native / ours:.1f}x, is within the model's uncertainty"
        if native - ours < planning:
            return f"it should take about {1000 * native:.1f} ms, which is too short to gain from planning"
        return ""
