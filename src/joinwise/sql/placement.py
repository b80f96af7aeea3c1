"""Decides how early each condition and each outer, semi or lateral join may run. That is what makes an order legal."""

from collections.abc import Iterable

from joinwise.core.bits import bits_of, first, is_single, union, within
from joinwise.core.errors import Unsupported
from joinwise.core.graph import Comparison, Hyperedge, JoinKind, Predicate
from joinwise.sql.conditions import equality
from joinwise.sql.equalities import Equalities
from joinwise.sql.model import Attached, Condition, Group, Item, Text
from joinwise.sql.rewrites.disjunctions import filter_of_arm
from joinwise.sql.variables import Variables
from joinwise.sql.waiting import Waiting


class Placement:
    def __init__(self, source: Group, equalities: Equalities, classes: Variables) -> None:
        self.equalities, self.classes = equalities, classes
        self.position = classes.position
        self.items = list(self.position)
        self.filters: dict[Item, list[Condition]] = {item: [] for item in self.items}
        self.predicates: list[Predicate] = []
        self.conditions: list[Condition | None] = []  # for each predicate; None stands for what a LATERAL reads
        self.hyperedges: list[Hyperedge] = []
        # A variable stands for one column of each relation. Where a relation has more of them, a filter equates them.
        for ref, eq_class in classes.number.items():
            if (held := classes.texts[eq_class][self.position[ref.item]]).ref != ref:
                self.filters[ref.item].append(equality(held, Text.of(ref)))
        self._add_group(source)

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
            if not self.equalities.covers(condition):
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
            self.hyperedges += [Hyperedge(JoinKind.INNER, requires), Hyperedge(JoinKind.INNER, requires | inside)]
        elif self.equalities.ties(attached):
            self.hyperedges.append(Hyperedge(JoinKind.SEMI, inside))
            return
        else:
            texts = [condition.text for condition in attached.on] + ([lateral] if lateral else [])
            requires = self._requirements(texts, inside, waiting)
        self.hyperedges.append(Hyperedge(attached.kind, inside, requires, lateral=bool(lateral)))
        if lateral:
            self._add_reads(lateral, inside | requires)
        for condition in attached.on:
            self._add_predicate(condition, inside | requires, matching=True)

    def _add_lateral(self, item: Item, waiting: Waiting) -> None:
        inside = 1 << self.position[item]
        requires = self._requirements([item.source], inside, waiting)
        self.hyperedges.append(Hyperedge(JoinKind.INNER, inside, requires, lateral=True))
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
            hyperedges = (
                hyperedge
                for hyperedge in self.hyperedges
                if hyperedge.inside & relations and within(hyperedge.inside, scope)
            )
            grown = relations | union(
                hyperedge.inside | hyperedge.requires for hyperedge in hyperedges if _extends(hyperedge, scope)
            )
            if grown == relations:
                return relations
            relations = grown

    def _add_reads(self, lateral: Text, needs: int) -> None:
        self.conditions.append(None)
        self.predicates.append(Predicate(needs, self.classes.read(lateral.refs), matching=True))

    def _add_predicate(self, condition: Condition, needs: int, matching: bool = False, late: bool = False) -> None:
        comparison, classes = None, self.classes.read(condition.text.refs)
        if condition.test and not late:
            left, right = self.classes.operand(condition.test.left), self.classes.operand(condition.test.right)
            if left is not None and right is not None:
                comparison = Comparison(condition.test.operator, left, right)
                classes |= 1 << left | 1 << right
        arms = tuple(self._flags(arm) for arm in condition.arms)
        self.conditions.append(condition)
        self.predicates.append(Predicate(needs, classes | union(arms), comparison, arms, matching, late))

    def _flags(self, arm: tuple[Condition, ...]) -> int:
        items = {ref.item: None for condition in arm for ref in condition.text.refs if ref.item in self.position}
        parts = (Text.join(" AND ", (each.text for each in filter_of_arm(arm, item))) for item in items)
        return bits_of(flag for part in parts if (flag := self.classes.operand(Text.of("(", part, ")"))) is not None)

    def _relations(self, items: Iterable[Item]) -> int:
        return bits_of(self.position[item] for item in items if item in self.position)

    def _inside(self, group: Group) -> int:
        return self._relations(group.all_items())

    def _is_lateral(self, item: Item) -> bool:
        return bool(self._relations(item.source.items))


def _extends(hyperedge: Hyperedge, scope: int) -> bool:
    """Whether a nest lies below the scope. One that is the scope itself is joined later."""
    return hyperedge.inside != scope or (not hyperedge.requires and hyperedge.kind is JoinKind.INNER)
