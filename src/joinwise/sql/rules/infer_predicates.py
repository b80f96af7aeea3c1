"""Copies a filter on a column to every column that is equal to it.

Engines do this for `= constant` alone, and not across the fences that lowering puts up.
"""

from collections import defaultdict
from dataclasses import replace

from joinwise.sql.graph.equalities import Equalities
from joinwise.sql.ir.nodes import Expr, Ref
from joinwise.sql.ir.queries import Joins, Select
from joinwise.sql.rules.rule import RuleContext, rule

# More filters on one column add little, and each is copied to every member of its class.
_MAX_COPIED = 10


@rule(Select)
def infer_predicates(select: Select, context: RuleContext) -> Select | None:
    filters: dict[Ref, list[Expr]] = defaultdict(list)
    for group in select.source.groups():
        for each in group.conditions:
            if len(each.refs) == 1 and not each.can_raise and not each.subqueries and _holds(group, each.refs[0]):
                filters[each.refs[0]].append(each)
    inferred = [
        condition.replacing({source: target})
        for equal in (Equalities(select).classes if filters else ())
        for source, condition in [(ref, each) for ref in equal for each in filters[ref]][:_MAX_COPIED]
        for target in equal
        if target != source and source.column.interchangeable_with(target.column)
    ]

    def completed(group: Joins) -> Joins:
        return group.where(*(each for each in inferred if _holds(group, each.refs[0])))

    return replace(select, source=select.source.map_groups(completed)) if inferred else None


def _holds(group: Joins, ref: Ref) -> bool:
    return any(table.alias == ref.alias for table in group.tables)
