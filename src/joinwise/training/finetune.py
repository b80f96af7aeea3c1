"""The second phase: keep what cost taught the hidden layers, reset the output layer, and learn measured time."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from math import inf
from statistics import geometric_mean
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np

from joinwise.core.errors import Unsupported
from joinwise.core.space import PlanSpace
from joinwise.core.tree import JoinTree
from joinwise.model.agent import Agent
from joinwise.model.network import Array, Tensor, Weights, q_values, reset_output
from joinwise.model.view import Trace, View
from joinwise.training.budget import Budget, annealed
from joinwise.training.optimizer import Optimizer

_TIMED_IN_BATCH = 48
_GUIDES_IN_BATCH = 16


class Timing(NamedTuple):
    """One run of a plan. Runs of one query share their `space`."""

    space: PlanSpace
    tree: JoinTree
    seconds: float
    timed_out: bool = False  # then `seconds` is only a lower bound


class FineTuning(NamedTuple):
    model: Agent
    losses: list[float]  # by update
    skipped: int  # runs of trees that the agent's moves cannot build, or on tables that it does not know


class _Label(NamedTuple):
    row: Array
    value: float
    ceiling: bool = False  # the true value may be anything lower


def censored_error(weights: Weights, rows: Tensor, targets: Tensor, ceilings: Tensor) -> Tensor:
    """Squared error. A run that timed out earned at most its target, so a lower value is no error."""
    excess = q_values(weights, rows) - targets
    return jnp.mean(jnp.where(ceilings, jnp.maximum(excess, 0), excess) ** 2)


def fine_tune(
    model: Agent, timings: Sequence[Timing], updates: int = 2000, *, seed: int = 0, deadline: float = inf
) -> FineTuning:
    """Regress each move of each timed plan on the return that its time implies.

    The moves that were passed over keep the given model's values as a guide, or the reset would leave them with none.
    """
    if model.recipe.learner != "q-network":
        raise Unsupported(f"the agent {model.recipe.name} has no Q-network to fine-tune")
    budget, random = Budget(updates, deadline), np.random.default_rng(seed)
    timed: list[_Label] = []
    guides: list[_Label] = []
    skipped = len(timings)
    for view, runs in _traced(model, timings):
        measured, passed_over = _labels(model, view, runs)
        timed += measured
        guides += passed_over
        skipped -= len(runs)
    if not timed:
        raise Unsupported("no timed plan is one that the agent could have built")
    optimizer = Optimizer(reset_output(model.weights))
    losses: list[float] = []
    while (used := budget.used(len(losses))) < 1:
        shares = (timed, _TIMED_IN_BATCH), (guides or timed, _GUIDES_IN_BATCH)
        labels = [pool[index] for pool, count in shares for index in random.integers(len(pool), size=count)]
        batch = map(np.array, zip(*labels, strict=True))
        losses.append(optimizer.step(censored_error, annealed(model.recipe.rate, used), *batch))
    return FineTuning(replace(model, weights=optimizer.snapshot(), measured=True) if losses else model, losses, skipped)


def _traced(model: Agent, timings: Sequence[Timing]) -> list[tuple[View, list[tuple[Timing, Trace]]]]:
    views: dict[PlanSpace, View] = {}
    runs: dict[View, list[tuple[Timing, Trace]]] = defaultdict(list)
    for timing in timings:
        with suppress(Unsupported):
            view = views[timing.space] = views.get(timing.space) or model.view(timing.space)
            if steps := view.trace(timing.tree):
                runs[view].append((timing, steps))
    return list(runs.items())


def _labels(model: Agent, view: View, runs: Sequence[tuple[Timing, Trace]]) -> tuple[list[_Label], list[_Label]]:
    # Only the differences between one query's plans matter, so each query has its own cost of a second.
    finished = [(run, steps) for run, steps in runs if not run.timed_out] or runs
    rate = geometric_mean((steps[-1][2].spent or view.unit) / max(run.seconds, 1e-9) for run, steps in finished)
    outcomes: dict[bytes, list[_Label]] = defaultdict(list)
    guides: dict[bytes, _Label] = {}
    for run, steps in runs:
        to_go = view.measured_return(steps[-1][2], run.seconds * rate)
        for before, action, after in steps:
            rows = view.rows(before)
            outcomes[rows[action].tobytes()].append(_Label(rows[action], to_go, run.timed_out))
            guides |= {row.tobytes(): _Label(row, q) for row, q in zip(rows, model.values(rows).tolist(), strict=True)}
            to_go -= view.reward(before, after)
    # A move that several plans share is worth what the best of them earned.
    timed = [max(labels, key=lambda label: (not label.ceiling, label.value)) for labels in outcomes.values()]
    return timed, [label for key, label in guides.items() if key not in outcomes]
