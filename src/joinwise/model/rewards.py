"""What a step earns, from the cost spent before and after it. Costs are in units of the greedy plan's."""

from collections.abc import Callable

import numpy as np

from joinwise.model.network import Tensor

Reward = Callable[[float, Tensor, bool], Tensor]  # before, after (a number or an array of them), is it the last step

# The logarithm's unit is a tenth of the greedy plan's cost, so that it behaves alike for rows and for seconds.
_UNITS = 10


def bounded(before: float, after: Tensor, last: bool) -> Tensor:
    """DDOS: max(0, 1 - step cost / greedy plan's cost)."""
    return np.maximum(0.0, 1 - (after - before))


def log_growth(before: float, after: Tensor, last: bool) -> Tensor:
    """Minus the growth of log(1 + cost so far). Unlike `bounded`, it tells a bad plan from a catastrophe."""
    return np.log((1 + _UNITS * max(before, 0.0)) / (1 + _UNITS * np.maximum(after, 0.0)))


def reciprocal(before: float, after: Tensor, last: bool) -> Tensor:
    """ReJOIN: nothing until the plan is complete, then the reciprocal of its cost."""
    return last / np.maximum(after, 1e-3)


REWARDS: dict[str, Reward] = {"bounded": bounded, "log-growth": log_growth, "reciprocal": reciprocal}
