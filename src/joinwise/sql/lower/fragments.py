"""A sub-join half turned into SQL: its FROM and WHERE, and where each value that it carries is found."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from joinwise.core.graph import JoinKind
from joinwise.sql.graph.aggregation import Measure
from joinwise.sql.ir.expressions import ONE, coalesce
from joinwise.sql.ir.nodes import Expr
from joinwise.sql.ir.ordered import FromItem, JoinClause, OrderedSelect
from joinwise.sql.ir.queries import Joins, Output, Select


class Weight(NamedTuple):
    """How many rows of a sub-join one row of its partial aggregation stands for."""

    value: Expr
    is_wide: bool  # a sum of counts, and not a plain count


class Partial(NamedTuple):
    value: Expr
    weight: int  # the relations whose weight it already holds


@dataclass(frozen=True)
class Fragment:
    relations: int
    source: FromItem | None = None
    values: dict[int, Expr] = field(default_factory=dict)  # by equivalence class
    where: tuple[Expr, ...] = ()
    visible: int = 0  # the relations that can still be read by their own aliases
    weights: dict[int, Weight] = field(default_factory=dict)  # by the relations that were aggregated
    partials: dict[Measure, Partial] = field(default_factory=dict)

    @property
    def is_join(self) -> bool:
        return isinstance(self.source, JoinClause)

    def filtered(self, conditions: Iterable[Expr]) -> "Fragment":
        return replace(self, where=(*self.where, *conditions))

    def beside(self, right: "Fragment") -> "Fragment":
        """What a join's conditions can see."""
        return replace(
            self,
            relations=self.relations | right.relations,
            values=right.values | self.values,
            visible=self.visible | right.visible,
            weights=self.weights | right.weights,
            partials=self.partials | right.partials,
        )

    def joined(self, kind: JoinKind, right: "Fragment", on: Sequence[Expr] = ()) -> "Fragment":
        assert self.source and right.source
        source = JoinClause(kind, self.source, right.source, tuple(on))
        if kind in (JoinKind.SEMI, JoinKind.ANTI):
            right = Fragment(right.relations)
        elif kind is not JoinKind.INNER:
            right = right.null_extended()
        return replace(self.beside(right), source=source, where=self.where + right.where)

    def null_extended(self) -> "Fragment":
        weights = {key: each._replace(value=coalesce(each.value, ONE)) for key, each in self.weights.items()}
        return replace(self, weights=weights)

    def select(self, *outputs: Output) -> OrderedSelect:
        return OrderedSelect(self.source, self.where, Select(Joins(), outputs))
