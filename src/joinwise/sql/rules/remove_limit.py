"""Drops the LIMIT of a subquery in FROM that gives one row at most. API generators put one on every lookup by key."""

from dataclasses import replace

from joinwise.sql.ir.properties import unique_outputs
from joinwise.sql.ir.queries import Limit, Select, TableRef
from joinwise.sql.rules.rule import RuleContext, rule


@rule(TableRef)
def remove_limit(table: TableRef, context: RuleContext) -> TableRef | None:
    limit = table.source
    if not isinstance(limit, Limit) or not isinstance(select := limit.input, Select) or not limit.first_rows:
        return None
    # An output that can raise is computed on each row that the limit keeps, and so need not wait for more joins.
    if not context.may_open(table) or not context.relies_on(unique_outputs(select, ())):
        return None
    context.fix(*limit.bounds)
    return replace(table, source=replace(select, order=()))
