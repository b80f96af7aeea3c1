"""Which joins have to come before an expression that can raise, so that it meets no row that they would drop."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from joinwise.core.graph import JoinKind
from joinwise.sql.ir.nodes import Expr, Node
from joinwise.sql.ir.queries import Joins, TableRef


class _Dependent(NamedTuple):
    """A join that can be made only once the relations that it reads are there."""

    inside: frozenset[str]
    reads: frozenset[str]
    can_raise: bool
    drops_rows: bool


class Waiting:
    def __init__(self, group: Joins) -> None:
        self.group, self.aliases = group, group.aliases

    @cached_property
    def free(self) -> frozenset[str]:
        """The relations that wait for nothing."""
        return self.aliases.difference(*(each.inside for each in self._dependents))

    @cached_property
    def settled(self) -> frozenset[str]:
        """All that drops rows and can be joined with no risk."""
        done, pending = self.free, [each for each in self._dependents if not each.can_raise]
        while ready := [each for each in pending if each.reads <= done]:
            done = done.union(*(each.inside for each in ready))
            pending = [each for each in pending if each not in ready]
        return done.difference(*(each.inside for each in self._dependents if not each.drops_rows))

    def before(self, condition: Expr) -> frozenset[str]:
        """Everything, unless the condition guards a join that can raise too, as it does in the engine's own plans."""
        reads = condition.reads & self.aliases
        is_guard = any(each.can_raise and reads <= each.reads for each in self._dependents)
        return self.settled if is_guard else self.aliases

    @cached_property
    def _dependents(self) -> list[_Dependent]:
        tested = frozenset[str]().union(*(condition.reads for condition in self.group.conditions))

        def dependent(tables: Sequence[TableRef], on: Sequence[Expr], is_outer: bool) -> _Dependent:
            inside = frozenset(table.alias for table in tables)
            parts: list[Node] = [*on, *(table for table in tables if table.reads & self.aliases)]
            reads = frozenset[str]().union(*(part.reads for part in parts)) & self.aliases - inside
            can_raise = any(part.can_raise for part in parts)
            return _Dependent(inside, reads, can_raise, not is_outer or bool(inside & tested))

        return [dependent([table], [], False) for table in self.group.tables if table.reads & self.aliases] + [
            dependent(list(join.right.by_alias.values()), join.on, join.kind is JoinKind.LEFT)
            for join in self.group.others
            if not join.left
        ]
