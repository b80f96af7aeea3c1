"""Passes the left side's keys sideways, so that a large table is filtered before it is grouped or joined."""

from dataclasses import replace
from typing import TYPE_CHECKING

from joinwise.core.bits import first
from joinwise.core.tree import Join, PartialAggregate
from joinwise.sql.flow import Flow, parenthesized
from joinwise.sql.model import Item, Ref, Select, Text, Uses

if TYPE_CHECKING:
    from joinwise.sql.joining import Joiner


def pass_keys(joiner: "Joiner", tree: Join, left: Flow) -> Flow:
    graph, relation = joiner.graph, first(tree.right.relations)
    keys = [
        (other, ref)
        for other, own in graph.keys(left.relations, tree.right.relations)
        if (ref := joiner.block.expressions[own][relation].ref) and _are_alike(joiner, ref, other)
    ]
    if not keys:
        return joiner.join(tree, left, joiner.scan(relation))
    # One column of a key is passed: the engine would try every combination of several.
    other, ref = max(keys, key=lambda key: (key[1].leads_an_index, key[1].column.distinct))
    inside = [] if joiner.block.select.outer_refs or joiner.is_probing else _origins(joiner, ref)
    needs_no_join = graph.gives_only_keys(left.relations, tree.right.relations)
    # A CTE that is read twice is computed once.
    if (len(inside) > 1 or not needs_no_join) and (left.is_join or left.where or left.bare):
        left = joiner.subqueries.wrapped(left)

    for origin in inside:
        joiner.renderer.passed[origin.item] = _among(joiner, origin, left, other)
    right = joiner.scan(relation).filtered([] if inside else [_among(joiner, ref, left, other)])
    if not needs_no_join:
        return joiner.join(tree, left, right)
    right = replace(right, relations=tree.relations)
    return joiner.subqueries.reduced(right) if isinstance(tree.right, PartialAggregate) else right


def _are_alike(joiner: "Joiner", ref: Ref, eq_class: int) -> bool:
    other = next(iter(joiner.block.expressions[eq_class].values())).ref
    return bool(other and ref.column.equates_with(other.column))


def _among(joiner: "Joiner", ref: Ref, left: Flow, eq_class: int) -> str:
    column = joiner.renderer.column(joiner.renderer.quote(ref.item.alias), ref)
    keys = left.query([left.values[eq_class]])
    keys = parenthesized(keys) if left.is_join or left.where else f"({keys.replace(chr(10), ' ')})"
    # Without an index to drive, an array would be searched from end to end for each row.
    is_array = joiner.dialect.has_probes and ref.leads_an_index
    return f"{column} = ANY (ARRAY{keys})" if is_array else f"{column} IN {keys}"


def _origins(joiner: "Joiner", ref: Ref) -> list[Ref]:
    """The columns inside a subquery, one in each branch, on which a filter is the same as one on its output."""
    query = _own_query(ref.item)
    if not query.only_combines:
        return []
    position, found = list(ref.item.columns).index(ref.name), []
    for select in (part for part in query.parts if not isinstance(part, str)):
        origin = select.outputs[position].text.ref if isinstance(select, Select) else None
        if not (isinstance(select, Select) and origin and _keeps_rows_apart(select, origin)):
            return []
        if origin.item not in joiner.renderer.workshop.block(select).source.items:
            return []  # an outer join would bring its rows back as NULLs
        found.append(origin)
    return found if all(each.column.interchangeable_with(ref.column) for each in found) else []


def _own_query(item: Item) -> Text:
    """A relation's text, or that of its CTE if nothing else reads it."""
    use = item.source.parts[0]
    return use.cte.query if isinstance(use, Uses) and use.cte.is_inlined else item.source


def _keeps_rows_apart(select: Select, key: Ref) -> bool:
    """Whether the output rows for one value of a column depend only on the input rows with that value."""
    return (
        not select.is_limited
        and not select.has_grouping_sets
        and (not select.is_grouped or key in select.group_keys)
        and (not select.counts_rows or key in select.partition_keys)
        and (not select.is_distinct_on or key in select.distinct_keys)
    )
