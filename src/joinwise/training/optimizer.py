"""Gradient steps, compiled once for each loss and shape."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import numpy as np
import optax

from joinwise.model.network import Array, Tensor, Weights

Loss = Callable[..., Tensor]  # of the weights and a batch's arrays

ADAM = optax.scale_by_adam()
SGD = optax.clip_by_global_norm(10.0)  # one wild relative error would otherwise wreck the weights


class Optimizer:
    def __init__(self, weights: Weights, rule: Any = ADAM) -> None:
        self.weights = jax.device_put(dict(weights))
        self._rule = rule
        self._state = rule.init(self.weights)
        self._snapshot: dict[str, Array] | None = None

    def step(self, loss: Loss, rate: float, *batch: Tensor, decay: float = 0.0) -> float:
        self.weights, self._state, value = _step(loss, self._rule, self.weights, self._state, rate, decay, batch)
        self._snapshot = None
        return float(value)

    def snapshot(self) -> dict[str, Array]:
        """The weights as NumPy arrays, which later steps leave alone."""
        if self._snapshot is None:
            self._snapshot = {name: np.asarray(array) for name, array in self.weights.items()}
        return self._snapshot


@partial(jax.jit, static_argnums=(0, 1))
def _step(loss: Loss, rule: Any, weights: Weights, state: Any, rate: float, decay: float, batch: Any) -> Any:
    value, gradient = jax.value_and_grad(loss)(weights, *batch)
    direction, state = rule.update(gradient, state)
    return jax.tree.map(lambda weight, way: weight - rate * (way + decay * weight), weights, direction), state, value
