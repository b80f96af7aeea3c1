"""How an agent picks its moves while it trains."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from joinwise.model.agent import EpisodeCounts
from joinwise.model.network import Array

# DDOS's u: the weights of the budget used, and of the fractions of episodes above and below the greedy plan's return.
_U_USED, _U_ABOVE, _U_BELOW = 1.2, 0.1, 0.1


class EpsilonGreedy(NamedTuple):
    """DDOS Eq. 7: a random move with probability epsilon, else the best. At an epsilon of 0, a softmax."""

    epsilon: float
    v: float

    def choose(self, rows: Array, values: Callable[[Array], Array], random: np.random.Generator) -> int:
        if self.epsilon == 0:
            return int(np.cumsum(softmax(values(rows), self.v))[:-1].searchsorted(random.random(), "right"))
        if random.random() < self.epsilon:
            return int(random.integers(len(rows)))
        return int(values(rows).argmax())


def softmax(values: Array, v: float) -> Array:
    """DDOS Eq. 9."""
    weights = np.exp(v * (values - values.max()))
    probabilities: Array = weights / weights.sum()
    return probabilities


def progressive(used: float, counts: EpisodeCounts) -> float:
    """DDOS Eq. 8: epsilon falls with the budget used, and faster while episodes beat the greedy plan."""
    episodes = max(1, counts.episodes)
    epsilon = 1 - _U_USED * used - _U_ABOVE * counts.above / episodes + _U_BELOW * counts.below / episodes
    return min(1.0, max(0.0, epsilon))


def linear(used: float, counts: EpisodeCounts) -> float:
    """The usual epsilon-greedy schedule: down to 0.05 over half of the budget."""
    return max(0.05, 1 - 1.9 * used)


EXPLORATIONS: dict[str, Callable[[float, EpisodeCounts], float]] = {
    "progressive": progressive,
    "epsilon": linear,
    "softmax": lambda used, counts: 0.0,
}
