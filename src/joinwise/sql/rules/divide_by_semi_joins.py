"""Adds a semi-join for each value that a relational division asks for, so that the rarest of them can be read first.

A group with n distinct values of a column that its rows hold to n constants has a row for each of the constants.
"""

from dataclasses import replace

from joinwise.sql.ir import expressions as e
from joinwise.sql.ir.nodes import Expr, Ref
from joinwise.sql.ir.properties import has_one_match, never_null
from joinwise.sql.ir.queries import Joins, Output, Select
from joinwise.sql.rules.rule import RuleContext, rule
from joinwise.sql.text.lexer import code

_MAX_VALUES = 6


@rule(Select)
def divide_by_semi_joins(select: Select, context: RuleContext) -> Select | None:
    tests = (each for each in e.conjuncts(select.having or e.TRUE) if isinstance(each, e.Comparison))
    for operator, count, needed in (form for test in tests for form in test.both_ways):
        column = count.counted_column if isinstance(count, e.Aggregate) else None
        if not column or operator not in ("=", ">=") or not isinstance(needed, e.Literal) or select.has_grouping_sets:
            continue
        table = next((each for each in select.source.tables if each.alias == column.alias and each.stored), None)
        keys = [key for key in _grouped_columns(select) if key.alias == column.alias]
        for condition in (each for each in select.source.conditions if each.reads == {column.alias}):
            arms = _arms(condition, column)
            if not table or not keys or condition.can_raise or needed.text != str(len(arms)) or not arms:
                continue
            context.fix(needed, *([] if isinstance(condition, e.Or) else [condition]))
            known = [key for key in keys if context.relies_on(never_null(key, select.source))]
            semi_joins = []
            for arm in arms:
                other = context.copy(Select(Joins((table,), e.conjuncts(arm)), (Output(e.ONE),), is_tested=True))
                own = other.source.tables[0]
                ties = (e.equality(own.column(key.name), key) for key in keys)
                exists = e.Exists(replace(other, source=other.source.where(*ties)))
                semi_joins.append(e.any_of([exists, *(e.is_null(key) for key in keys if key not in known)]))
            return replace(select, source=select.source.where(*semi_joins))
    return None


def _grouped_columns(select: Select) -> list[Ref]:
    """Those that have one value in a group."""
    pairs = (pair for each in select.source.conditions for pair in e.equated_columns(each))
    keys = select.group_columns
    return list(
        dict.fromkeys([*keys, *(own for own, key in pairs if key in keys and own.column.equates_with(key.column))])
    )


def _arms(condition: Expr, column: Ref) -> list[Expr]:
    """Conditions of which each row meets one, and of which each holds the column to one value."""
    arms: list[Expr] = []
    match condition:
        case e.Or(operands):
            arms = list(operands)
        case e.Test("IN", subject, (e.Literal(text) | e.ConstantText((e.Literal(text),)),)) if subject == column:
            values = [token.text for token in code(text)]
            if {*values[1::2]} <= {","}:
                arms = [e.Comparison("=", column, e.Literal(value)) for value in values[::2]]
    are_held = all(any(_holds(each, column) for each in e.conjuncts(arm)) for arm in arms)
    return arms if are_held and len(arms) <= _MAX_VALUES and not condition.subqueries else []


def _holds(condition: Expr, column: Ref) -> bool:
    forms = condition.both_ways if isinstance(condition, e.Comparison) else ()
    return any(
        form[:2] == ("=", column) and not form[2].refs and has_one_match(column.column, form[2]) for form in forms
    )
