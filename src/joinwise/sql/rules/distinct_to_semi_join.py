"""Tests with EXISTS the tables that only filter, where DISTINCT or GROUP BY is there to undo their duplicates."""

from dataclasses import replace

from joinwise.core.graph import JoinKind
from joinwise.sql.ir.expressions import ONE, Exists
from joinwise.sql.ir.properties import Closure
from joinwise.sql.ir.queries import Joins, Output, Select
from joinwise.sql.rules.rule import RuleContext, rule


@rule(Select)
def distinct_to_semi_join(select: Select, context: RuleContext) -> Select | None:
    source, keys = select.source, select.grouping.keys if select.grouping else select.values
    is_plain = not (
        select.windows or select.makes_rows or select.distinct_on or select.having or select.has_grouping_sets
    )
    counted = [each.counted_column for each in select.aggregates]
    if not is_plain or not (select.is_distinct or select.is_grouped) or len({*counted}) > 1 or None in counted:
        return None
    keys = (*select.group_columns, *filter(None, counted)) if counted else keys
    closure = Closure(source, keys, filter(None, counted))
    tested = Joins(tuple(table for table in source.tables if closure.table(table.alias) is None))
    for join in source.others:
        if join.reads & tested.aliases:
            tested += Joins(others=(join,))
    tested = tested.where(*(each for each in source.conditions if each.reads & tested.aliases))
    kept = source.without(*tested.children)
    if not tested.tables or not kept.tables or tested.can_raise or any(j.kind is JoinKind.FULL for j in source.others):
        return None
    result = replace(select, source=kept.where(Exists(Select(tested, (Output(ONE),), is_tested=True))))
    is_apart = result.reads.isdisjoint(tested.aliases)
    if not is_apart or not context.relies_on(Closure(kept, keys, filter(None, counted)).rows(kept)):
        return None
    # Each group now has one row. `remove_distinct` sees to a DISTINCT.
    return result if counted else replace(result, grouping=None)
