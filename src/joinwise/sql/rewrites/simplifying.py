"""Turns outer and semi joins into inner ones where that changes nothing, because inner joins go in any order."""

from joinwise.core.graph import JoinKind
from joinwise.sql.model import Attached, Condition, Group


def simplify(group: Group, ignores_duplicates: bool) -> None:
    while attached := next((each for each in group.attached if _is_inner(each, group, ignores_duplicates)), None):
        position = group.attached.index(attached)
        group.attached[position : position + 1] = attached.group.attached
        group.items += attached.group.items
        group.conditions += attached.group.conditions + attached.on
    for attached in group.attached:
        if attached.partner:
            simplify(attached.partner, ignores_duplicates)
        else:
            _move_filters_inside(attached)
        simplify(attached.group, ignores_duplicates or attached.kind in (JoinKind.SEMI, JoinKind.ANTI))


def _is_inner(attached: Attached, group: Group, ignores_duplicates: bool) -> bool:
    if attached.kind is JoinKind.SEMI:
        return ignores_duplicates and not any(condition.text.can_raise for condition in attached.on)
    if attached.kind is not JoinKind.LEFT:
        return False
    required: list[Condition] = [c for each in group.attached if each.kind is JoinKind.SEMI for c in each.on]
    nullable = set(attached.group.all_items())
    return any(condition.strict & nullable for condition in group.conditions + required)


def _move_filters_inside(attached: Attached) -> None:
    """A part of an ON that reads only the right side filters the right side."""
    inside = set(attached.group.all_items())
    for condition in list(attached.on):
        reads = {ref.item for ref in condition.text.refs}
        if reads and reads <= inside and (len(reads) == 1 or not condition.text.can_raise):
            attached.on.remove(condition)
            attached.group.conditions.append(condition)
