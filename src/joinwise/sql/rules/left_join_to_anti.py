"""Turns a LEFT JOIN that keeps only the rows with no match into an anti-join, which can stop at the first match."""

from dataclasses import replace

from joinwise.core.graph import JoinKind
from joinwise.sql.ir.expressions import Test
from joinwise.sql.ir.nodes import Ref
from joinwise.sql.ir.properties import never_null
from joinwise.sql.ir.queries import Select
from joinwise.sql.rules.rule import RuleContext, rule


@rule(Select)
def left_join_to_anti(select: Select, context: RuleContext) -> Select | None:
    source = select.source
    tests = [each for each in source.conditions if isinstance(each, Test) and each.operator == "IS NULL"]
    for join in (each for each in source.others if each.kind is JoinKind.LEFT):
        for test in (each for each in tests if isinstance(each.subject, Ref) and each.reads <= join.right.aliases):
            rest = replace(select, source=source.without(join, test))
            is_unread = rest.reads.isdisjoint(join.right.aliases)
            if is_unread and context.relies_on(never_null(test.subject, join.right.where(*join.on))):
                return replace(rest, source=rest.source.join(JoinKind.ANTI, join.right, join.on))
    return None
