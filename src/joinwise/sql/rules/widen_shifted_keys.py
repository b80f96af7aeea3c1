"""Puts a column plus or minus a constant into a form that cannot overflow, so that it can stay a join key."""

from dataclasses import replace

from joinwise.core.catalog import Family
from joinwise.sql.ir.expressions import Arithmetic, Cast, Comparison, Literal, case
from joinwise.sql.ir.nodes import Expr, Ref
from joinwise.sql.ir.queries import Joins
from joinwise.sql.rules.rule import RuleContext, rule

_MAX_BIGINT = 2**63 - 1
_MAX_OFFSET_DIGITS = 9


@rule(Joins)
def widen_shifted_keys(joins: Joins, context: RuleContext) -> Joins | None:
    tests = [each for each in joins.find(Comparison) if each.can_raise and each.left.refs and each.right.refs]
    widened = {each: each.map(lambda side: _widened(side, context) or side) for each in tests}
    return joins.replacing({old: new for old, new in widened.items() if new != old}) if tests else None


def _widened(value: object, context: RuleContext) -> Expr | None:
    match value:
        case Arithmetic("+" | "-" as operator, Ref(_, column) as ref, offset, True) if (
            offset.is_constant and not ref.can_raise
        ):
            safe = replace(value, raises=False)
            if column.family is Family.TIME:
                return safe
            is_small = isinstance(offset, Literal) and offset.text.isdigit() and len(offset.text) <= _MAX_OFFSET_DIGITS
            if column.family is not Family.INTEGER or column.type.lower() == "hugeint" or not is_small:
                return None
            context.fix(offset)
            if column.type.lower() != "bigint":
                return replace(safe, left=Cast(ref, "bigint"))
            limit = _MAX_BIGINT - int(offset.text)  # type: ignore[attr-defined]
            bound = (
                Comparison("<=", ref, Literal(str(limit)))
                if operator == "+"
                else Comparison(">=", ref, Literal(str(-limit - 1)))
            )
            return case((bound, safe))
    return None
