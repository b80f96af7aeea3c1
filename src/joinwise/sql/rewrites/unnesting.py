"""Turns EXISTS, NOT EXISTS and IN into semi and anti joins, whose relations can then move."""

from joinwise.sql.conditions import equality
from joinwise.sql.model import Attached, Existence, Group


def unnest(group: Group) -> None:
    for condition in list(group.conditions):
        if condition.existence and (attached := _as_join(condition.existence, group)):
            group.conditions.remove(condition)
            group.attached.append(attached)
    for attached in group.attached:
        unnest(attached.group)
        if attached.partner:
            unnest(attached.partner)


def _as_join(existence: Existence, outer: Group) -> Attached | None:
    kind, select, operands = existence
    if not select.only_joins or not outer.all_items():
        return None
    inner = select.source.copy()
    inside = set(inner.all_items())
    on = [condition for condition in inner.conditions if any(ref.item not in inside for ref in condition.text.refs)]
    inner.conditions = [condition for condition in inner.conditions if condition not in on]
    outputs = [output.text for output in select.outputs[: len(operands)]]
    # A bare constant takes its type from its place.
    if not all(output.refs for output in outputs):
        return None
    on += map(equality, operands, outputs)

    is_correlated_deeper = any(ref.item not in inside for text in inner.texts() for ref in text.refs)
    # What can raise inside would meet rows that the correlation keeps from it.
    is_guarded = any(c.text.can_raise and len({ref.item for ref in c.text.refs}) > 1 for c in inner.all_conditions())
    reads_outer = {ref.item for condition in on for ref in condition.text.refs} & set(outer.all_items())
    if is_correlated_deeper or is_guarded or not reads_outer or any(item.source.refs for item in inside):
        return None
    return Attached(kind, inner, on)
