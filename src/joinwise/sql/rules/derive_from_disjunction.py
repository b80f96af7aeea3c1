"""Gets a filter for each table, and the join keys that every arm repeats, out of an OR across tables."""

from collections.abc import Iterator

from joinwise.sql.graph.placement import filters_on
from joinwise.sql.ir.expressions import Or, all_of, any_of, equated_columns
from joinwise.sql.ir.nodes import Expr
from joinwise.sql.ir.queries import Joins
from joinwise.sql.rules.rule import RuleContext, rule


@rule(Joins)
def derive_from_disjunction(joins: Joins, context: RuleContext) -> Joins | None:
    disjunctions = [each for each in joins.conditions if isinstance(each, Or) and len(each.reads) > 1]
    return joins.where(*(new for each in disjunctions for new in _implied(each, joins))) if disjunctions else None


def _implied(disjunction: Or, joins: Joins) -> Iterator[Expr]:
    first, *others = disjunction.arms
    for key in first:
        pairs = equated_columns(key)
        if (
            pairs
            and not key.can_raise
            and all(any(pairs[0] in equated_columns(each) for each in arm) for arm in others)
        ):
            yield key
    for table in joins.tables:
        filters = [filters_on(table.alias, arm) for arm in disjunction.arms]
        if all(filters):
            yield any_of(map(all_of, filters))
