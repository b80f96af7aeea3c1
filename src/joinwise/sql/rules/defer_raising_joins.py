"""Joins last a relation whose only key can raise, such as `b.id = a.text::int`.

Left among the other conditions, the key would wait behind a fence and the join would become a product.
"""

from collections import Counter

from joinwise.core.graph import JoinKind
from joinwise.sql.ir.expressions import Comparison
from joinwise.sql.ir.nodes import Node
from joinwise.sql.ir.properties import is_deferred
from joinwise.sql.ir.queries import Joins, NonInnerJoin
from joinwise.sql.rules.rule import RuleContext, rule


@rule(Joins)
def defer_raising_joins(joins: Joins, context: RuleContext) -> Joins | None:
    keys = [each for each in joins.conditions if isinstance(each, Comparison) and each.operator == "="]
    for key in filter(is_deferred, keys if len(joins.tables) > 1 else ()):
        ties = _ties(joins)
        # The relation has one side of the key to itself. A side that cannot raise comes first.
        for side, other in sorted(key.sides, key=lambda pair: pair[0].can_raise):
            table = next((each for each in joins.tables if side.reads == {each.alias}), None)
            if table and ties[table.alias] == 1 and not table.refs and other.reads and not other.reads & side.reads:
                filters = tuple(each for each in joins.conditions if each.reads == side.reads)
                last = NonInnerJoin(JoinKind.INNER, Joins((table,), filters), (key,))
                return joins.without(table, key, *filters) + Joins(others=(last,))
    return None


def _ties(joins: Joins) -> Counter[str]:
    """How many conditions and LATERALs bind each relation to another."""
    parts: list[Node] = [each for each in joins.conditions if len(each.reads) > 1]
    parts += [*(each for join in joins.others for each in join.on), *joins.by_alias.values()]
    return Counter(alias for part in parts for alias in part.reads)
