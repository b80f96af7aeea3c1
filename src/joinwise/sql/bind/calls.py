"""Binds calls of aggregates and of window functions."""

from itertools import takewhile

from sqlglot import exp

from joinwise.sql.bind.forms import ExpressionBinder
from joinwise.sql.bind.source import SourceText
from joinwise.sql.ir.expressions import Aggregate, SortKey, Window
from joinwise.sql.ir.nodes import Expr
from joinwise.sql.ir.queries import slots_in
from joinwise.sql.text.parser import span_of

_SORT_OPTIONS = ("ASC", "DESC", "NULLS", "FIRST", "LAST")
_NEVER_RAISING_WINDOWS = frozenset({"row_number", "rank", "dense_rank", "count", "min", "max"})
_MODIFIERS = (exp.Order, exp.IgnoreNulls, exp.RespectNulls, exp.Limit)


def bind_aggregate(node: exp.Expr, name: str, expressions: ExpressionBinder) -> Aggregate:
    call, span = node.this if isinstance(node, exp.Filter) else node, span_of(node)
    first = expressions.binder.source.within(span)[0]
    is_call = isinstance(call, exp.Anonymous) and not isinstance(node.parent, exp.Dot) and first.kind == "word"
    arguments = call.expressions if is_call else []
    is_distinct = len(arguments) == 1 and isinstance(arguments[0], exp.Distinct)
    arguments = arguments[0].expressions if is_distinct else arguments
    is_star = len(arguments) == 1 and isinstance(arguments[0], exp.Star)
    if len(arguments) == 1 and not isinstance(arguments[0], _MODIFIERS) and (name == "count" or not is_star):
        argument = None if is_star else expressions.bind(arguments[0])
        condition = expressions.bind(node.expression.this) if isinstance(node, exp.Filter) else None
        aggregate = Aggregate(name, argument, is_distinct, condition)
    else:
        aggregate = Aggregate(name, is_distinct=is_distinct, written=expressions.text(span, _operands(node)))
    expressions.binder.context.fixed_slots |= slots_in(aggregate)  # they decide its type
    return aggregate


def bind_window(node: exp.Window, name: str, expressions: ExpressionBinder) -> Window:
    source, (start, end) = expressions.binder.source, span_of(node)
    over = [token for token in source.within((start, end)) if token.text.lower() == "over"][-1]
    call = expressions.text((start, over.start), _operands(node.this), raises=name not in _NEVER_RAISING_WINDOWS)
    if node.args.get("alias"):
        clauses = [each for each in node.iter_expressions() if each.arg_key not in ("this", "alias")]
        return Window(name, call, written=expressions.text((over.end, end), clauses))
    partition, order, frame = node.args.get("partition_by") or [], node.args.get("order"), node.args.get("spec")
    keys = [sort_key(each, expressions.bind(each.this), source) for each in (order.expressions if order else ())]
    last = span_of(order or partition[-1])[1] if order or partition else source.within((over.end, end))[0].end
    rest = expressions.text((last, end - 1), list(frame.iter_expressions()) if frame else [])
    return Window(name, call, tuple(map(expressions.bind, partition)), tuple(keys), rest if rest.parts else None)


def sort_key(node: exp.Expr, value: Expr, source: SourceText) -> SortKey:
    end = span_of(node.this)[1]
    following = (token.text.upper() for token in source.within((end, span_of(node.parent or node)[1])))
    return SortKey(value, tuple(takewhile(_SORT_OPTIONS.__contains__, following)))


def _operands(call: exp.Expr) -> list[exp.Expr]:
    if isinstance(call, exp.Filter | exp.WithinGroup):
        return [*_operands(call.this), call.expression]
    return (
        _operands(call.this) if isinstance(call, exp.IgnoreNulls | exp.RespectNulls) else list(call.iter_expressions())
    )
