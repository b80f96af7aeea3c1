"""Moves the parts of an ON that read only the right side into that side, where they filter before the join."""

from dataclasses import replace

from joinwise.sql.ir.queries import NonInnerJoin
from joinwise.sql.rules.rule import RuleContext, rule


@rule(NonInnerJoin)
def push_down_join_filters(join: NonInnerJoin, context: RuleContext) -> NonInnerJoin | None:
    own = (each for each in join.on if each.reads and each.reads <= join.right.aliases)
    filters = [each for each in own if len(each.reads) == 1 or not each.can_raise]
    if join.left or not filters:
        return None
    return replace(join, right=join.right.where(*filters), on=tuple(each for each in join.on if each not in filters))
