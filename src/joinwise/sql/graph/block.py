"""One SELECT as a join graph, with the way back from the graph's parts to their expressions."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property

from joinwise.core.bits import bits_of, members
from joinwise.core.catalog import Column
from joinwise.core.graph import JoinGraph, Relation
from joinwise.sql.dialects.base import Dialect
from joinwise.sql.graph.aggregation import Aggregation
from joinwise.sql.graph.classes import Classes
from joinwise.sql.graph.equalities import Equalities
from joinwise.sql.graph.placement import Placement
from joinwise.sql.ir.nodes import Expr, Ref
from joinwise.sql.ir.queries import Select


class Block:
    def __init__(self, select: Select, dialect: Dialect, type_of: Callable[[Expr], Column], is_limited: bool) -> None:
        self.select, self.is_limited = select, is_limited
        self.aggregation = Aggregation(select, dialect, type_of)
        self.tables = list(select.source.by_alias.values())
        self.position = {table.alias: index for index, table in enumerate(self.tables)}
        equalities = Equalities(select)
        classes = Classes(self.position, equalities.classes)
        placement = Placement(select.source, equalities, classes)
        self.class_of, self.values = classes.number, classes.values
        self.filters, self.conditions = placement.filters, placement.conditions
        read_above = classes.read(self.aggregation.outputs)
        classes.read(self.aggregation.pushed_columns)
        self.graph = JoinGraph(
            [Relation(table.alias, table.table.name if table.table else "") for table in self.tables],
            classes.described(read_above),
            placement.predicates,
            placement.hyperedges,
            self.aggregation.duplicates,
            bits_of(self.position[ref.alias] for ref in self.aggregation.pushed_columns),
        )

    def classes(self, refs: Iterable[Ref]) -> int:
        return bits_of(self.class_of[ref] for ref in refs if ref in self.class_of)

    def column(self, eq_class: int, relation: int) -> Ref | None:
        """A relation's member of a class, unless that is an expression."""
        return value if isinstance(value := self.values[eq_class][relation], Ref) else None

    @property
    def is_correlated(self) -> bool:
        """Whether it, or one of its relations, depends on another row."""
        return bool(self.select.refs) or any(table.refs for table in self.tables)

    @property
    def sort_relation(self) -> int | None:
        """The one whose column is the first sort key."""
        key = self.select.order[0].value if self.select.order else None
        return self.position.get(key.alias) if isinstance(key, Ref) else None

    @property
    def can_raise_early(self) -> bool:
        """Whether some other order than one that joinwise forces could raise."""
        return any(each.can_raise and len(each.reads) > 1 for each in self.select.source.all_conditions)

    @cached_property
    def types_of(self) -> dict[int, set[str]]:
        """Those of the columns in each class."""
        types = defaultdict(set)
        for ref, eq_class in self.class_of.items():
            types[eq_class].add(ref.column.type)
        return types

    @property
    def flags(self) -> set[int]:
        """The classes that say whether a relation's row meets its part of an OR."""
        return {flag for predicate in self.graph.predicates for arm in predicate.arms for flag in members(arm)}
