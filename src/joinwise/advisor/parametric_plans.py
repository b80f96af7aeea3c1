"""A template's few best plans, and which of them suits which constants. Choosing one needs no analysis."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import inf, log
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from joinwise.core.dependencies import Dependencies, Fingerprint, fingerprint_from_json
from joinwise.core.plan import Plan, Script
from joinwise.estimators.skimming import Skim

Values = tuple[str, ...]
Floats = NDArray[np.float64]

# The ways to answer: the statement as it is, a plan that the model makes afresh, and then each rehearsed plan.
NATIVE, AFRESH, FIRST_PLAN = range(3)
# Cases whose log sizes differ by less than about the root of this count alike.
_NEAR = 0.05


class OpenPlan(NamedTuple):
    script: Script
    settings: Mapping[str, str]
    fixed: tuple[tuple[int, str], ...]  # slots and the values for which alone it is right

    def suits(self, values: Values) -> bool:
        return all(values[slot] == value for slot, value in self.fixed)

    def plan(self, values: Values) -> Plan:
        return Plan(self.script.fill(values), self.settings)


@dataclass(frozen=True, eq=False)
class ParametricPlans:
    dependencies: Dependencies
    fingerprint: Fingerprint
    plans: tuple[OpenPlan, ...]
    losses: Floats  # for each rehearsed case and each way, the logarithm of its time over the best
    order: tuple[int, ...] = ()  # of the skimmed relations. Empty if one way suits all constants
    places: Floats | None = None  # each case's `place_of`. None if one way suits all constants

    def way_for(self, skim: Skim | None, values: Values) -> int:
        """Without a skim, or without `places`, every case counts alike."""
        place = None
        if skim and self.places is not None and skim.can_walk(self.order):
            place = place_of(skim, values, self.order)
        expected = expected_losses(self.losses, self.places, place)
        expected[FIRST_PLAN:][[not plan.suits(values) for plan in self.plans]] = inf
        return int(expected.argmin())

    def as_json(self) -> dict[str, Any]:
        return {
            "dependencies": self.dependencies,
            "fingerprint": self.fingerprint,
            "plans": [(plan.script.parts, plan.settings, plan.fixed) for plan in self.plans],
            "losses": self.losses.round(3).tolist(),
            "order": self.order,
            "places": None if self.places is None else self.places.round(3).tolist(),
        }

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> "ParametricPlans":
        return cls(
            Dependencies(*map(tuple, fields["dependencies"])),
            fingerprint_from_json(fields["fingerprint"]),
            tuple(OpenPlan(Script(tuple(p)), settings, tuple(map(tuple, f))) for p, settings, f in fields["plans"]),
            np.array(fields["losses"]),
            tuple(fields["order"]),
            None if fields["places"] is None else np.array(fields["places"]),
        )


def place_of(skim: Skim, values: Values, order: Sequence[int]) -> Floats:
    """Constants are alike if they give the relations, and their joins, about the same sizes."""
    return np.array([log(rows) for step in skim.steps(values, order) for rows in (step.share, step.after)])


def distances(places: Floats, place: Floats) -> Floats:
    squares: Floats = np.square(places - place).sum(axis=1) / max(1, len(place))
    return squares


def expected_losses(losses: Floats, places: Floats | None, place: Floats | None) -> Floats:
    """The nearest cases count most."""
    weights = np.ones(len(losses)) if places is None or place is None else (_NEAR + distances(places, place)) ** -2.0
    expected: Floats = weights @ losses / weights.sum()
    return expected
