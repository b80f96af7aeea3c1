"""Copies a filter on a column to every column that is equal to it.

Engines do this for `= constant` alone, and not across the fences that other rewrites put up.
"""

from collections.abc import Iterable

from joinwise.sql.model import Condition, Item, Ref

# More filters on one column add little, and each is copied to every member of its class.
_MAX_COPIED = 10


def imply_filters(filters: dict[Item, list[Condition]], classes: Iterable[list[Ref]]) -> None:
    known = {condition.text for conditions in filters.values() for condition in conditions}
    for equal in classes:
        found = [(ref, each) for ref in equal for each in filters[ref.item] if _is_portable(each, ref)]
        for source, condition in found[:_MAX_COPIED]:
            for target in equal:
                text = condition.text.replacing(source, target)
                if text not in known and source.column.interchangeable_with(target.column):
                    known.add(text)
                    filters[target.item].append(Condition(text, pins=target if condition.pins else None))


def _is_portable(condition: Condition, ref: Ref) -> bool:
    return condition.text.refs == (ref,) and not condition.text.can_raise and not condition.text.selects
