"""Binds a call of an aggregate, and takes apart those that a rewrite can compute in stages."""

from typing import TYPE_CHECKING

from sqlglot import exp

from joinwise.core.errors import Unsupported
from joinwise.sql.model import Aggregate, Text
from joinwise.sql.parser import span_of
from joinwise.sql.source import Hole

if TYPE_CHECKING:
    from joinwise.sql.expressions import Expressions

# These are part of the grammar, so no catalogue lists them.
SYNTACTIC_AGGREGATES = frozenset({"json_arrayagg", "json_objectagg", "percentile_cont", "percentile_disc"})


def bind_aggregate(node: exp.Expr, name: str, expressions: "Expressions") -> Aggregate:
    holes: list[Hole] = []
    can_raise = [expressions.collect(child, holes) for child in _operands(node)]
    text = expressions.binder.source.cut(span_of(node), holes, any(can_raise))
    expressions.binder.fix_slots(node)  # they decide its type
    if not _belongs_here(node, text, expressions):
        raise Unsupported("an aggregate belongs to an outer query")

    call = node.this if isinstance(node, exp.Filter) else node
    is_plain = isinstance(call, exp.Anonymous) and not isinstance(node.parent, exp.Dot) and len(call.expressions) <= 1
    argument = call.expressions[0] if is_plain and call.expressions else exp.Star()
    if not is_plain or isinstance(argument, exp.Order | exp.IgnoreNulls | exp.RespectNulls | exp.Limit):
        return Aggregate("", text)
    if isinstance(argument, exp.Distinct):
        return Aggregate(name, text, distinct=True)
    value = None if isinstance(argument, exp.Star) else expressions.text(argument)
    condition = expressions.text(node.expression.this) if isinstance(node, exp.Filter) else None
    return Aggregate(name, text, value, filter=condition)


def _belongs_here(node: exp.Expr, text: Text, expressions: "Expressions") -> bool:
    """An aggregate is computed by the innermost query whose columns it reads."""
    names = expressions.scope.names
    if text.refs:
        own = {ref.item for column in names.columns for ref in column.text.refs}
        own |= {ref.item for each in names.relations for column in each.columns[:1] for ref in column.text.refs}
        return any(ref.item in own for ref in text.refs)
    # It can still name a column of an opened subquery that turned out to be a constant.
    paths = [[expressions.binder.key(part) for part in column.parts] for column in node.find_all(exp.Column)]
    return not paths or not expressions.scope.parent or any(map(names.find, paths))


def _operands(call: exp.Expr) -> list[exp.Expr]:
    if isinstance(call, exp.Filter | exp.WithinGroup):
        return [*_operands(call.this), call.expression]
    return list(call.iter_expressions())
