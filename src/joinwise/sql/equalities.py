"""Finds the columns that equalities make interchangeable.

Equality is transitive only within one type and collation, or among integers. It holds for every row only where the join
is inner or semi.
"""

from joinwise.core.catalog import Column
from joinwise.core.graph import JoinKind
from joinwise.sql.model import Attached, Condition, Group, Item, Ref


class Equalities:
    def __init__(self, source: Group, kept_apart: list[Ref], may_cast: bool) -> None:
        """`kept_apart` are columns of which no two may stand for each other, as under ROLLUP."""
        self._kept_apart = set(kept_apart)
        self._equates = Column.equates_with if may_cast else Column.interchangeable_with
        self._class_of: dict[Ref, list[Ref]] = {}
        self._covered: set[int] = set()
        self._tied: set[Attached] = set()
        for group in source.groups():
            for condition in group.conditions:
                if (pair := self._pair(condition, group.items, group.items)) and self._merge(*pair):
                    self._covered.add(id(condition))
            for attached in group.attached:
                self._tie(attached, group)

    @property
    def classes(self) -> list[list[Ref]]:
        return list({id(equal): equal for equal in self._class_of.values()}.values())

    def covers(self, condition: Condition) -> bool:
        return id(condition) in self._covered

    def ties(self, attached: Attached) -> bool:
        """Whether a semi-join has no condition but the classes."""
        return attached in self._tied

    def _tie(self, attached: Attached, group: Group) -> None:
        pairs = [self._pair(condition, attached.group.items, group.items) for condition in attached.on]
        is_lateral = any(item.source.refs for item in attached.group.items)
        if attached.kind is JoinKind.SEMI and pairs and all(pairs) and not is_lateral and not self._kept_apart:
            self._tied.add(attached)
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

    def _pair(self, condition: Condition, these: list[Item], those: list[Item]) -> tuple[Ref, Ref] | None:
        test = condition.test
        if not test or test.operator != "=":
            return None
        a, b = test.left.ref, test.right.ref
        if not a or not b or a == b or not self._equates(a.column, b.column):
            return None
        return (a, b) if (a.item in these and b.item in those) or (b.item in these and a.item in those) else None
