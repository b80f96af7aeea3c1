"""Copies a filter on a subquery's column into the subquery, so that the search for its own joins knows of it."""

from dataclasses import replace

from joinwise.sql.graph.placement import filters_on
from joinwise.sql.ir.nodes import Node, Query
from joinwise.sql.ir.pushdown import branches, origins
from joinwise.sql.ir.queries import Joins, TableRef
from joinwise.sql.rules.rule import RuleContext, rule


@rule(Joins)
def push_down_filters(joins: Joins, context: RuleContext) -> Joins:
    return replace(joins, tables=tuple(_filtered(table, joins) for table in joins.tables))


def _filtered(table: TableRef, joins: Joins) -> TableRef:
    if not isinstance(table.source, Query) or not branches(table.source):
        return table
    copies = [
        (holder.alias, condition.replacing({condition.refs[0]: origin}))
        for condition in filters_on(table.alias, joins.conditions)
        if len(condition.refs) == 1
        for holder, origin in origins(table, condition.refs[0])
    ]

    def completed(node: Node) -> Node:
        if not isinstance(node, Joins):
            return node
        return node.where(*(copy for alias, copy in copies if any(alias == each.alias for each in node.tables)))

    return table.transform(completed) if copies else table
