"""Splits a winning plan into what hints on the original text can ask for, and what only its rewrite can do."""

import re
from collections.abc import Iterator, Mapping

from joinwise.core.hints import HintedJoin, Hints, Order
from joinwise.core.tree import Join, JoinTree, Method, PartialAggregate, Scan, nodes, unaggregated
from joinwise.sql.analysis import Analysis
from joinwise.sql.graph.block import Block
from joinwise.sql.rendering import Choice

_OPERATORS = {Method.ENGINE: "", Method.HASH: "hash", Method.SEMI_JOIN_REDUCTION: "hash", Method.LOOKUP: "loop"}


def hints_for(analysis: Analysis, choices: Mapping[Block, Choice]) -> Hints:
    """pg_hint_plan obeys one order a statement, so it is the largest block's."""
    if not choices:
        return Hints()
    beyond = [each for choice in choices.values() for each in _rewrites(choice)]
    if analysis.workshop.unfolding:
        beyond.append("joins a subquery or copies a CTE")
    if len(choices) > 1:
        beyond.append("orders the joins of several subqueries")
    block = max(choices, key=lambda block: len(block.items))
    order = _order(choices[block].tree, block) if _can_be_named(block, analysis) else None
    if order is None:
        beyond.append("orders subqueries, or tables that share a name")
    return Hints(order if isinstance(order, HintedJoin) else None, tuple(dict.fromkeys(beyond)))


def _order(tree: JoinTree, block: Block) -> Order:
    node = unaggregated(tree)
    if isinstance(node, Scan):
        return block.items[node.relation].alias
    return HintedJoin(_order(node.left, block), _order(node.right, block), _OPERATORS[node.method])


def _rewrites(choice: Choice) -> Iterator[str]:
    for node in nodes(choice.tree):
        if isinstance(node, PartialAggregate):
            yield "groups rows before it joins them"
        elif isinstance(node, Join) and node.method is Method.SEMI_JOIN_REDUCTION:
            yield "filters one side of a join by the other's keys"
    if choice != Choice(choice.tree):
        yield "changes how scans, sorts or sub-joins are written"


def _can_be_named(block: Block, analysis: Analysis) -> bool:
    """Of two relations called t, the second is known here as t_2, which the original text does not say."""
    written = {token.text.strip('"').lower() for token in analysis.source.tokens}
    known = {item.alias for each in analysis.blocks for item in each.items}
    renamed = {alias: re.sub(r"_\d+$", "", alias) for alias in known if alias.lower() not in written}
    shared = {name for alias, stem in renamed.items() if stem != alias for name in (alias, stem)}
    return all(item.table and not item.table.is_view and item.alias not in shared for item in block.items)
