"""Joins last a relation whose only key can raise, such as `b.id = a.text::int`.

Left among the other conditions it would wait behind a fence, and the join would become a product.
"""

from joinwise.core.graph import JoinKind
from joinwise.sql.model import Attached, Condition, Group, Item


def postpone_raising_joins(group: Group) -> None:
    for condition in list(group.conditions):
        if not (condition.text.can_raise and condition.test and condition.test.operator == "="):
            continue
        sides = sorted((condition.test.left, condition.test.right), key=lambda side: side.can_raise)
        for side, other in (sides, sides[::-1]):
            items, others = ({ref.item for ref in text.refs} for text in (side, other))
            if len(items) == 1 and others and not items & others and _hangs_by(item := items.pop(), condition, group):
                filters = [each for each in group.conditions if {ref.item for ref in each.text.refs} == {item}]
                group.conditions = [each for each in group.conditions if each is not condition and each not in filters]
                group.items.remove(item)
                group.attached.append(Attached(JoinKind.INNER, Group([item], filters), [condition]))
                break


def _hangs_by(item: Item, condition: Condition, group: Group) -> bool:
    texts = [text for text in group.texts() if text is not condition.text]
    return (
        item in group.items
        and len(group.items) > 1
        and not item.source.refs
        and not any(item in (items := {ref.item for ref in text.refs}) and len(items) > 1 for text in texts)
        and not any(ref.item is item for each in group.attached for on in each.on for ref in on.text.refs)
        and not any(ref.item is item for each in group.all_items() for ref in each.source.refs)
    )
