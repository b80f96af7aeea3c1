"""The part of a plan that a hint can ask for on the original text: an order of joins, and their operators."""

from collections.abc import Iterator
from typing import Any, NamedTuple, TypeAlias


class HintedJoin(NamedTuple):
    outer: "Order"
    inner: "Order"
    operator: str = ""  # "hash", "loop", or nothing where the engine picks


Order: TypeAlias = "str | HintedJoin"  # a string is a table's alias


class Hints(NamedTuple):
    order: HintedJoin | None = None
    beyond: tuple[str, ...] = ()  # what else the plan does, which no hint can say

    @classmethod
    def from_json(cls, fields: Any) -> "Hints":
        order, beyond = fields
        return cls(_join(order) if order else None, tuple(map(str, beyond)))


def aliases(order: Order) -> list[str]:
    return [order] if isinstance(order, str) else aliases(order.outer) + aliases(order.inner)


def hinted_joins(order: "Order | None") -> Iterator[HintedJoin]:
    """Children first."""
    if isinstance(order, HintedJoin):
        yield from hinted_joins(order.outer)
        yield from hinted_joins(order.inner)
        yield order


def _join(fields: Any) -> HintedJoin:
    *sides, operator = fields
    outer, inner = (side if isinstance(side, str) else _join(side) for side in sides)
    return HintedJoin(outer, inner, str(operator))
