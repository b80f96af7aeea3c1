"""Passes the left side's keys sideways, so that a large table is filtered before it is grouped or joined."""

from dataclasses import replace
from typing import TYPE_CHECKING

from joinwise.core.bits import first
from joinwise.core.tree import Join, Reduce
from joinwise.sql.flow import Flow, parenthesized

if TYPE_CHECKING:
    from joinwise.sql.joining import Joiner


def pass_keys(joiner: "Joiner", tree: Join, left: Flow) -> Flow:
    graph, relation = joiner.graph, first(tree.right.relations)
    right = joiner.scan(relation)
    if graph.gives_only_keys(left.relations, right.relations):
        ((key, _),) = graph.keys(left.relations, right.relations)
        filtered = replace(right.filtered([_among(joiner, right, key, left, key)]), relations=tree.relations)
        return joiner.subqueries.reduced(filtered) if isinstance(tree.right, Reduce) else filtered

    # It is read twice, and a CTE that is read twice is computed once.
    if left.is_join or left.where or not isinstance(tree.left, Reduce):
        left = joiner.subqueries.wrapped(left)
    tests = [
        _among(joiner, right, own, left, other)
        for other, own in graph.keys(left.relations, right.relations)
        if _are_alike(joiner, own, other)
    ]
    return joiner.join(tree, left, right.filtered(tests))


def _are_alike(joiner: "Joiner", *variables: int) -> bool:
    a, b = (next(iter(joiner.block.expressions[variable].values())).ref for variable in variables)
    return bool(a and b and a.column.interchangeable_with(b.column))


def _among(joiner: "Joiner", right: Flow, own: int, left: Flow, other: int) -> str:
    keys = left.query([left.values[other]])
    keys = parenthesized(keys) if left.is_join or left.where else f"({keys.replace(chr(10), ' ')})"
    # Without an index to drive, an array would be searched from end to end for each row.
    if joiner.dialect.has_probes and joiner.block.leads_an_index(first(right.relations), own):
        return f"{right.values[own]} = ANY (ARRAY{keys})"
    return f"{right.values[own]} IN {keys}"
