"""Counts rows in place of values that are never NULL, so that the values need not be read."""

from dataclasses import replace

from joinwise.sql.ir.nodes import WHOLE_ROW, Ref
from joinwise.sql.ir.properties import never_null
from joinwise.sql.ir.queries import Select
from joinwise.sql.rules.rule import RuleContext, rule


@rule(Select)
def simplify_counts(select: Select, context: RuleContext) -> Select | None:
    inner = {table.alias for table in select.source.tables}
    counts = {
        count: replace(count, argument=None)
        for count in select.aggregates
        if count.kind == "count" and not count.is_distinct and isinstance(ref := count.argument, Ref)
        if ref.alias in inner and (ref.name == WHOLE_ROW or context.relies_on(never_null(ref, select.source)))
    }
    return replace(select.upper.replacing(counts), source=select.source) if counts else None
