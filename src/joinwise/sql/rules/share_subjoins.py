"""Makes each joined right side a subquery of its own. Lowering computes equal ones once."""

from dataclasses import replace

from joinwise.core.tree import Method
from joinwise.sql.graph.physical import JoinOperator, Materialized
from joinwise.sql.rules.rule import RuleContext, rule


@rule(JoinOperator)
def share_subjoins(join: JoinOperator, context: RuleContext) -> JoinOperator | None:
    if join.method is Method.LOOKUP or not isinstance(join.right, JoinOperator):
        return None
    return replace(join, right=Materialized(join.right.relations, join.right))
