"""Computes each aggregate of a row's children in a subquery of its own, in place of LEFT JOINs and a GROUP BY.

Two fan-outs then no longer multiply each other, and a LIMIT keeps the children of other rows from being read.
"""

from dataclasses import replace

from joinwise.core.graph import JoinKind
from joinwise.sql.ir import expressions as e
from joinwise.sql.ir.keys import has_one_partner
from joinwise.sql.ir.nodes import Expr
from joinwise.sql.ir.properties import Closure, all_proved, is_repeatable, rejects_null_extended
from joinwise.sql.ir.queries import Joins, NonInnerJoin, Output, Select
from joinwise.sql.rules.rule import RuleContext, rule

_SKIP_NULLS = frozenset({"count", "sum", "avg", "min", "max", "bool_and", "bool_or"})


@rule(Select)
def correlate_aggregates(select: Select, context: RuleContext) -> Select | None:
    if not select.grouping or select.grouping.written or not select.aggregates or select.makes_rows:
        return None
    source, keys = select.source, select.grouping.keys
    closure = Closure(source, keys)
    children = [each for each in source.others if each.kind is JoinKind.LEFT and closure.rows(each.right) is None]
    parents, inside = source.without(*children), Joins(others=tuple(children))
    if not children or inside.can_raise or not is_repeatable(Select(inside, ())):
        return None
    subqueries = {each: _subquery(each, children, context) for each in select.aggregates}
    values = {aggregate: e.Scalar(query) for aggregate, query in subqueries.items() if query}
    if len(values) < len(subqueries):
        return None
    upper = select.upper.replacing(values)
    result = replace(upper, source=parents.where(upper.having or e.TRUE), grouping=None, having=None)
    # A HAVING that can raise met only the rows that the joins kept.
    if result.reads & inside.aliases or any(key.reads & inside.aliases for key in keys) or _raises(select.having):
        return None
    return result if context.relies_on(Closure(parents, keys).rows(parents)) else None


def _subquery(aggregate: e.Aggregate, children: list[NonInnerJoin], context: RuleContext) -> Select | None:
    """It has to skip the rows that the joins make up, so that they can be inner joins."""
    argument = aggregate.argument if aggregate.kind in _SKIP_NULLS else None
    required: list[Expr] = [each for each in (argument and e.is_not_null(argument), aggregate.filter) if each]
    reads, joins, unread = aggregate.reads, Joins(), []
    for join in reversed(children):
        if not reads & join.right.aliases:
            unread.append(join)
        elif rejects_null_extended(required, join.right.aliases):
            reads, joins = reads | join.reads, join.right.where(*join.on) + joins
            required += join.on
        else:
            return None
    is_unaffected = aggregate.ignores_duplicates or context.relies_on(all_proved(map(has_one_partner, unread)))
    if not is_unaffected or not joins.aliases or not aggregate.reads & joins.aliases or aggregate.can_raise:
        return None
    return context.copy(Select(joins, (Output(aggregate),)))


def _raises(condition: Expr | None) -> bool:
    return bool(condition and condition.can_raise)
