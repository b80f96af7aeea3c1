"""Turns a LEFT JOIN into an inner one where a foreign key promises a match. The parent can then be read first."""

from joinwise.core.graph import JoinKind
from joinwise.sql.ir.keys import parent_join
from joinwise.sql.ir.queries import Joins
from joinwise.sql.rules.rule import RuleContext, rule


@rule(Joins)
def foreign_key_to_inner(joins: Joins, context: RuleContext) -> Joins | None:
    for join in joins.others:
        right = join.right
        is_whole = all(each.kind is JoinKind.LEFT for each in right.others) and not right.conditions
        if join.kind is not JoinKind.LEFT or len(right.tables) != 1 or not is_whole:
            continue
        found = parent_join(right.tables[0], join.on, joins)
        if found and len(found.conditions) == len(join.on) and context.relies_on(found.keeps_every_row(joins)):
            return joins.without(join).join(JoinKind.INNER, right, join.on)
    return None
