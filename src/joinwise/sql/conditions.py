"""Splits a WHERE or an ON into conjuncts, and recognises the forms that planning can use."""

from dataclasses import replace

from sqlglot import exp

from joinwise.core.catalog import Family
from joinwise.core.graph import JoinKind
from joinwise.sql.expressions import COMPARISONS, Expressions, comparable, is_constant
from joinwise.sql.model import Condition, Existence, Item, Select, Test, Text
from joinwise.sql.parser import span_of


def conditions_of(node: exp.Expr, expressions: Expressions) -> list[Condition]:
    return [_condition(conjunct, expressions) for conjunct in _flatten(node, exp.And)]


def equality(left: Text, right: Text) -> Condition:
    sides = [side if side.ref else Text.of("(", side, ")") for side in (left, right)]
    text = Text.join(" = ", sides)
    can_raise = text.can_raise or not comparable(left, right)
    return Condition(replace(text, can_raise=can_raise), _strict(left, right), Test("=", *sides))


def any_of(arms: list[list[Condition]]) -> Condition:
    texts = [Text.join(" AND ", (condition.text for condition in arm)) for arm in arms]
    texts = [Text.of("(", text, ")") if len(arm) > 1 else text for arm, text in zip(arms, texts, strict=True)]
    strict = [frozenset[Item]().union(*(condition.strict for condition in arm)) for arm in arms]
    text = Text.of("(", Text.join(" OR ", texts), ")")
    return Condition(text, frozenset.intersection(*strict), arms=tuple(map(tuple, arms)))


def _flatten(node: exp.Expr, connector: type[exp.Connector]) -> list[exp.Expr]:
    found, pending = [], [node]
    while pending:
        each = _bare(pending.pop())
        if isinstance(each, connector):
            pending += [each.expression, each.this]
        else:
            found.append(each)
    return found


def _bare(node: exp.Expr) -> exp.Expr:
    while isinstance(node, exp.Paren):
        node = node.this
    return node


def _condition(node: exp.Expr, expressions: Expressions) -> Condition:
    if isinstance(node, exp.Or):
        return any_of([conditions_of(arm, expressions) for arm in _flatten(node, exp.Or)])
    if type(node) in COMPARISONS and all(_is_operand(side) for side in (node.this, node.expression)):
        return _comparison(node, expressions)
    text = expressions.text(node)
    subject = expressions.column(node.this) if isinstance(node.args.get("this"), exp.Column) else None
    is_strict = (
        isinstance(node, exp.Between | exp.Like | exp.ILike | exp.In) and not node.find(exp.Any, exp.All, exp.Unnest)
    ) or (isinstance(node, exp.Is) and isinstance(node.expression, exp.Null) and bool(node.args.get("negate")))
    is_list = isinstance(node, exp.In) and node.expressions and all(map(is_constant, node.expressions))
    return Condition(
        text,
        _strict(subject) if subject and is_strict else frozenset(),
        existence=_existence(node, text, expressions),
        pins=subject.ref if subject and is_list else None,
    )


def _is_operand(node: exp.Expr) -> bool:
    """Whether the engine, like sqlglot, reads this as one side of a comparison between two values."""
    if isinstance(node, exp.Predicate | exp.Not | exp.Tuple | exp.Any | exp.All):
        return False
    return ("span" in node.meta or isinstance(node, exp.Column)) and node.meta_get("call") not in ("all", "some", "row")


def _comparison(node: exp.Expr, expressions: Expressions) -> Condition:
    operator = COMPARISONS[type(node)]
    left, right = (_operand(side, expressions) for side in (node.this, node.expression))
    between = expressions.binder.source.cut((span_of(node.this)[1], span_of(node.expression)[0]))
    text = Text.of(left, " ", between, " ", right)
    text = replace(text, can_raise=text.can_raise or not comparable(left, right))
    pinned = [a.ref for a, b in ((left, right), (right, left)) if operator == "=" and not b.refs]
    return Condition(text, _strict(left, right), Test(operator, left, right), pins=next(iter(pinned), None))


def _operand(node: exp.Expr, expressions: Expressions) -> Text:
    """A column plus or minus a constant is a common join key, and is made wide enough not to overflow."""
    text, inner = expressions.text(node), _bare(node)
    if isinstance(inner, exp.Column) and (column := expressions.column(inner)).ref:
        return column
    if isinstance(inner, exp.Add | exp.Sub) and isinstance(inner.this, exp.Column) and is_constant(inner.expression):
        ref = expressions.column(inner.this).ref
        if ref and ref.column.family is Family.INTEGER and ref.column.type.lower() not in ("bigint", "hugeint"):
            widened = Text.of("CAST(", ref, " AS bigint)")
            return expressions.binder.source.cut(span_of(node), [(span_of(inner.this), widened)])
        if ref and ref.column.family in (Family.INTEGER, Family.TIME):
            return replace(text, can_raise=False)
    return text


def _strict(*operands: Text) -> frozenset[Item]:
    return frozenset(text.ref.item for text in operands if text.ref and text.ref.column.family is not Family.OTHER)


def _existence(node: exp.Expr, text: Text, expressions: Expressions) -> Existence | None:
    if len(text.selects) != 1:
        return None
    select: Select = text.selects[0]
    negated = isinstance(node, exp.Not)
    test = _bare(node.this) if negated else node
    if isinstance(test, exp.Exists) and isinstance(test.this, exp.Select):
        return Existence(JoinKind.ANTI if negated else JoinKind.SEMI, select)
    # NOT IN stays a filter: one NULL on either side makes it something other than an anti-join.
    query = test.args.get("query") if isinstance(test, exp.In) and not negated else None
    if isinstance(test, exp.EQ) and isinstance(test.expression, exp.Any) and not negated:
        query = test.expression.this if isinstance(test.expression.this, exp.Query) else None
    if query is None or not isinstance(query.unnest(), exp.Select) or query.args.get("limit"):
        return None
    operands = test.this.expressions if isinstance(test.this, exp.Tuple) else [test.this]
    if len(operands) != len(select.outputs) or not all(map(_is_operand, operands)):
        return None
    return Existence(JoinKind.SEMI, select, tuple(expressions.text(operand) for operand in operands))
