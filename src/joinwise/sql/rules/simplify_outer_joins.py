"""Turns FULL into LEFT and LEFT into inner joins where a condition drops the NULLs. Inner joins go in any order."""

from joinwise.core.graph import JoinKind
from joinwise.sql.ir.properties import rejects_null_extended
from joinwise.sql.ir.queries import Joins
from joinwise.sql.rules.rule import RuleContext, rule


@rule(Joins)
def simplify_outer_joins(joins: Joins, context: RuleContext) -> Joins | None:
    required = [*joins.conditions, *(each for join in joins.others if join.kind is JoinKind.SEMI for each in join.on)]
    for join in joins.others:
        if join.kind is JoinKind.LEFT and rejects_null_extended(required, join.right.aliases):
            return joins.without(join).join(JoinKind.INNER, join.right, join.on)
        for kept, other in (join.sides, join.sides[::-1]) if join.left else ():
            if rejects_null_extended(required, kept.aliases):
                return (kept.join(JoinKind.LEFT, other, join.on)) + joins.without(join)
    return None
