"""The second phase: keep what cost taught the hidden layers, reset the output layer, and learn measured time."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from math import inf
from statistics import geometric_mean
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np

from joinwise.core.errors import Unsupported
from joinwise.core.space import PlanSpace
from joinwise.core.tree import JoinTree
from joinwise.model.model import Model
from joinwise.model.network import Array, Tensor, Weights, q_values, reset_output
from joinwise.training.budget import Budget, annealed
from joinwise.training.optimizer import Optimizer

_BATCH = 64


class Timing(NamedTuple):
    """One run of a plan. Runs of one query share their `space`."""

    space: PlanSpace
    tree: JoinTree
    seconds: float
    timed_out: bool = False  # then `seconds` is only a lower bound


class FineTuning(NamedTuple):
    model: Model
    losses: list[float]  # by update
    skipped: int  # runs of trees that the agent's moves cannot build, or on tables that it does not know


def reset_output_layer(model: Model) -> Model:
    _require_q_network(model)
    return replace(model, weights=reset_output(model.weights))


def censored_error(weights: Weights, rows: Tensor, targets: Tensor, ceilings: Tensor) -> Tensor:
    """Squared error. A run that timed out earned at most its target, so a lower value is no error."""
    excess = q_values(weights, rows) - targets
    return jnp.mean(jnp.where(ceilings, jnp.maximum(excess, 0), excess) ** 2)


def fine_tune(
    model: Model, timings: Sequence[Timing], updates: int = 2000, *, seed: int = 0, deadline: float = inf
) -> FineTuning:
    """Regress the value of each step of each timed plan on the return that its time implies."""
    _require_q_network(model)
    budget, random = Budget(updates, deadline), np.random.default_rng(seed)
    examples, skipped = _examples(model, timings)
    if not examples:
        raise Unsupported("no timed plan is one that the agent could have built")
    rows, targets, ceilings = (np.array(column) for column in zip(*examples, strict=True))
    optimizer = Optimizer(model.weights)
    losses: list[float] = []
    while (used := budget.used(len(losses))) < 1:
        picks = random.integers(len(rows), size=_BATCH)
        batch = rows[picks], targets[picks], ceilings[picks]
        losses.append(optimizer.step(censored_error, annealed(model.recipe.rate, used), *batch))
    return FineTuning(replace(model, weights=optimizer.snapshot(), measured=True), losses, skipped)


def _examples(model: Model, timings: Sequence[Timing]) -> tuple[list[tuple[Array, float, bool]], int]:
    by_query: dict[PlanSpace, list[Timing]] = defaultdict(list)
    for timing in timings:
        by_query[timing.space].append(timing)
    examples, used = [], 0
    for space, runs in by_query.items():
        try:
            view = model.view(space)
        except Unsupported:
            continue
        traced = []
        for run in runs:
            try:
                traced.append((run, view.trace(run.tree)))
            except Unsupported:
                continue
        traced = [(run, steps) for run, steps in traced if steps]
        # Only the differences between one query's plans matter, so each query has its own cost of a second.
        finished = [(run, steps) for run, steps in traced if not run.timed_out] or traced
        rates = [(steps[-1][2].spent or view.unit) / max(run.seconds, 1e-9) for run, steps in finished]
        for run, steps in traced:
            to_go = view.measured_return(steps[-1][2], run.seconds * geometric_mean(rates))
            for before, action, after in steps:
                examples.append((view.rows(before)[action], to_go, run.timed_out))
                to_go -= view.reward(before, after)
        used += len(traced)
    return examples, len(timings) - used


def _require_q_network(model: Model) -> None:
    if model.recipe.learner != "q-network":
        raise Unsupported(f"the agent {model.recipe.name} has no Q-network to fine-tune")
