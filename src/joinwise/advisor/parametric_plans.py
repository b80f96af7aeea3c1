"""A template's few best plans, and which of them suits which constants. Choosing one needs no analysis."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import inf, log
from typing import Any, NamedTuple

import numpy as np

from joinwise.core.dependencies import Dependencies, Fingerprint, fingerprint_from_json
from joinwise.core.engine import Engine
from joinwise.core.plan import ParameterizedPlan, Script
from joinwise.estimators.approximate_graph import ApproximateGraph
from joinwise.model.network import Floats

Values = tuple[str, ...]

# The choices: the statement as it is, a plan that the model makes afresh, and then each stored plan.
NATIVE, AFRESH, FIRST_PLAN = range(3)
# Cases whose log cardinalities differ by less than about the root of this count alike.
_NEAR = 0.05


class KeptPlan(NamedTuple):
    plan: ParameterizedPlan
    fixed: tuple[tuple[int, str], ...]  # its fixed slots, with the values for which alone it is right

    def suits(self, values: Values) -> bool:
        return all(values[slot] == value for slot, value in self.fixed)

    @classmethod
    def from_json(cls, parts: list[str | int], settings: dict[str, str], fixed: list[Any]) -> "KeptPlan":
        plan = ParameterizedPlan(Script(tuple(parts)), settings, frozenset(slot for slot, _ in fixed))
        return cls(plan, tuple(map(tuple, fixed)))


@dataclass(frozen=True, eq=False)
class ParametricPlans:
    dependencies: Dependencies
    fingerprint: Fingerprint
    plans: tuple[KeptPlan, ...]
    losses: Floats  # for each timed case and each choice, the logarithm of its time over the best
    order: tuple[int, ...] = ()  # of the approximate graph's relations. Empty if one choice suits all constants
    points: Floats | None = None  # each case's `point_of`. None if one choice suits all constants

    def is_current(self, engine: Engine) -> bool:
        return self.fingerprint == engine.fingerprint(self.dependencies)

    def choose(self, graph: ApproximateGraph | None, values: Values) -> int:
        """Without a graph, or without `points`, every case counts alike."""
        point = None
        if graph and self.points is not None and graph.can_follow(self.order):
            point = point_of(graph, values, self.order)
        expected = expected_losses(self.losses, self.points, point)
        expected[FIRST_PLAN:][[not plan.suits(values) for plan in self.plans]] = inf
        return int(expected.argmin())

    def as_json(self) -> dict[str, Any]:
        return {
            "dependencies": self.dependencies,
            "fingerprint": self.fingerprint,
            "plans": [(plan.script.parts, plan.settings, fixed) for plan, fixed in self.plans],
            "losses": self.losses.round(3).tolist(),
            "order": self.order,
            "places": None if self.points is None else self.points.round(3).tolist(),
        }

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> "ParametricPlans":
        return cls(
            Dependencies(*map(tuple, fields["dependencies"])),
            fingerprint_from_json(fields["fingerprint"]),
            tuple(KeptPlan.from_json(*each) for each in fields["plans"]),
            np.array(fields["losses"]),
            tuple(fields["order"]),
            None if fields["places"] is None else np.array(fields["places"]),
        )


def point_of(graph: ApproximateGraph, values: Values, order: Sequence[int]) -> Floats:
    """Constants are alike if they give the relations, and their joins, about the same cardinalities."""
    return np.array([log(rows) for step in graph.steps(values, order) for rows in (step.selectivity, step.after)])


def distances(points: Floats, point: Floats) -> Floats:
    squares: Floats = np.square(points - point).sum(axis=1) / max(1, len(point))
    return squares


def expected_losses(losses: Floats, points: Floats | None, point: Floats | None) -> Floats:
    """The nearest cases count most."""
    weights = np.ones(len(losses)) if points is None or point is None else (_NEAR + distances(points, point)) ** -2.0
    expected: Floats = weights @ losses / weights.sum()
    return expected
