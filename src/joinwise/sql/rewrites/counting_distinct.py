"""Turns COUNT(DISTINCT x), which PostgreSQL does by sorting, into a plain count over rows that are distinct already."""

from joinwise.sql.block import Block
from joinwise.sql.flow import Flow
from joinwise.sql.model import Aggregate, Text


def plain_counts(block: Block, flow: Flow) -> dict[Aggregate, Text]:
    """The aggregates that need no DISTINCT once the whole join is reduced: each group then has each x once."""
    select, graph = block.select, block.graph
    if select.has_grouping_sets or not graph.can_aggregate(graph.everything):
        return {}
    keys = block.classes(select.group_keys)
    return {
        aggregate: Text.of("count(", ref, ")")
        for aggregate in select.aggregates
        if (ref := aggregate.counted_column) in block.class_of
        and ref
        and block.class_of[ref] in flow.values  # it has not been counted already
        and graph.kept(graph.everything) == keys | 1 << block.class_of[ref]
    }
