"""Decides how early each condition and each outer, semi or lateral join may run. That is what makes an order legal."""

from collections.abc import Iterable, Sequence

from joinwise.core.bits import bits_of, first, is_single, union, within
from joinwise.core.graph import ClassComparison, Hyperedge, JoinKind, Predicate
from joinwise.sql.graph.classes import Classes
from joinwise.sql.graph.equalities import Equalities
from joinwise.sql.graph.waiting import Waiting
from joinwise.sql.ir import expressions as e
from joinwise.sql.ir.nodes import Expr, Node
from joinwise.sql.ir.properties import is_deferred
from joinwise.sql.ir.queries import Joins, NonInnerJoin, TableRef


def filters_on(alias: str, conditions: Iterable[Expr]) -> list[Expr]:
    """Those that can run on any row of one relation."""
    return [each for each in conditions if each.reads == {alias} and not each.can_raise and not each.subqueries]


class Placement:
    def __init__(self, source: Joins, equalities: Equalities, classes: Classes) -> None:
        self.equalities, self.classes, self.position = equalities, classes, classes.position
        self.filters: list[list[Expr]] = [[] for _ in self.position]
        self.predicates: list[Predicate] = []
        self.conditions: list[Expr | None] = []  # for each predicate; None stands for what a LATERAL reads
        self.hyperedges: list[Hyperedge] = []
        # A class stands for one column of each relation. Where a relation has more of them, a filter equates them.
        for ref, number in classes.number.items():
            relation = self.position[ref.alias]
            if (held := classes.values[number][relation]) != ref:
                self.filters[relation].append(e.equality(held, ref))
        if source.aliases:
            self._add_group(source)

    def _add_group(self, group: Joins, is_lateral: bool = False) -> None:
        scope, waiting = self._relations(group.aliases), Waiting(group)
        for join in group.others:
            self._add_join(join, waiting)
        for table in [] if is_lateral else filter(self._is_lateral, group.tables):
            inside = 1 << self.position[table.alias]
            requires = self._requirements([table], inside, waiting)
            self.hyperedges.append(Hyperedge(JoinKind.INNER, inside, requires, lateral=True))
            self._add_reads(table, inside | requires)
        for condition in group.conditions:
            if not self.equalities.covers(group, condition):
                self._add_condition(condition, waiting, scope)

    def _add_condition(self, condition: Expr, waiting: Waiting, scope: int) -> None:
        reads, inner = self._relations(condition.reads), self._relations(each.alias for each in waiting.group.tables)
        # A filter may run on any row of its table, but the rows that an outer join makes up are not among those.
        is_late = is_deferred(condition) and not (is_single(reads) and within(reads, inner))
        if is_late:
            reads |= self._relations(waiting.before(condition))
        needs = self._closure(reads or self._anchor(waiting), scope)
        if is_single(needs):
            self.filters[first(needs)].append(condition)
        else:
            self._add_predicate(condition, needs, late=is_late)

    def _add_join(self, join: NonInnerJoin, waiting: Waiting) -> None:
        inside = self._relations(join.right.aliases)
        sole = join.right.tables[0] if is_single(inside) and not join.left else None
        lateral = sole if sole and self._is_lateral(sole) else None
        self._add_group(join.right, is_lateral=bool(lateral))
        if join.left:
            self._add_group(join.left)
            requires = self._relations(join.left.aliases)
            self.hyperedges += [Hyperedge(JoinKind.INNER, requires), Hyperedge(JoinKind.INNER, requires | inside)]
        elif self.equalities.ties(join):
            self.hyperedges.append(Hyperedge(JoinKind.SEMI, inside))
            return
        else:
            requires = self._requirements([*join.on, *([lateral] if lateral else [])], inside, waiting)
        self.hyperedges.append(Hyperedge(join.kind, inside, requires, lateral=bool(lateral)))
        if lateral:
            self._add_reads(lateral, inside | requires)
        for condition in join.on:
            self._add_predicate(condition, inside | requires, matching=True)

    def _requirements(self, parts: Sequence[Node], inside: int, waiting: Waiting) -> int:
        reads = self._relations(alias for part in parts for alias in part.reads) & ~inside
        if any(part.can_raise for part in parts):
            reads |= self._relations(waiting.settled)
        return self._closure(reads or self._anchor(waiting), self._relations(waiting.aliases)) & ~inside

    def _anchor(self, waiting: Waiting) -> int:
        """A relation on which a condition that reads none can be checked."""
        return 1 << first(self._relations(waiting.free or waiting.aliases))

    def _closure(self, relations: int, scope: int) -> int:
        """Reading a null-extended relation has to wait for the join that extends it."""
        while True:
            edges = (edge for edge in self.hyperedges if edge.inside & relations and within(edge.inside, scope))
            grown = relations | union(edge.inside | edge.requires for edge in edges if _extends(edge, scope))
            if grown == relations:
                return relations
            relations = grown

    def _add_reads(self, lateral: TableRef, needs: int) -> None:
        self.conditions.append(None)
        self.predicates.append(Predicate(needs, self.classes.read(lateral.refs), matching=True))

    def _add_predicate(self, condition: Expr, needs: int, matching: bool = False, late: bool = False) -> None:
        comparison, classes = None, self.classes.read(condition.refs)
        if isinstance(condition, e.Comparison) and not late:
            left, right = self.classes.operand(condition.left), self.classes.operand(condition.right)
            if left is not None and right is not None:
                comparison = ClassComparison(condition.operator, left, right)
                classes |= 1 << left | 1 << right
        arms = tuple(map(self._flags, condition.arms)) if isinstance(condition, e.Or) else ()
        self.conditions.append(condition)
        self.predicates.append(Predicate(needs, classes | union(arms), comparison, arms, matching, late))

    def _flags(self, arm: tuple[Expr, ...]) -> int:
        aliases = {ref.alias: None for condition in arm for ref in condition.refs if ref.alias in self.position}
        # As a conjunction even if it is one boolean column, whose own class has other values than a flag.
        parts = (e.And(tuple(filters_on(alias, arm))) for alias in aliases)
        return bits_of(flag for part in parts if (flag := self.classes.operand(part)) is not None)

    def _relations(self, aliases: Iterable[str]) -> int:
        return bits_of(self.position[alias] for alias in aliases if alias in self.position)

    def _is_lateral(self, table: TableRef) -> bool:
        return bool(self._relations(table.reads))


def _extends(edge: Hyperedge, scope: int) -> bool:
    """Whether a hyperedge lies below the scope. One that is the scope itself is joined later."""
    return edge.inside != scope or (not edge.requires and edge.kind is JoinKind.INNER)
