"""Joins last a relation whose only key can raise, such as `b.id = a.text::int`.

Left among the other conditions it would wait behind a fence, and the join would become a product.
"""

from collections import Counter

from joinwise.core.graph import JoinKind
from joinwise.sql.model import Attached, Condition, Group, Item


def postpone_raising_joins(group: Group) -> None:
    keys = [each for each in group.conditions if each.text.can_raise and each.test and each.test.operator == "="]
    ties = _ties(group) if keys else Counter()
    for condition in keys:
        item = next((each for each in _keyed_by(condition) if ties[each] == 1 and each in group.items), None)
        if item and len(group.items) > 1 and not item.source.refs:
            filters = [each for each in group.conditions if each.text.items == {item}]
            group.conditions = [each for each in group.conditions if each is not condition and each not in filters]
            group.items.remove(item)
            group.attached.append(Attached(JoinKind.INNER, Group([item], filters), [condition]))


def _keyed_by(condition: Condition) -> list[Item]:
    """The relations that have one side of the equality to themselves. A side that cannot raise comes first."""
    assert condition.test
    sides = sorted((condition.test.left, condition.test.right), key=lambda side: side.can_raise)
    return [
        item
        for side, other in (sides, sides[::-1])
        if len(side.items) == 1 and other.items and not side.items & other.items
        for item in side.items
    ]


def _ties(group: Group) -> Counter[Item]:
    """How many conditions and LATERALs bind each relation to another."""
    texts = [condition.text for condition in group.conditions if len(condition.text.items) > 1]
    texts += [condition.text for each in group.attached for condition in each.on]
    texts += [item.source for item in group.all_items()]
    return Counter(item for text in texts for item in text.items)
