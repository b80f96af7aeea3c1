"""Splits a WHERE or an ON into conjuncts, and recognises the forms that planning can use."""

from dataclasses import replace
from typing import TYPE_CHECKING

from sqlglot import exp

from joinwise.core.catalog import Family
from joinwise.core.graph import JoinKind
from joinwise.sql.expressions import Expressions
from joinwise.sql.hazards import COMPARISONS, casts_text, comparable, is_constant
from joinwise.sql.model import Condition, Existence, Group, Item, Test, Text
from joinwise.sql.parser import call_name, span_of, unwrapped
from joinwise.sql.scope import Scope

if TYPE_CHECKING:
    from joinwise.sql.binder import Binder

_MAX_BIGINT = 2**63 - 1
_MAX_OFFSET_DIGITS = 9


def bind_conditions(binder: "Binder", node: exp.Expr, scope: Scope, host: Group | None = None) -> list[Condition]:
    binder.free_slots(node)
    return [each for each in _conjuncts(node, Expressions(binder, scope, host=host)) if each.text.parts != ("true",)]


def equality(left: Text, right: Text) -> Condition:
    text = Text.of(left.atom, " = ", right.atom)
    can_raise = text.can_raise or not comparable(left, right)
    return Condition(replace(text, can_raise=can_raise), _strict(left, right), Test("=", left.atom, right.atom))


def any_of(arms: list[list[Condition]]) -> Condition:
    texts = [Text.join(" AND ", (condition.text for condition in arm)) for arm in arms]
    texts = [Text.of("(", text, ")") if len(arm) > 1 else text for arm, text in zip(arms, texts, strict=True)]
    strict = [frozenset[Item]().union(*(condition.strict for condition in arm)) for arm in arms]
    text = Text.of("(", Text.join(" OR ", texts), ")")
    return Condition(text, frozenset.intersection(*strict), arms=tuple(map(tuple, arms)))


def _conjuncts(node: exp.Expr, expressions: Expressions) -> list[Condition]:
    return [_condition(conjunct, expressions) for conjunct in _flatten(node, exp.And)]


def _flatten(node: exp.Expr, connector: type[exp.Connector]) -> list[exp.Expr]:
    found, pending = [], [node]
    while pending:
        each = unwrapped(pending.pop())
        if isinstance(each, connector):
            pending += [each.expression, each.this]
        else:
            found.append(each)
    return found


def _condition(node: exp.Expr, expressions: Expressions) -> Condition:
    if isinstance(node, exp.Or):
        return any_of([_conjuncts(arm, expressions) for arm in _flatten(node, exp.Or)])
    condition = _comparison(node, expressions) or _other(node, expressions)
    if any(isinstance(part, str) and "->" in part for part in condition.text.parts):  # DuckDB binds it more loosely
        return replace(condition, text=Text.of("(", condition.text, ")"))
    return condition


def _other(node: exp.Expr, expressions: Expressions) -> Condition:
    text = expressions.text(node)
    is_negated = isinstance(node, exp.Not)
    test = unwrapped(node.this) if is_negated else node
    subject = expressions.column(test.this) if isinstance(test.args.get("this"), exp.Column) else None
    if isinstance(test, exp.Is):
        is_strict = isinstance(test.expression, exp.Null) and is_negated != bool(test.args.get("negate"))
    else:
        is_strict = isinstance(node, exp.Between | exp.Like | exp.ILike | exp.In)
        is_strict = is_strict and not node.args.get("field") and not node.find(exp.Any, exp.All, exp.Unnest)
    is_list = isinstance(node, exp.In) and node.expressions and all(map(is_constant, node.expressions))
    return Condition(
        text,
        _strict(subject) if subject and is_strict else frozenset(),
        existence=_existence(test, is_negated, text, expressions),
        pins=subject.ref if subject and is_list else None,
    )


def _is_operand(node: exp.Expr) -> bool:
    """Whether the engine, like sqlglot, reads this as one side of a comparison between two values."""
    if isinstance(unwrapped(node), exp.Tuple) or isinstance(node, exp.Predicate | exp.Not | exp.Any | exp.All):
        return False
    return ("span" in node.meta or isinstance(node, exp.Column)) and call_name(node) not in ("all", "some", "row")


