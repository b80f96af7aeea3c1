"""Adds a semi-join for each value that a relational division asks for, so that the rarest of them can be read first.

A group with n distinct values of a column that its rows hold to n constants has a row for each of the constants.
"""

from dataclasses import replace

from joinwise.sql.graph.placement import filters_on
from joinwise.sql.ir import expressions as e
from joinwise.sql.ir.nodes import Expr, Ref
from joinwise.sql.ir.properties import Closure, has_one_match, never_null
from joinwise.sql.ir.queries import Joins, Output, Select, TableRef
from joinwise.sql.rules.rule import RuleContext, rule
from joinwise.sql.text.lexer import code

_MAX_VALUES = 6


@rule(Select)
def divide_by_semi_joins(select: Select, context: RuleContext) -> Select | None:
    for table in (each for each in select.source.tables if each.stored and not select.has_grouping_sets):
        keys = [key for key in _grouped_columns(select) if key.alias == table.alias]
        for condition in filters_on(table.alias, select.source.conditions) if keys else ():
            for column in condition.refs:
                if (arms := _arms(condition, column)) and _needs_values(select, column, len(arms), context):
                    context.fix(*([] if isinstance(condition, e.Or) else [condition]))
                    nulls = [e.is_null(key) for key in keys if not context.relies_on(never_null(key, select.source))]
                    tests = (e.any_of([_has_row(table, arm, keys, context), *nulls]) for arm in arms)
                    return replace(select, source=select.source.where(*tests))
    return None


def _needs_values(select: Select, column: Ref, number: int, context: RuleContext) -> bool:
    """Whether a group needs that many distinct values of the column. Where keys rule out repeats, any count will do."""
    tests = (each for each in e.conjuncts(select.having or e.TRUE) if isinstance(each, e.Comparison))
    for operator, count, needed in (form for test in tests for form in test.both_ways):
        is_count = isinstance(count, e.Aggregate) and count.kind == "count" and operator in ("=", ">=")
        if not is_count or not isinstance(needed, e.Literal) or needed.text != str(number):
            continue
        has_no_repeats = Closure(select.source, [column, *select.group_columns], [column]).rows(select.source)
        if count == e.Aggregate("count", column, is_distinct=True) or context.relies_on(has_no_repeats):
            context.fix(needed)
            return True
    return False


def _has_row(table: TableRef, arm: Expr, keys: list[Ref], context: RuleContext) -> e.Exists:
    rows = context.copy(Joins((table,), e.conjuncts(arm)))
    ties = (e.equality(rows.tables[0].column(key.name), key) for key in keys)
    return e.Exists(Select(rows.where(*ties), (Output(e.ONE),), is_tested=True))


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
    return arms if are_held and len(arms) <= _MAX_VALUES else []


def _holds(condition: Expr, column: Ref) -> bool:
    forms = condition.both_ways if isinstance(condition, e.Comparison) else ()
    return any(
        form[:2] == ("=", column) and not form[2].refs and has_one_match(column.column, form[2]) for form in forms
    )
