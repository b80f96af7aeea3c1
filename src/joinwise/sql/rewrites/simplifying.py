"""Turns outer and semi joins into simpler ones where that changes nothing, because inner joins go in any order."""

from joinwise.core.graph import JoinKind
from joinwise.sql.model import Attached, Group, Item


def simplify(group: Group, ignores_duplicates: bool) -> None:
    while group.attached and _simplify_once(group, ignores_duplicates):
        pass
    for attached in group.attached:
        if attached.partner:
            simplify(attached.partner, ignores_duplicates)
        else:
            _move_filters_inside(attached)
        simplify(attached.group, ignores_duplicates or attached.kind in (JoinKind.SEMI, JoinKind.ANTI))


def _simplify_once(group: Group, ignores_duplicates: bool) -> bool:
    """One pass over the joins. Tells whether any changed, which may let others follow."""
    required = group.conditions + [c for each in group.attached if each.kind is JoinKind.SEMI for c in each.on]
    never_null = frozenset[Item]().union(*(condition.strict for condition in required))

    def is_required(side: Group) -> bool:
        return not never_null.isdisjoint(side.all_items())

    before, group.attached = group.attached, []
    for each in before:
        is_mere_join = ignores_duplicates and not any(condition.text.can_raise for condition in each.on)
        if (each.kind is JoinKind.SEMI and is_mere_join) or (each.kind is JoinKind.LEFT and is_required(each.group)):
            group.absorb(each.group)
            group.conditions += each.on
        elif each.partner and (is_required(each.partner) or is_required(each.group)):
            kept, other = (each.partner, each.group) if is_required(each.partner) else (each.group, each.partner)
            group.absorb(kept)
            group.attached.append(Attached(JoinKind.LEFT, other, each.on))
        else:
            group.attached.append(each)
    return group.attached != before


def _move_filters_inside(attached: Attached) -> None:
    """A part of an ON that reads only the right side filters the right side."""
    inside, conditions, attached.on = set(attached.group.all_items()), attached.on, []
    for condition in conditions:
        reads = condition.text.items
        is_filter = reads and reads <= inside and (len(reads) == 1 or not condition.text.can_raise)
        (attached.group.conditions if is_filter else attached.on).append(condition)