def _comparison(node: exp.Expr, expressions: Expressions) -> Condition | None:
    operator = COMPARISONS.get(type(node))
    if not operator or not _is_operand(node.this) or not _is_operand(node.expression):
        return None
    written = expressions.binder.source.cut((span_of(node.this)[1], span_of(node.expression)[0]))
    if written.parts not in ((operator,), ("!=",)):
        return None
    left, right = expressions.text(_bare_column(node.this)), expressions.text(_bare_column(node.expression))
    if left.refs and right.refs:
        left, right = _shifted(node.this, expressions) or left, _shifted(node.expression, expressions) or right
    text = Text.of(left, " ", written, " ", right)
    can_raise = text.can_raise or not comparable(left, right) or casts_text(node, expressions.column)
    pinned = (a.ref for a, b in ((left, right), (right, left)) if operator == "=" and not b.refs)
    test = Test(operator, left, right)
    return Condition(replace(text, can_raise=can_raise), _strict(left, right), test, pins=next(pinned, None))


def _bare_column(node: exp.Expr) -> exp.Expr:
    return unwrapped(node) if isinstance(unwrapped(node), exp.Column) else node


def _shifted(node: exp.Expr, expressions: Expressions) -> Text | None:
    """A column plus or minus a constant is a common join key, so it is put in a form that cannot overflow."""
    inner = unwrapped(node)
    if not (isinstance(inner, exp.Add | exp.Sub) and isinstance(inner.this, exp.Column)):
        return None
    column, offset = expressions.column(inner.this), inner.expression
    if not column.ref or column.can_raise or not is_constant(offset):
        return None
    text = replace(expressions.text(node), can_raise=False)
    family, type_name = column.ref.column.family, column.ref.column.type.lower()
    if family is Family.TIME:
        return text
    is_small = isinstance(offset, exp.Literal) and offset.is_int and len(offset.name) <= _MAX_OFFSET_DIGITS
    if family is not Family.INTEGER or not is_small or type_name == "hugeint":
        return None
    expressions.binder.fix_slots(node)
    if type_name != "bigint":
        widened = (span_of(inner.this), Text.of("CAST(", column, " AS bigint)"))
        return expressions.binder.source.cut(span_of(node), [widened])
    limit = _MAX_BIGINT - int(offset.name)
    in_range = f" <= {limit}" if isinstance(inner, exp.Add) else f" >= {-limit - 1}"
    return Text.of("CASE WHEN ", column, in_range, " THEN ", text, " END")


def _strict(*operands: Text) -> frozenset[Item]:
    return frozenset(text.ref.item for text in operands if text.ref and text.ref.column.family is not Family.OTHER)


def _existence(test: exp.Expr, is_negated: bool, text: Text, expressions: Expressions) -> Existence | None:
    if len(text.selects) != 1:
        return None
    query = test.args.get("query") if isinstance(test, exp.In) else test.this if isinstance(test, exp.Exists) else None
    if isinstance(test, exp.EQ) and isinstance(test.expression, exp.Any):
        query = test.expression.this
    while isinstance(query, exp.Subquery) and query.is_wrapper:
        query = query.this
    select = text.selects[0]
    # The one query that was bound could also be an operand, or lie inside a query that was left as written.
    if not isinstance(query, exp.Select) or select.start != span_of(query)[0]:
        return None
    kind = JoinKind.ANTI if is_negated else JoinKind.SEMI
    if isinstance(test, exp.Exists):
        return Existence(kind, select)
    operands = test.this.expressions if isinstance(test.this, exp.Tuple) else [test.this]
    if len(operands) != len(select.outputs) or not all(map(_is_operand, operands)):
        return None
    # A row can be partly NULL under NOT IN, and where it is a struct its NULLs are equal.
    if len(operands) > 1 and (is_negated or expressions.binder.dialect.has_struct_fields):
        return None
    return Existence(kind, select, tuple(expressions.text(_bare_column(each)) for each in operands))
