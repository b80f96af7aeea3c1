"""Beam search over forests, led by a value for each move."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from joinwise.model.forest import Forest
from joinwise.model.network import Array
from joinwise.model.view import View

Values = Callable[[Array], Array]


class PartialPlan(NamedTuple):
    forest: Forest
    earned: float  # the rewards so far


def beam_search(view: View, values: Values, width: int, trust_costs: bool) -> list[PartialPlan]:
    """Up to `width` complete plans, by predicted return. At a width of 1 this is the greedy policy."""
    beam = [PartialPlan(view.start, 0.0)]
    for _ in range(view.start.joins_left):
        options = [(path, offer) for path in beam for offer in path.forest.offers]
        scores = values(np.concatenate([view.rows(path.forest) for path in beam])) + [p.earned for p, _ in options]
        last = beam[0].forest.joins_left == 1
        # Paths that reach the same sub-joins have the same future, so only one goes on: the cheapest, if
        # costs are to be trusted, and otherwise the one valued highest.
        chosen: dict[object, tuple[float, int]] = {}
        for index in np.argsort(-scores, kind="stable").tolist():
            path, offer = options[index]
            others = [tree for tree in path.forest.trees if not tree.relations & offer.result.relations]
            key = index if last else frozenset((tree.relations, tree.rows) for tree in (*others, offer.result))
            option = (path.forest.spent + offer.added, index)
            if key in chosen:
                chosen[key] = min(chosen[key], option) if trust_costs else chosen[key]
            elif len(chosen) < width:
                chosen[key] = option
            else:
                break
        beam = []
        for _, index in chosen.values():
            path, offer = options[index]
            forest = path.forest.after(offer)
            beam.append(PartialPlan(forest, path.earned + view.reward(path.forest, forest)))
    return beam
