"""Finds the columns that equalities make interchangeable.

Equality is transitive only within one type and collation, or among integers. It holds for every row only where the join
is inner or semi.
"""

from collections.abc import Collection, Sequence

from joinwise.core.catalog import Column
from joinwise.core.graph import JoinKind
from joinwise.sql.ir.expressions import equated_columns
from joinwise.sql.ir.nodes import Expr, Ref
from joinwise.sql.ir.queries import Joins, NonInnerJoin, Select, TableRef


class Equalities:
    def __init__(self, select: Select) -> None:
        # Under ROLLUP, no grouped column may stand for another.
        self._kept_apart = set(select.upper.refs if select.has_grouping_sets else ())
        # A subquery can read a grouped column, but not a grouped cast.
        may_cast = not (select.is_grouped and select.upper.subqueries)
        self._equates = Column.equates_with if may_cast else Column.interchangeable_with
        self._class_of: dict[Ref, list[Ref]] = {}
        self._covered: set[tuple[Joins, Expr]] = set()
        self._tied: set[NonInnerJoin] = set()
        for group in select.source.groups():
            own = _aliases(group.tables)
            for condition in group.conditions:
                if (pair := self._pair(condition, own, own)) and self._merge(*pair):
                    self._covered.add((group, condition))
            for join in group.others:
                self._tie(join, own)

    @property
    def classes(self) -> list[list[Ref]]:
        return list({id(equal): equal for equal in self._class_of.values()}.values())

    def covers(self, group: Joins, condition: Expr) -> bool:
        return (group, condition) in self._covered

    def ties(self, join: NonInnerJoin) -> bool:
        """Whether a semi-join has no condition but the classes."""
        return join in self._tied

    def _tie(self, join: NonInnerJoin, left: Collection[str]) -> None:
        pairs = [self._pair(condition, _aliases(join.right.tables), left) for condition in join.on]
        is_lateral = any(table.refs for table in join.right.tables)
        if join.kind is JoinKind.SEMI and pairs and all(pairs) and not is_lateral and not self._kept_apart:
            self._tied.add(join)
            for pair in filter(None, pairs):
                self._merge(*pair)

    def _merge(self, a: Ref, b: Ref) -> bool:
        ours, theirs = (self._class_of.get(ref, [ref]) for ref in (a, b))
        if ours is not theirs:
            if len(self._kept_apart.intersection(ours + theirs)) > 1:
                return False
            ours += theirs
            self._class_of |= dict.fromkeys(ours, ours)
        return True

    def _pair(self, condition: Expr, these: Collection[str], those: Collection[str]) -> tuple[Ref, Ref] | None:
        pairs = equated_columns(condition)
        is_joining = any(a != b and a.alias in these and b.alias in those for a, b in pairs)
        return pairs[0] if is_joining and self._equates(*(ref.column for ref in pairs[0])) else None


def _aliases(tables: Sequence[TableRef]) -> set[str]:
    return {table.alias for table in tables}
