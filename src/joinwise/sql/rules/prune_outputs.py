"""Drops the outputs of a subquery that nothing reads. The joins and windows that only they needed can then go too."""

from dataclasses import replace

from joinwise.sql.ir.nodes import Query
from joinwise.sql.ir.queries import Limit, Select, SetOperation
from joinwise.sql.rules.rule import RuleContext, rule


@rule(Select)
def prune_outputs(select: Select, context: RuleContext) -> Select | None:
    read = {ref for child in select.children for ref in child.refs}
    for table in select.source.by_alias.values():
        own = {ref for ref in read if ref.alias == table.alias}
        if not isinstance(table.source, Query) or table.column_list or not own <= {*table.outputs}:
            continue
        kept = [position for position, ref in enumerate(table.outputs) if ref in own] or [0]
        if len(kept) < len(table.columns) and (query := _pruned(table.source, kept)):
            columns = tuple(table.columns[position] for position in kept)
            return select.replacing({table: replace(table, source=query, columns=columns)})
    return None


def _pruned(query: Query, kept: list[int]) -> Query | None:
    match query:
        case Limit(inner) if pruned := _pruned(inner, kept):
            return replace(query, input=pruned)
        case SetOperation("UNION ALL", inputs, ()):
            branches = tuple(branch for each in inputs if (branch := _pruned(each, kept)))
            return replace(query, inputs=branches) if len(branches) == len(inputs) else None
        case Select() if not (query.is_distinct or query.makes_rows or (query.grouping and query.grouping.written)):
            select = replace(query, outputs=tuple(query.outputs[position] for position in kept))
            # Without its last aggregate, it would no longer give one row.
            return select if select.is_grouped == query.is_grouped else None
    return None
