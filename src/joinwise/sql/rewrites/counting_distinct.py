"""Turns COUNT(DISTINCT x), which PostgreSQL does by sorting, into a plain count over rows that are distinct already."""

from joinwise.core.bits import bits_of
from joinwise.sql.block import Block
from joinwise.sql.model import Aggregate, Text


def plain_counts(block: Block) -> dict[Aggregate, Text]:
    """The aggregates that need no DISTINCT once the whole join is reduced: each group then has each x once."""
    select, graph = block.select, block.graph
    if select.has_grouping_sets or not graph.can_reduce(graph.everything):
        return {}
    keys = bits_of(block.variable_of[ref] for ref in select.group_keys if ref in block.variable_of)
    return {
        aggregate: Text.of("count(", ref, ")")
        for aggregate in select.aggregates
        if (ref := aggregate.counted_column) in block.variable_of
        and ref
        and graph.kept(graph.everything) == keys | 1 << block.variable_of[ref]
    }
