"""Turns IN over a grouped, limited or combined subquery into a semi-join to it, so that it can be joined in any way."""

from dataclasses import replace

from joinwise.core.graph import JoinKind
from joinwise.sql.ir import expressions as e
from joinwise.sql.ir.nodes import Query, Ref
from joinwise.sql.ir.pushdown import keeps_rows_apart
from joinwise.sql.ir.queries import Joins, Select, leading_select, named
from joinwise.sql.rules.nesting import outputs_for
from joinwise.sql.rules.rule import RuleContext, rule


@rule(Joins)
def unnest_grouped_in(joins: Joins, context: RuleContext) -> Joins:
    for test in (each for each in joins.conditions if isinstance(each, e.InSubquery)):
        first = leading_select(test.query)
        reads_own = all(each.refs and each.reads <= joins.aliases and not each.can_raise for each in test.operands)
        if not first or test.query.refs or not reads_own or any(map(e.has_collate, first.values)):
            continue
        names = [output.name or "" for output in outputs_for(first.values)]
        # A bare constant takes its type from its place.
        if len(names) == len(test.operands) and all(not isinstance(each, e.Literal) for each in first.values):
            tested = context.derived("tested", named(_without_nulls(test.query), names))
            on = list(map(e.equality, test.operands, tested.outputs))
            joins = joins.without(test).join(JoinKind.SEMI, Joins((tested,)), on)
    return joins


def _without_nulls(query: Query) -> Query:
    """They match nothing, and other rules can do more with a key that is never NULL."""
    if not isinstance(query, Select):
        return query
    keys = (each for each in query.values if isinstance(each, Ref) and each.strict_in and keeps_rows_apart(query, each))
    return replace(query, source=query.source.where(*map(e.is_not_null, keys)))
