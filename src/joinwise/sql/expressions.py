"""Binds one expression: cuts its text, and leaves holes for its columns, aggregates and subqueries."""

from dataclasses import replace
from typing import TYPE_CHECKING

from sqlglot import exp

from joinwise.core.catalog import Family, Function
from joinwise.core.errors import Unsupported
from joinwise.sql.model import Aggregate, Select, Text
from joinwise.sql.parser import Span, call_name, span_of
from joinwise.sql.scope import Scope
from joinwise.sql.source import Hole

if TYPE_CHECKING:
    from joinwise.sql.binder import Binder

COMPARISONS: dict[type[exp.Expr], str] = {
    exp.EQ: "=",
    exp.NEQ: "<>",
    exp.LT: "<",
    exp.LTE: "<=",
    exp.GT: ">",
    exp.GTE: ">=",
}
_NEVER_RAISE = (
    *COMPARISONS,
    *(exp.And, exp.Or, exp.Not, exp.Paren, exp.Is, exp.In, exp.Between, exp.NullSafeEQ, exp.NullSafeNEQ),
    *(exp.Case, exp.If, exp.Exists, exp.Any, exp.Tuple, exp.Array, exp.DPipe, exp.Where, exp.Star),
)
_CALLS_THAT_NEVER_RAISE = frozenset({"coalesce", "nullif", "lower", "upper", "least", "greatest"})
_KEYWORD_VALUES = frozenset({"user", "current_role", "current_schema", "current_catalog", "session_user"})
_NUMBERS = {Family.INTEGER, Family.DECIMAL, Family.DOUBLE}


def is_constant(node: exp.Expr) -> bool:
    return not node.find(exp.Column, exp.Select, exp.Star)


def comparable(left: Text, right: Text) -> bool:
    """Whether two columns compare with no cast that could raise."""
    if not (left.ref and right.ref):
        return True
    a, b = left.ref.column, right.ref.column
    return a.type == b.type or a.family is b.family is not Family.OTHER or {a.family, b.family} <= _NUMBERS


class Expressions:
    def __init__(self, binder: "Binder", scope: Scope) -> None:
        self.binder = binder
        self.scope = scope
        self.counts_rows = False
        self.makes_rows = False

    def text(self, node: exp.Expr, span: Span | None = None) -> Text:
        holes: list[Hole] = []
        can_raise = self.collect(node, holes)
        return self.binder.source.cut(span or span_of(node), holes, can_raise)

    def column(self, node: exp.Column) -> Text:
        path = [self.binder.key(part) for part in node.parts]
        if len(path) == 1 and path[0] in _KEYWORD_VALUES and not node.this.quoted:
            return Text.of(path[0])
        if found := self.scope.find(path):
            return found
        raise Unsupported(f"{'.'.join(path)} is not a plain column")

    def collect(self, node: exp.Expr, holes: list[Hole]) -> bool:
        """Gather the node's holes, and tell whether the rest of it can raise on some row."""
        can_raise, pending = False, [node]
        while pending:
            each = pending.pop()
            if isinstance(each, exp.Column):
                if each.is_star:
                    raise Unsupported("it reads a whole row")
                holes.append((span_of(each), self.column(each)))
            elif isinstance(each, exp.Select | exp.SetOperation | exp.Subquery):
                can_raise |= self._subquery(each, holes)
            elif aggregate := self._aggregate(each):
                holes.append((span_of(each), Text((aggregate,), aggregate.text.can_raise)))
            elif isinstance(each, exp.Lambda | exp.Columns | exp.PositionalColumn | exp.Placeholder | exp.Parameter):
                raise Unsupported(f"it has a {each.key} expression")
            elif children := list(each.iter_expressions()):
                can_raise = can_raise or self._raises(each)
                pending += children
        return can_raise

    def _subquery(self, node: exp.Expr, holes: list[Hole]) -> bool:
        is_tested = isinstance(node.parent, exp.Exists | exp.In | exp.Any | exp.All)
        found = self.binder.query_holes(node, self.scope, only_tested=is_tested)
        holes += found
        selects = [part for _, text in found for part in text.parts if isinstance(part, Select)]
        return not is_tested or any(select.can_raise for select in selects)

    def _raises(self, node: exp.Expr) -> bool:
        if type(node) in COMPARISONS and all(isinstance(side, exp.Column) for side in (node.this, node.expression)):
            return not comparable(self.column(node.this), self.column(node.expression))
        if isinstance(node, exp.Cast) and node.to.is_type("text"):
            return False
        if isinstance(node, exp.Like | exp.ILike):
            return not is_constant(node.expression)
        return not (isinstance(node, _NEVER_RAISE) or call_name(node) in _CALLS_THAT_NEVER_RAISE or is_constant(node))

    def _aggregate(self, node: exp.Expr) -> Aggregate | None:
        name = call_name(node)
        if name is None:
            return None
        if isinstance(node, exp.Window):
            self.counts_rows = True
            return None
        function = self.binder.functions.get(name, Function())
        self.makes_rows |= function.returns_set
        if not function.aggregate:
            return None
        # Within an aggregate, a name is a column before it is an alias.
        inside = Expressions(self.binder, replace(self.scope, doubtful=frozenset()))
        holes: list[Hole] = []
        can_raise = any([inside.collect(child, holes) for child in _operands(node)])  # noqa: C419
        text = self.binder.source.cut(span_of(node), holes, can_raise)
        self.binder.findings.fixed_slots |= self.binder.source.slots_within(span_of(node))  # they decide its type
        own = {ref.item for column in self.scope.names.columns for ref in column.text.refs}
        if text.refs and not any(ref.item in own for ref in text.refs):
            raise Unsupported("an aggregate belongs to an outer query")
        return inside._dissect(node, name, text)

    def _dissect(self, node: exp.Expr, name: str, text: Text) -> Aggregate:
        call = node.this if isinstance(node, exp.Filter) else node
        ordered = bool(node.find(exp.Order))
        if not isinstance(call, exp.Anonymous) or isinstance(node.parent, exp.Dot) or len(call.expressions) > 1:
            return Aggregate("", text, ordered=ordered)
        argument = call.expressions[0] if call.expressions else exp.Star()
        if isinstance(argument, exp.Distinct):
            return Aggregate(name, text, distinct=True, ordered=ordered)
        if ordered:
            return Aggregate("", text, ordered=True)
        condition = self.text(node.expression.this) if isinstance(node, exp.Filter) else None
        return Aggregate(name, text, None if isinstance(argument, exp.Star) else self.text(argument), filter=condition)


def _operands(call: exp.Expr) -> list[exp.Expr]:
    if isinstance(call, exp.Filter | exp.WithinGroup):
        return [*_operands(call.this), call.expression]
    return list(call.iter_expressions())
