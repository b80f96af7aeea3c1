"""Predicts the time of the model's plan and of the engine's own, with nothing run or explained."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import exp, log
from statistics import fmean
from typing import NamedTuple

from joinwise.core.graph import JoinGraph
from joinwise.core.plan import Run
from joinwise.core.space import PlanSpace, Subplan
from joinwise.core.tree import JoinTree, Method, Scan, joins, unaggregated
from joinwise.cost.fitting import fit_coefficients

# Engines search every order up to about this many relations, and their planning time stops growing there.
_SEARCHED_RELATIONS = 10
_IMPLAUSIBLE_SCAN = 30  # a scan that costs this many times all the joins is one that no engine would choose
_LEAST_SAVING = 0.001  # seconds
_PRIOR_SHORTFALL, _PRIOR_RUNS = 0.3, 5
_REFITS = 3


class TimeFeatures(NamedTuple):
    """What a statement's time depends on. The benefit model gives each a weight, which turns it into seconds."""

    statements: float
    reading: float  # the cost of the scans in the model's plan, which the engine's is likely to share
    joining: float  # the rest of its cost
    scans: float  # the cost of reading every relation whole, as far as the engine could be tempted to
    rows: float  # of the joins in the model's order, without partial aggregation
    orders: float  # that the engine would weigh


def features_of(plans: Iterable[tuple[PlanSpace, Subplan]]) -> TimeFeatures:
    def of_block(space: PlanSpace, plan: Subplan) -> tuple[float, ...]:
        graph = space.graph
        total, scans = space.total(plan), [space.cost_model.scan(space, relation) for relation in graph.indexes]
        reading = min(total, sum(scans[relation] for relation in _read_whole(space, plan.tree)))
        return (
            reading,
            total - reading,
            min(sum(scans), _IMPLAUSIBLE_SCAN * (total - reading)),
            sum(space.estimator.rows(join.relations) for join in joins(plan.tree)),
            orders_weighed(graph, len(graph.relations)),
        )

    return TimeFeatures(1.0, *map(sum, zip(*(of_block(*each) for each in plans), strict=True)))


def orders_weighed(graph: JoinGraph, searched: int) -> float:
    """About how many, by an engine that orders that many of the relations at once."""
    edges = sum(adjacent.bit_count() for adjacent in graph.adjacent) / 2
    return edges * (searched / max(1, len(graph.relations))) ** 2 * 2.0 ** min(searched, _SEARCHED_RELATIONS)


def _read_whole(space: PlanSpace, tree: JoinTree) -> list[int]:
    if isinstance(node := unaggregated(tree), Scan):
        return [node.relation]
    is_looked_up = node.method is not Method.HASH and space.lookups(node.left.relations, node.right.relations)
    return _read_whole(space, node.left) + ([] if is_looked_up else _read_whole(space, node.right))


class Observation(NamedTuple):
    features: TimeFeatures
    native: Run
    ours: float


@dataclass(frozen=True)
class BenefitModel:
    native: TimeFeatures = TimeFeatures(5e-4, 1.0, 1.5, 0.1, 4e-8, 1e-6)  # noqa: RUF009
    ours: TimeFeatures = TimeFeatures(5e-4, 1.0, 1.2, 0.002, 1e-10, 1e-9)  # noqa: RUF009
    shortfall: float = _PRIOR_SHORTFALL  # how far the logarithm of the gain falls short of its prediction, on average

    @classmethod
    def fitted(cls, seen: Sequence[Observation]) -> "BenefitModel":
        prior = cls()
        fit = cls(ours=fit_coefficients(prior.ours, [(each.features, each.ours) for each in seen]))
        for _ in range(_REFITS):
            natives = [fit._native_seconds(each) for each in seen]
            runs = [(each.features, seconds) for each, seconds in zip(seen, natives, strict=True)]
            fit = cls(fit_coefficients(prior.native, runs), fit.ours)
        # An engine that does far worse than was predicted is no reason for caution.
        shortfalls = [max(0.0, log(fit.gain(each.features) * each.ours / fit._native_seconds(each))) for each in seen]
        return cls(fit.native, fit.ours, fmean(shortfalls + [_PRIOR_SHORTFALL] * _PRIOR_RUNS))

    def _native_seconds(self, seen: Observation) -> float:
        """A run that was stopped gives only a bound, and above that the prediction stands."""
        seconds: float = seen.native.seconds
        return seconds if seen.native.finished else max(seconds, self.gain(seen.features) * seen.ours)

    def seconds(self, features: TimeFeatures) -> tuple[float, float]:
        """Of the native plan, and of the model's."""
        native, ours = (sum(w * x for w, x in zip(each, features, strict=True)) for each in (self.native, self.ours))
        return native, ours

    def gain(self, features: TimeFeatures) -> float:
        native, ours = self.seconds(features)
        return native / ours

    def objection(self, features: TimeFeatures) -> str:
        """Why the model's plan is not worth serving, if it is not."""
        native, ours = self.seconds(features)
        if native < ours * exp(self.shortfall):
            return f"the predicted gain, {native / ours:.1f}x, is within the model's uncertainty"
        if native - ours < _LEAST_SAVING:
            return too_short(native)
        return ""


def too_short(seconds: float) -> str:
    return f"it should take about {1000 * seconds:.1f} ms, which is too short to gain from planning"
