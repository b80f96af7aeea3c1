"""Train `NN_init`, `NN_ST` and `NN_observed` together, on the cardinalities seen along chains of actions."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from math import inf, nan
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

from joinwise.model.features import Actions, Features, canonical_order, log_rows, removable
from joinwise.model.network import Array, Tensor, Weights
from joinwise.model.representation import Representation, new_representation, nn_init, nn_observed, nn_st
from joinwise.training.budget import Budget, annealed
from joinwise.training.optimizer import ADAM, SGD, Optimizer


class Example(NamedTuple):
    features: Features
    cardinalities: Mapping[int, float]  # the true rows of any of the query's sub-joins


def log_q_error(predicted: Tensor, true: Tensor) -> Tensor:
    """log max(p / t, t / p), given the logarithms of p and t."""
    return jnp.abs(predicted - true)


def relative_error(predicted: Tensor, true: Tensor) -> Tensor:
    """|p - t| / t, given the logarithms of p and t. No low guess can cost more than 1."""
    return jnp.abs(jnp.expm1(jnp.minimum(predicted - true, 30.0)))


@dataclass(frozen=True)
class Settings:
    error: Callable[[Tensor, Tensor], Tensor] = log_q_error
    guided: bool = True
    any_order: bool = False  # learn every order of actions, as the agent `latent` needs, and not just the canonical one
    hidden: int = 64
    copies: int = 4
    adam: bool = True  # else plain SGD at a fixed rate
    rate: float = 3e-3
    decay: float = 0.1
    batch: int = 64
    epochs: int = 12
    chains: int = 256  # for each query, at most; a query with fewer sub-joins weighs as much as any other


DEFAULT = Settings()
PAPER = Settings(relative_error, guided=False, hidden=50, copies=1, adam=False, rate=0.01, decay=0.0)


class Fit(NamedTuple):
    representation: Representation
    losses: list[float]  # by epoch


def train_representation(
    examples: Sequence[Example],
    settings: Settings = DEFAULT,
    *,
    seed: int = 0,
    deadline: float = inf,
    start: Representation | None = None,
    progress: Callable[[Fit], None] = lambda fit: None,
) -> Fit:
    """`progress` is called after each epoch. `start` is a representation to go on from."""
    random = np.random.default_rng(seed)
    chains = _Chains(examples, settings, random)
    inputs = chains.actions.shape[1]
    weights = start.weights if start else new_representation(random, inputs, settings.hidden, settings.copies)
    optimizer = Optimizer(weights, ADAM if settings.adam else SGD)
    steps = -(-chains.count // settings.batch)
    budget = Budget(settings.epochs * steps, deadline)
    fit = Fit(Representation(weights, settings.guided), [])
    for epoch in range(settings.epochs):
        losses: list[float] = []
        while len(losses) < steps and (used := budget.used(epoch * steps + len(losses))) < 1:
            rate = annealed(settings.rate, used) if settings.adam else settings.rate
            batch = chains.sample(random, settings.batch)
            losses.append(optimizer.step(_ChainLoss(settings.error), rate, *batch, decay=settings.decay))
        if not losses:
            break
        fit = Fit(Representation(optimizer.snapshot(), settings.guided), [*fit.losses, float(np.mean(losses))])
        progress(fit)
    return fit


@dataclass(frozen=True)
class _ChainLoss:
    """The combined loss: the mean error over every state of a chain whose cardinality is known."""

    error: Callable[[Tensor, Tensor], Tensor]

    def __call__(self, weights: Weights, actions: Tensor, labels: Tensor) -> Tensor:
        def step(state: Tensor, action: Tensor) -> tuple[Tensor, Tensor]:
            state = nn_st(weights, state, action)
            return state, nn_observed(weights, state)

        state = nn_init(weights, actions[0])
        _, later = jax.lax.scan(step, state, actions[1:])
        predicted = jnp.concatenate([nn_observed(weights, state)[None], later])
        known = ~jnp.isnan(labels)[:, None]
        return (
            self.error(predicted, jnp.nan_to_num(labels)[:, None]).mean(1, keepdims=True) * known
        ).sum() / known.sum()


class _Chains:
    """The actions that lead to each labelled sub-join. Chains share their rows, and are batched by length."""

    def __init__(self, examples: Sequence[Example], settings: Settings, random: np.random.Generator) -> None:
        examples = [example for example in examples if example.cardinalities]
        if not examples:
            raise ValueError("there are no cardinalities to learn from")
        self._rows: list[Array] = []
        self._labels: list[float] = []
        by_length: dict[int, list[list[int]]] = defaultdict(list)
        each = min(settings.chains, max(len(example.cardinalities) for example in examples))
        for example in examples:
            for chain in self._chains_of(example, each, settings, random):
                # Each length is compiled apart, so there are few. Row -1 is padding.
                length = len(chain) if len(chain) < 3 else -(-len(chain) // 4) * 4
                by_length[length].append(chain + [-1] * (length - len(chain)))
        self.actions = np.stack([*self._rows, np.zeros_like(self._rows[0])])
        self.labels = np.array([*self._labels, nan], np.float32)
        self.count = each * len(examples)
        self._groups: list[NDArray[np.intp]] = [np.array(group) for group in by_length.values()]

    def sample(self, random: np.random.Generator, size: int) -> tuple[Array, Array]:
        group = self._groups[random.choice(len(self._groups), p=[len(group) / self.count for group in self._groups])]
        rows = group[random.integers(len(group), size=size)].T
        return self.actions[rows], self.labels[rows]

    def _chains_of(
        self, example: Example, count: int, settings: Settings, random: np.random.Generator
    ) -> list[list[int]]:
        prior, true_rows = example.features.prior, example.cardinalities
        actions = Actions(example.features, settings.guided)
        canonical = canonical_order(prior)
        rows: dict[tuple[int, int], int] = {}

        def chain(relations: int, order: list[int]) -> list[int]:
            last = removable(prior.graph, relations, order)
            before = relations & ~(1 << last)
            if (before, last) not in rows:
                rows[before, last] = len(self._rows)
                self._rows.append(actions.encode(before, last))
                offset = actions.log_prior(relations) if settings.guided else 0.0
                self._labels.append(log_rows(true_rows[relations]) - offset if relations in true_rows else nan)
            return [*(chain(before, order) if before else ()), rows[before, last]]

        labelled = sorted(true_rows)
        return [
            chain(labelled[index], random.permutation(canonical).tolist() if settings.any_order else canonical)
            for index in np.resize(random.permutation(len(labelled)), count)
        ]
