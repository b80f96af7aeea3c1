"""One SELECT as a join graph, with the way back from the graph's parts to their text."""

from collections.abc import Callable, Iterable

from joinwise.core.bits import bits_of, first, is_single, members, union, within
from joinwise.core.catalog import Column, Family
from joinwise.core.errors import Unsupported
from joinwise.core.graph import Comparison, Duplicates, JoinGraph, JoinKind, Nest, Predicate, Relation, Variable
from joinwise.sql.conditions import equality
from joinwise.sql.equalities import Equalities
from joinwise.sql.limits import check_relations
from joinwise.sql.model import Attached, Condition, Group, Item, Ref, Select, Text
from joinwise.sql.rewrites.aggregating import Aggregation
from joinwise.sql.rewrites.disjunctions import filter_of_arm, weaken_disjunctions
from joinwise.sql.rewrites.implying import imply_filters
from joinwise.sql.rewrites.postponing import postpone_raising_joins
from joinwise.sql.rewrites.simplifying import simplify
from joinwise.sql.rewrites.unnesting import unnest
from joinwise.sql.waiting import Waiting

_NARROW = (Family.INTEGER, Family.TIME, Family.TOKEN)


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
        self.filters: dict[Item, list[Condition]] = {item: [] for item in self.items}
        self.conditions: list[Condition | None] = []  # for each predicate; None stands for what a LATERAL reads
        self.variable_of: dict[Ref, int] = {}
        self.expressions: list[dict[int, Text]] = []  # for each variable, its text in each relation that holds it
        self._predicates: list[Predicate] = []
        self._nests: list[Nest] = []

        outputs = [ref for ref in self.aggregation.outputs if ref.item in self.position]
        self._equalities = Equalities(self.source, outputs if select.has_grouping_sets else [])
        for equal in self._equalities.classes:
            self._add_class(equal)
        self._add_group(self.source)
        imply_filters(self.filters, self._equalities.classes)
        self.graph = self._graph(outputs)

    @property
    def can_raise_early(self) -> bool:
        """Whether some other order than one that joinwise forces could raise."""
        return any(each.text.can_raise and len(each.text.items) > 1 for each in self.source.all_conditions())

    @property
    def flags(self) -> set[int]:
        """The variables that say whether a relation's row meets its part of an OR."""
        return {flag for predicate in self._predicates for arm in predicate.arms for flag in members(arm)}

    def _graph(self, outputs: list[Ref]) -> JoinGraph:
        read_above = self._variables(outputs)
        aggregated = [ref for ref in self.aggregation.pushed_columns if ref.item in self.position]
        self._variables(aggregated)
        variables = [
            Variable(
                tuple((relation, text.ref.name if text.ref else "") for relation, text in texts.items()),
                output=bool(read_above >> index & 1),
                groupable=all(text.ref.column.exact for text in texts.values() if text.ref),
                width=max(1.0 if text.ref and text.ref.column.family in _NARROW else 2.0 for text in texts.values()),
            )
            for index, texts in enumerate(self.expressions)
        ]
        relations = [Relation(item.alias, item.table.name if item.table else "") for item in self.items]
        holding = self._relations(ref.item for ref in aggregated)
        return JoinGraph(relations, variables, self._predicates, self._nests, self.aggregation.duplicates, holding)

    def _add_class(self, equal: list[Ref]) -> None:
        texts: dict[int, Text] = {}
        for ref in equal:
            self.variable_of[ref] = len(self.expressions)
            held = texts.setdefault(self.position[ref.item], Text.of(ref))
            if held.ref != ref:
                self.filters[ref.item].append(equality(held, Text.of(ref)))
        self.expressions.append(texts)

    def _add_group(self, group: Group, outside: int = 0) -> None:
        """`outside` is what the group's only item may read as a LATERAL."""
        if not group.all_items():
            return
        scope, waiting = self._inside(group), Waiting(group)
        if not all(within(self._relations(item.source.items), scope | outside) for item in group.items):
            raise Unsupported("a LATERAL reads across an outer join")
        for attached in group.attached:
            self._add_attached(attached, waiting)
        for item in [] if outside else filter(self._is_lateral, group.items):
            self._add_lateral(item, waiting)
        for condition in group.conditions:
            if not self._equalities.covers(condition):
                self._add_condition(condition, waiting, scope)

    def _add_condition(self, condition: Condition, waiting: Waiting, scope: int) -> None:
        reads = self._relations(condition.text.items)
        # A filter may run on any row of its table, but the rows that an outer join makes up are not among those.
        is_late = condition.text.can_raise and not (
            is_single(reads) and within(reads, self._relations(waiting.group.items))
        )
        if is_late:
            reads |= self._relations(waiting.before(condition))
        needs = self._closure(reads or self._anchor(waiting), scope)
        if is_single(needs):
            self.filters[self.items[first(needs)]].append(condition)
        else:
            self._add_predicate(condition, needs, late=is_late)

    def _add_attached(self, attached: Attached, waiting: Waiting) -> None:
        inside = self._inside(attached.group)
        sole = attached.group.items[0] if is_single(inside) else None
        lateral = sole.source if sole and self._is_lateral(sole) and not attached.partner else None
        self._add_group(attached.group, self._relations(waiting.items) if lateral else 0)
        if attached.partner:
            self._add_group(attached.partner)
            requires = self._inside(attached.partner)
            self._nests += [Nest(JoinKind.INNER, requires), Nest(JoinKind.INNER, requires | inside)]
        elif self._equalities.ties(attached):
            self._nests.append(Nest(JoinKind.SEMI, inside))
            return
        else:
            texts = [condition.text for condition in attached.on] + ([lateral] if lateral else [])
            requires = self._requirements(texts, inside, waiting)
        self._nests.append(Nest(attached.kind, inside, requires, lateral=bool(lateral)))
        if lateral:
            self._add_reads(lateral, inside | requires)
        for condition in attached.on:
            self._add_predicate(condition, inside | requires, matching=True)

    def _add_lateral(self, item: Item, waiting: Waiting) -> None:
        inside = 1 << self.position[item]
        requires = self._requirements([item.source], inside, waiting)
        self._nests.append(Nest(JoinKind.INNER, inside, requires, lateral=True))
        self._add_reads(item.source, inside | requires)

    def _requirements(self, texts: list[Text], inside: int, waiting: Waiting) -> int:
        reads = self._relations(item for text in texts for item in text.items) & ~inside
        if any(text.can_raise for text in texts):
            reads |= self._relations(waiting.settled)
        return self._closure(reads or self._anchor(waiting), self._relations(waiting.items)) & ~inside

    def _anchor(self, waiting: Waiting) -> int:
        """A relation on which a condition that reads none can be checked."""
        return 1 << first(self._relations(waiting.free or waiting.items))

    def _closure(self, relations: int, scope: int) -> int:
        """Reading a null-extended relation has to wait for the join that extends it."""
        while True:
            nests = (nest for nest in self._nests if nest.inside & relations and within(nest.inside, scope))
            grown = relations | union(nest.inside | nest.requires for nest in nests if _extends(nest, scope))
            if grown == relations:
                return relations
            relations = grown

    def _add_reads(self, lateral: Text, needs: int) -> None:
        self.conditions.append(None)
        self._predicates.append(Predicate(needs, self._variables(lateral.refs), matching=True))

    def _add_predicate(self, condition: Condition, needs: int, matching: bool = False, late: bool = False) -> None:
        comparison, variables = None, self._variables(condition.text.refs)
        if condition.test and not late:
            left, right = self._operand(condition.test.left), self._operand(condition.test.right)
            if left is not None and right is not None:
                comparison = Comparison(condition.test.operator, left, right)
                variables |= 1 << left | 1 << right
        arms = tuple(self._flags(arm) for arm in condition.arms)
        self.conditions.append(condition)
        self._predicates.append(Predicate(needs, variables | union(arms), comparison, arms, matching, late))

    def _flags(self, arm: tuple[Condition, ...]) -> int:
        items = {ref.item: None for condition in arm for ref in condition.text.refs if ref.item in self.position}
        parts = (Text.join(" AND ", (each.text for each in filter_of_arm(arm, item))) for item in items)
        return bits_of(flag for part in parts if (flag := self._operand(Text.of("(", part, ")"))) is not None)

    def _operand(self, text: Text) -> int | None:
        """The variable for a column, or for an expression over one relation, which only counting uses."""
        if len(text.items) != 1 or text.selects or not text.items <= self.position.keys():
            return None
        if text.ref:
            return self._variables([text.ref]).bit_length() - 1
        self.expressions.append({self.position[text.refs[0].item]: text})
        return len(self.expressions) - 1

    def _variables(self, refs: Iterable[Ref]) -> int:
        own = [ref for ref in refs if ref.item in self.position]
        for ref in own:
            if ref not in self.variable_of:
                self._add_class([ref])
        return bits_of(self.variable_of[ref] for ref in own)

    def _relations(self, items: Iterable[Item]) -> int:
        return bits_of(self.position[item] for item in items if item in self.position)

    def _inside(self, group: Group) -> int:
        return self._relations(group.all_items())

    def _is_lateral(self, item: Item) -> bool:
        return bool(self._relations(item.source.items))


def _extends(nest: Nest, scope: int) -> bool:
    """Whether a nest lies below the scope. One that is the scope itself is joined later."""
    return nest.inside != scope or (not nest.requires and nest.kind is JoinKind.INNER)
