"""Queries about one relation of a block on its own, which estimators ask."""

from collections.abc import Sequence
from dataclasses import replace

from joinwise.core.tree import Method
from joinwise.sql.analysis import Analysis, Trees, Variant
from joinwise.sql.graph.block import Block
from joinwise.sql.graph.physical import implement
from joinwise.sql.graph.written_order import written_order
from joinwise.sql.ir.expressions import NULL, ONE, Cast, Scalar
from joinwise.sql.ir.nodes import Expr, Query, Ref
from joinwise.sql.ir.ordered import Sampled
from joinwise.sql.ir.queries import Output
from joinwise.sql.lower.context import BlockContext, Lowering
from joinwise.sql.lower.fragments import Fragment
from joinwise.sql.lower.operators import lower_operator

ALIAS = "scanned"


class Scans:
    """Every relation goes by one alias here, so that equal scans in different queries have equal texts."""

    def __init__(self, variant: Variant | Analysis, block: Block, trees: Trees | None = None) -> None:
        """`trees` are for the blocks inside this one."""
        self.variant = variant if isinstance(variant, Variant) else variant.normalized
        self.block, self.trees, analysis = block, trees or {}, self.variant.analysis
        self.dialect, self.values, self.type_of = analysis.dialect, analysis.values, analysis.context.type_of

    def filters(self, relation: int) -> list[Expr]:
        """Those that read no outer query."""
        return [each for each in self.block.filters[relation] if each.reads <= {self.block.tables[relation].alias}]

    def query(
        self, relation: int, outputs: Sequence[Expr | Output], conditions: Sequence[Expr], sample: str = ""
    ) -> str:
        return self.variant.analysis.sql(self.lowered(relation, outputs, conditions, sample))

    def lowered(
        self, relation: int, outputs: Sequence[Expr | Output], conditions: Sequence[Expr], sample: str = ""
    ) -> Query:
        lowering = self.variant.lowering(self.trees)
        table = replace(lowering.table(self.block.tables[relation], unknown_value), alias=ALIAS)
        listed = [each if isinstance(each, Output) else Output(each) for each in outputs or [ONE]]
        where = tuple(self._own(lowering, relation, each) for each in conditions)
        fragment = Fragment(0, Sampled(table, sample) if sample else table, where=where)
        return fragment.select(*(replace(each, value=self._own(lowering, relation, each.value)) for each in listed))

    def sql(self, relation: int, value: Expr) -> str:
        """The same for equal expressions over equal relations."""
        own = self._own(self.variant.lowering({}), relation, value)
        return self.variant.analysis.sql(Fragment(0).select(Output(own)))

    def methods(self, relation: int) -> set[Method]:
        """Those of the chosen joins inside a relation that is a subquery."""
        if not self.block.tables[relation].query:
            return set()
        lowering = self.variant.lowering(self.trees)
        lowering.table(self.block.tables[relation], unknown_value)
        return lowering.methods

    def subjoin(self, relations: int) -> str:
        """A query with one row for each row of a sub-join."""
        context = BlockContext(self.variant.lowering(self.trees), self.block, unknown_value)
        fragment = lower_operator(context, implement(self.block, written_order(self.block.graph, relations)))
        return self.variant.analysis.sql(fragment.select(Output(ONE)))

    def _own(self, lowering: Lowering, relation: int, value: Expr) -> Expr:
        alias = self.block.tables[relation].alias
        return lowering.node(value, lambda ref: replace(ref, alias=ALIAS) if ref.alias == alias else unknown_value(ref))


def unknown_value(ref: Ref) -> Expr:
    """A value of a column's type, which the engine can neither know nor fold away."""
    return Scalar(Fragment(0).select(Output(Cast(NULL, ref.column.type))))
