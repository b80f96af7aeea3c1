"""Turns EXISTS, NOT EXISTS and IN into semi and anti joins, whose relations can then move."""

from joinwise.sql.conditions import equality
from joinwise.sql.model import Attached, Existence, Group


def unnest(group: Group) -> None:
    conditions, group.conditions = group.conditions, []
    for condition in conditions:
        if condition.existence and (attached := _as_join(condition.existence, group)):
            group.attached.append(attached)
        else:
            group.conditions.append(condition)
    for attached in group.attached:
        unnest(attached.group)
        if attached.partner:
            unnest(attached.partner)


def _as_join(existence: Existence, outer: Group) -> Attached | None:
    kind, select, operands = existence
    outputs = [output.text for output in select.outputs[: len(operands)]]
    # A bare constant takes its type from its place.
    if existence.is_not_in or not select.only_joins or not all(output.refs for output in outputs):
        return None
    inner = select.source.copy()
    inside = set(inner.all_items())
    on = [condition for condition in inner.conditions if not condition.text.items <= inside]
    inner.conditions = [condition for condition in inner.conditions if condition.text.items <= inside]
    on += map(equality, operands, outputs)

    is_correlated_deeper = any(not text.items <= inside for text in inner.texts())
    # What can raise inside would meet rows that the correlation keeps from it.
    is_guarded = any(each.text.can_raise and len(each.text.items) > 1 for each in inner.all_conditions())
    reads_outer = any(not each.text.items.isdisjoint(outer.all_items()) for each in on)
    if is_correlated_deeper or is_guarded or not reads_outer or any(item.source.refs for item in inside):
        return None
    return Attached(kind, inner, on)
