"""A trained agent, as a `Planner`."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from joinwise.core.space import PlanSpace, Subplan
from joinwise.core.tree import JoinTree
from joinwise.model.beam import beam_search
from joinwise.model.network import Array, Weights, q_values
from joinwise.model.recipe import Recipe
from joinwise.model.representation import Representation
from joinwise.model.table import table_values
from joinwise.model.view import View
from joinwise.model.vocabulary import Vocabulary


class EpisodeCounts(NamedTuple):
    """DDOS's K_t, K_h and K_l: episodes so far, and those whose return was above and below the greedy plan's."""

    episodes: int = 0
    above: int = 0
    below: int = 0


@dataclass(frozen=True, eq=False)
class Agent:
    recipe: Recipe
    vocabulary: Vocabulary
    weights: Weights
    representation: Representation | None = None
    counts: EpisodeCounts = EpisodeCounts()  # noqa: RUF009
    measured: bool = False  # it has learned from measurements, so its values outrank the cost model

    def view(self, space: PlanSpace) -> View:
        return View(space, self.recipe, self.vocabulary, self.representation)

    def values(self, rows: Array) -> Array:
        return (table_values if self.recipe.learner == "q-table" else q_values)(self.weights, rows)

    def plan(self, space: PlanSpace, count: int = 1) -> list[Subplan]:
        """Raises `Unsupported` if the encoding has no place for one of the query's tables."""
        view = self.view(space)
        search = partial(beam_search, view, self.values, trust_costs=not self.measured)
        found = search(max(count, self.recipe.beam))
        if count > 1 and self.recipe.beam == 1:
            found = search(1) + found  # the best plan must not depend on how many are asked for
        trees = [path.forest.trees[0].tree for path in found]
        if self.recipe.beam > 1:
            trees = list(dict.fromkeys([*trees, view.greedy.tree]))
            if self.measured and view.start.joins_left:
                trees.sort(key=lambda tree: -self.predicted_return(view, tree))
            else:
                trees.sort(key=lambda tree: view.space.total(view.space.price(tree)))
        return [space.price(tree) for tree in list(dict.fromkeys(trees))[:count]]

    def predicted_return(self, view: View, tree: JoinTree) -> float:
        """The rewards up to a tree's last join, plus that join's value."""
        *earlier, (last, action, _) = view.trace(tree)
        earned = sum(view.reward(before, after) for before, _, after in earlier)
        return earned + float(self.values(view.rows(last))[action])
