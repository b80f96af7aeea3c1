"""Sorts by the grouping columns before the last probe multiplies the rows. A probe keeps that order, so the engine has
nothing left to sort."""

from typing import TYPE_CHECKING

from joinwise.core.tree import Join, Method
from joinwise.sql.flow import Flow

if TYPE_CHECKING:
    from joinwise.sql.joining import Joiner


def sort_early(joiner: "Joiner", tree: Join, left: Flow) -> Flow:
    block = joiner.block
    classes = [block.class_of.get(key) for key in block.select.group_keys]
    keys = [left.values[eq_class] for eq_class in classes if eq_class in left.values]
    if (
        tree.relations != joiner.graph.everything
        or tree.method is not Method.LOOKUP
        or not 0 < len(keys) == len(classes)
    ):
        return left
    return joiner.subqueries.wrapped(left, ending=f"ORDER BY {', '.join(keys)}")
