"""Makes a subquery test that could not become a join look its rows up, where the engine would read them all first.

That is an IN or EXISTS under an OR, a grouped IN, and NOT IN. A condition only ever has to be true, so it does not
matter that the new form is false where the old one is NULL.
"""

from dataclasses import replace

from joinwise.core.catalog import Column, Family
from joinwise.sql.graph.physical import JoinOperator, Operator, TableScan
from joinwise.sql.ir import expressions as e
from joinwise.sql.ir.nodes import Expr, Query, Ref
from joinwise.sql.ir.ordered import Fence
from joinwise.sql.ir.properties import is_repeatable
from joinwise.sql.ir.queries import Joins, Output, Select, TableRef
from joinwise.sql.rules.rule import RuleContext, rule


@rule(Operator)
def look_up_subqueries(operator: Operator, context: RuleContext) -> Operator | None:
    def changed(conditions: tuple[Expr, ...]) -> tuple[Expr, ...]:
        return tuple(_looked_up(each, context) for each in conditions)

    if not context.dialect.has_lookup_joins:
        return None
    if isinstance(operator, JoinOperator):
        return replace(operator, on=changed(operator.on), where=changed(operator.where))
    return replace(operator, filters=changed(operator.filters)) if isinstance(operator, TableScan) else None


def _looked_up(condition: Expr, context: RuleContext) -> Expr:
    if condition.can_raise or not condition.subqueries:
        return condition
    if isinstance(condition, e.And | e.Or):
        return replace(condition, operands=tuple(_looked_up(each, context) for each in condition.operands))
    is_negated = isinstance(condition, e.Not)
    test = condition.operand if isinstance(condition, e.Not) else condition
    if not isinstance(test, e.Exists | e.InSubquery) or not isinstance(select := test.query, Select):
        return condition
    operands = test.operands if isinstance(test, e.InSubquery) else ()
    is_not_in, is_indexed = is_negated and bool(operands), _has_index(select, operands)
    # With no index, NOT IN still gains: an anti-join can spill to disk, and a hashed subquery cannot.
    if not _can_be_rewritten(select, operands, is_not_in) or not (is_indexed or is_not_in):
        return condition
    columns = tuple(Column(f"c{number}", "") for number in range(len(operands)))
    names = e.Text((f"({', '.join(column.name for column in columns)})",)) if columns else None
    tested = TableRef(context.names.fresh("tested"), select, columns, column_list=names)

    def rows(*conditions: Expr) -> Query:
        return Select(Joins((tested,), conditions), (Output(e.ONE),))

    matches = rows(*(e.Comparison("=", *pair) for pair in zip(operands, tested.outputs, strict=True)))
    exists = e.Exists(Fence(matches) if is_indexed else matches)
    if not is_not_in:
        return e.Not(exists) if is_negated else exists
    # NOT IN is never true if the subquery has a NULL, and is true of a NULL only if the subquery is empty.
    has_null, is_empty = e.Exists(rows(e.is_null(tested.outputs[0]))), e.Not(e.Exists(rows()))
    return e.And((e.Not(exists), e.Not(has_null), e.Or((e.is_not_null(operands[0]), is_empty))))


def _can_be_rewritten(select: Select, operands: tuple[Expr, ...], is_not_in: bool) -> bool:
    """A row can be partly NULL, which NOT IN treats in yet another way."""
    pairs = list(zip(operands, select.values, strict=False))
    return (
        is_repeatable(select)
        and len(operands) in (0, len(select.outputs))
        and not (is_not_in and len(operands) > 1)
        and all(isinstance(side, Ref) and side.column.family is not Family.OTHER for pair in pairs for side in pair)
        and all(e.are_comparable(*pair) for pair in pairs)
    )


def _has_index(select: Select, operands: tuple[Expr, ...]) -> bool:
    tables = select.source.by_alias
    tying = (each for each in select.source.conditions if not each.reads <= select.source.aliases)
    keys = [side for each in tying if isinstance(each, e.Comparison) and each.operator == "=" for side in each.sides[0]]
    keys += select.values[: len(operands)]
    return any(isinstance(key, Ref) and key.alias in tables and tables[key.alias].has_index_on(key) for key in keys)
