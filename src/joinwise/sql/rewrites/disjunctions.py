"""Gets filters and join keys out of an OR across tables."""

from joinwise.sql.conditions import any_of
from joinwise.sql.model import Condition, Group, Item, Text


def weaken_disjunctions(group: Group) -> None:
    for condition in list(group.conditions):
        items = {ref.item: None for ref in condition.text.refs}
        if len(condition.arms) > 1 and len(items) > 1:
            group.conditions += _common_keys(condition)
            group.conditions += filter(None, (_filter_on(item, condition) for item in items if item in group.items))


def filter_of_arm(arm: tuple[Condition, ...], item: Item) -> list[Condition]:
    """The part of an arm that can run on any row of one relation."""
    return [each for each in arm if each.text.items == {item} and not each.text.can_raise and not each.text.selects]


def _common_keys(condition: Condition) -> list[Condition]:
    """Equalities between columns that every arm repeats."""

    def key(each: Condition) -> frozenset[Text] | None:
        is_key = each.test and each.test.operator == "=" and each.test.left.ref and each.test.right.ref
        return (
            frozenset((each.test.left, each.test.right)) if each.test and is_key and not each.text.can_raise else None
        )

    first, *others = condition.arms
    return [each for each in first if key(each) and all(key(each) in map(key, arm) for arm in others)]


def _filter_on(item: Item, condition: Condition) -> Condition | None:
    arms = [filter_of_arm(arm, item) for arm in condition.arms]
    return any_of(arms) if all(arms) else None
