"""Which joins have to come before an expression that can raise, so that it meets no row that they would drop."""

from functools import cached_property
from typing import NamedTuple

from joinwise.core.graph import JoinKind
from joinwise.sql.model import Condition, Group, Item, Text


class _Dependent(NamedTuple):
    """A join that can be made only once the relations that it reads are there."""

    inside: frozenset[Item]
    reads: frozenset[Item]
    can_raise: bool
    drops_rows: bool


class Waiting:
    def __init__(self, group: Group) -> None:
        self.group = group
        self.items = frozenset(group.all_items())

    @cached_property
    def free(self) -> frozenset[Item]:
        """The relations that wait for nothing."""
        return self.items.difference(*(each.inside for each in self._dependents))

    @cached_property
    def settled(self) -> frozenset[Item]:
        """All that drops rows and can be joined with no risk."""
        done, pending = self.free, [each for each in self._dependents if not each.can_raise]
        while ready := [each for each in pending if each.reads <= done]:
            done = done.union(*(each.inside for each in ready))
            pending = [each for each in pending if each not in ready]
        return done.difference(*(each.inside for each in self._dependents if not each.drops_rows))

    def before(self, condition: Condition) -> frozenset[Item]:
        """Everything, unless the condition guards a join that can raise too, as it does in the engine's own plans."""
        reads = condition.text.items & self.items
        return self.settled if any(each.can_raise and reads <= each.reads for each in self._dependents) else self.items

    @cached_property
    def _dependents(self) -> list[_Dependent]:
        tested = frozenset[Item]().union(*(condition.text.items for condition in self.group.conditions))

        def dependent(items: list[Item], on: list[Text], is_outer: bool) -> _Dependent:
            inside = frozenset(items)
            texts = on + [item.source for item in items if item.source.items & self.items]
            reads = frozenset[Item]().union(*(text.items for text in texts)) & self.items - inside
            return _Dependent(
                inside, reads, any(text.can_raise for text in texts), not is_outer or bool(inside & tested)
            )

        return [dependent([item], [], False) for item in self.group.items if item.source.items & self.items] + [
            dependent(each.group.all_items(), [condition.text for condition in each.on], each.kind is JoinKind.LEFT)
            for each in self.group.attached
            if not each.partner
        ]


def in_turn(conditions: list[Condition]) -> Text:
    """Conditions that can raise, in the order that the engine's own plans give them, since one may guard another."""
    texts = (condition.text for condition in conditions)
    *guards, last = sorted(texts, key=lambda text: (len(text.items), bool(text.selects)))
    tests = (Text.of("WHEN (", guard, ") IS NOT TRUE THEN false ") for guard in guards)
    return Text.of("CASE ", *tests, "ELSE ", last, " END") if guards else last
