"""One SELECT as a join graph, with the way back from the graph's parts to their text."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property

from joinwise.core.bits import bits_of, members
from joinwise.core.catalog import Column
from joinwise.core.graph import Duplicates, JoinGraph, Relation
from joinwise.sql.equalities import Equalities
from joinwise.sql.limits import check_relations
from joinwise.sql.model import Ref, Select, Text
from joinwise.sql.placement import Placement
from joinwise.sql.rewrites.aggregating import Aggregation
from joinwise.sql.rewrites.disjunctions import weaken_disjunctions
from joinwise.sql.rewrites.implying import imply_filters
from joinwise.sql.rewrites.postponing import postpone_raising_joins
from joinwise.sql.rewrites.simplifying import simplify
from joinwise.sql.rewrites.unnesting import unnest
from joinwise.sql.variables import Variables


class Block:
    def __init__(self, select: Select, type_of: Callable[[Text], Column]) -> None:
        self.select = select
        self.aggregation = Aggregation(select, type_of)
        self.source = select.source.copy()
        unnest(self.source)
        check_relations(len(self.source.all_items()))
        simplify(self.source, self.aggregation.duplicates is Duplicates.IGNORED)
        for group in self.source.groups():
            weaken_disjunctions(group)
            postpone_raising_joins(group)

        self.items = self.source.all_items()
        self.position = {item: index for index, item in enumerate(self.items)}
        outputs = [ref for ref in self.aggregation.outputs if ref.item in self.position]
        # A subquery can read a grouped column, but not a grouped cast.
        may_cast = not (select.is_grouped and any(text.selects for text in select.upper_texts))
        equalities = Equalities(self.source, outputs if select.has_grouping_sets else [], may_cast)
        classes = Variables(self.position, equalities.classes)
        placement = Placement(self.source, equalities, classes)
        imply_filters(placement.filters, equalities.classes)

        self.class_of, self.expressions = classes.number, classes.texts
        self.filters, self.conditions = placement.filters, placement.conditions
        read_above = classes.read(outputs)
        classes.read(self.aggregation.pushed_columns)
        self.graph = JoinGraph(
            [Relation(item.alias, item.table.name if item.table else "") for item in self.items],
            classes.described(read_above),
            placement.predicates,
            placement.hyperedges,
            self.aggregation.duplicates,
            bits_of(self.position[ref.item] for ref in self.aggregation.pushed_columns),
        )

    def classes(self, refs: Iterable[Ref]) -> int:
        return bits_of(self.class_of[ref] for ref in refs if ref in self.class_of)

    @property
    def has_subquery_tests(self) -> bool:
        return any(each.text.selects for each in self.source.all_conditions())

    @property
    def can_raise_early(self) -> bool:
        """Whether some other order than one that joinwise forces could raise."""
        return any(each.text.can_raise and len(each.text.items) > 1 for each in self.source.all_conditions())

    @property
    def waiting_hazards(self) -> int:
        """How many of its conditions and relations can raise, apart from the filters on one relation."""
        filters = {each.text for conditions in self.filters.values() for each in conditions}
        return sum(text.can_raise and text not in filters for text in self.source.texts())

    @cached_property
    def types_of(self) -> dict[int, set[str]]:
        """Those of the columns that each variable stands for."""
        types = defaultdict(set)
        for ref, eq_class in self.class_of.items():
            types[eq_class].add(ref.column.type)
        return types

    @property
    def flags(self) -> set[int]:
        """The variables that say whether a relation's row meets its part of an OR."""
        return {flag for predicate in self.graph.predicates for arm in predicate.arms for flag in members(arm)}
