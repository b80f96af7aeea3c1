"""A sub-join half turned into SQL: its FROM and WHERE, and where each value that it carries is found."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

from joinwise.sql.model import Ref, Text

_LINE = 100


class Measure(NamedTuple):
    """A count, distinct count, sum, minimum or maximum that can be computed in stages."""

    function: str
    argument: Text | None = None
    filter: Text | None = None

    @property
    def column(self) -> Ref:
        """Of a measure that is pushed down."""
        assert self.argument and self.argument.ref
        return self.argument.ref


class Weight(NamedTuple):
    """How many rows of a reduced sub-join one row stands for."""

    sql: str
    is_wide: bool  # a sum of counts, and not a plain count


class Partial(NamedTuple):
    sql: str
    weight: int  # the reduction whose weight it already holds


@dataclass(frozen=True)
class Flow:
    relations: int
    source: str
    values: dict[int, str]  # by variable
    where: tuple[str, ...] = ()
    bare: int = 0  # the relations whose own aliases are still visible
    is_join: bool = False
    weights: dict[int, Weight] = field(default_factory=dict)  # by the relations that were reduced
    partials: dict[Measure, Partial] = field(default_factory=dict)

    @property
    def operand(self) -> str:
        return parenthesized(self.source) if self.is_join else self.source

    def filtered(self, conditions: list[str]) -> "Flow":
        return replace(self, where=(*self.where, *conditions))

    def beside(self, right: "Flow") -> "Flow":
        """What is visible to a join's conditions."""
        return replace(
            self,
            relations=self.relations | right.relations,
            values=right.values | self.values,
            bare=self.bare | right.bare,
            is_join=True,
            weights=self.weights | right.weights,
            partials=self.partials | right.partials,
        )

    def null_extended(self) -> "Flow":
        weights = {key: weight._replace(sql=f"COALESCE({weight.sql}, 1)") for key, weight in self.weights.items()}
        return replace(self, weights=weights)

    def query(self, outputs: list[str], *clauses: str, quantifier: str = "") -> str:
        head = f"SELECT {quantifier} " if quantifier else "SELECT "
        is_short = len(head + ", ".join(outputs)) <= _LINE
        lines = [head + (", " if is_short else ",\n  ").join(outputs), self.source and f"FROM {self.source}"]
        if self.where:
            lines.append("WHERE " + "\n  AND ".join(self.where))
        return "\n".join(filter(None, [*lines, *clauses]))


def parenthesized(sql: str) -> str:
    return f"(\n{indented(sql)}\n)"


def indented(sql: str) -> str:
    return "  " + sql.replace("\n", "\n  ")
