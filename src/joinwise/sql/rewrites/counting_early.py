"""Computes COUNT(DISTINCT x) below the joins that read nothing but grouping columns.

A final group meets all of such a sub-join's rows for one key or none of them, so the count for that key is the group's.
"""

from typing import TYPE_CHECKING

from joinwise.core.bits import within
from joinwise.sql.block import Block
from joinwise.sql.flow import Flow, Measure
from joinwise.sql.model import Aggregate, Ref, Text

if TYPE_CHECKING:
    from joinwise.sql.joining import Joiner


def count_early(joiner: "Joiner", flow: Flow) -> Flow:
    block, graph = joiner.block, joiner.graph
    if block.select.has_grouping_sets or flow.relations == graph.everything or not graph.can_aggregate(flow.relations):
        return flow
    counts = _counts_at_hand(block, flow)
    others = Text.of(*(part for text in block.select.upper_texts for part in text.parts if part not in counts))
    needed = graph.joining(flow.relations) | graph.kept(flow.relations) & block.classes(others.refs)
    keys = block.classes(block.select.group_keys)
    if not counts or block.classes(counts.values()) & keys or not within(needed, keys):
        return flow
    measures = [Measure("distinct", Text.of(ref)) for ref in dict.fromkeys(counts.values())]
    return joiner.subqueries.reduced(flow, needed, measures)


def _counts_at_hand(block: Block, flow: Flow) -> dict[Aggregate, Ref]:
    return {
        aggregate: ref
        for aggregate in block.select.aggregates
        if (ref := aggregate.counted_column)
        and block.class_of.get(ref) in flow.values
        and ref not in block.aggregation.pushed_columns
    }
