"""A state of the join MDP: the subplans built so far, and the moves that the space offers between them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import permutations
from typing import NamedTuple

from joinwise.core.errors import Unsupported
from joinwise.core.space import Move, PlanSpace, Subplan
from joinwise.core.tree import JoinTree, PartialAggregate, joins
from joinwise.model.network import Array
from joinwise.search.greedy import paid


class Offer(NamedTuple):
    move: Move
    result: Subplan
    added: float  # cost; over a whole episode it sums to the plan's total
    features: Array


@dataclass(frozen=True, slots=True)
class Forest:
    space: PlanSpace
    encode: Callable[[Move, Subplan, float], Array]
    left_deep: bool
    trees: list[Subplan]  # the newest last
    legal: list[Offer]
    taken: tuple[Offer, ...] = ()
    spent: float = 0.0

    @classmethod
    def of_leaves(cls, space: PlanSpace, encode: Callable[[Move, Subplan, float], Array], left_deep: bool) -> "Forest":
        forest = cls(space, encode, left_deep, space.leaves(), [])
        forest.legal.extend(forest._offers_between(permutations(forest.trees, 2)))
        return forest

    @property
    def joins_left(self) -> int:
        return len(self.trees) - 1

    @property
    def offers(self) -> list[Offer]:
        """The moves open to the agent. A left-deep one starts a second tree only when a hyperedge forces it to."""
        if not self.left_deep or not self.taken:
            return self.legal
        newest = self.trees[-1].relations
        return [offer for offer in self.legal if offer.move.left.relations == newest] or self.legal

    def after(self, offer: Offer) -> "Forest":
        joined = offer.result
        others = [tree for tree in self.trees if not tree.relations & joined.relations]
        reach = self.space.graph.neighbours(joined.relations)
        pairs = (pair for other in others if other.relations & reach for pair in ((joined, other), (other, joined)))
        legal = [kept for kept in self.legal if not kept.result.relations & joined.relations]
        legal += self._offers_between(pairs)
        taken = (*self.taken, offer)
        return Forest(
            self.space, self.encode, self.left_deep, [*others, joined], legal, taken, self.spent + offer.added
        )

    def towards(self, tree: JoinTree) -> list[int]:
        """The offers that make a join of `tree`, each with the nearest method and aggregation on offer."""
        wanted = {(join.left.relations, join.right.relations): join for join in joins(tree)}
        nearest: dict[int, tuple[int, int]] = {}
        for index, (move, result, _, _) in enumerate(self.offers):
            if join := wanted.get((move.left.relations, move.right.relations)):
                sides = ((move.left.tree, join.left), (move.right.tree, join.right))
                differences = sum(
                    isinstance(ours, PartialAggregate) != isinstance(theirs, PartialAggregate) for ours, theirs in sides
                )
                candidate = (differences + 3 * (move.method is not join.method), index)
                nearest[result.relations] = min(nearest.get(result.relations, candidate), candidate)
        if not nearest:
            raise Unsupported("the agent's moves cannot build this tree")
        return [index for _, index in nearest.values()]

    def _offers_between(self, pairs: Iterable[tuple[Subplan, Subplan]]) -> list[Offer]:
        space, offers = self.space, []
        for left, right in pairs:
            spent = paid(left) + paid(right)
            for move in space.moves(left, right):
                result = space.apply(move)
                added = (space.total(result) if result.relations == space.graph.everything else result.cost) - spent
                offers.append(Offer(move, result, added, self.encode(move, result, added)))
        return offers
