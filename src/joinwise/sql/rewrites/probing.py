"""Forces one join to be an index lookup for each left row, by making its right side a fenced LATERAL subquery.

Reduced, the lookup groups what it finds at once, so duplicates never multiply; if it only filters, it stops at a match.
"""

from dataclasses import replace
from typing import TYPE_CHECKING

from joinwise.core.bits import is_single
from joinwise.core.graph import JoinKind
from joinwise.core.tree import Join, PartialAggregate, unaggregated
from joinwise.sql.flow import Flow, parenthesized

if TYPE_CHECKING:
    from joinwise.sql.joining import Joiner


def can_probe(joiner: "Joiner", tree: Join) -> bool:
    """Inside a probe, a condition that can raise would run before the right side's own joins."""
    return is_single(tree.right.relations) or not any(each.text.can_raise for each in joiner.matching(tree))


def probe(joiner: "Joiner", tree: Join, left: Flow) -> Flow:
    was_probing, joiner.is_probing = joiner.is_probing, True
    right = joiner.flow(unaggregated(tree.right))
    joiner.is_probing = was_probing

    right = right.filtered(_guarded(joiner, tree, left, right))
    wanted = joiner.read_after(tree) & ~joiner.graph.classes_of(left.relations)
    if tree.kind in (JoinKind.SEMI, JoinKind.ANTI):
        closed = joiner.subqueries.group(right, 0)
    elif isinstance(tree.right, PartialAggregate):
        closed = joiner.subqueries.group(right, wanted, joiner.dialect.fence)
    else:
        closed = joiner.subqueries.close(right, wanted, joiner.dialect.fence)

    alias = joiner.subqueries.alias_for(right.relations)
    found = closed.under(alias, f"LATERAL {parenthesized(closed.query)} AS {alias}")
    if tree.kind in (JoinKind.INNER, JoinKind.SEMI):
        return replace(left.beside(found), source=f"{left.source}\nCROSS JOIN {found.source}")
    joined = replace(left.beside(found.null_extended()), source=f"{left.source}\nLEFT JOIN {found.source} ON true")
    return joined.filtered([f"{alias}.found IS NULL"]) if tree.kind is JoinKind.ANTI else joined


def _guarded(joiner: "Joiner", tree: Join, left: Flow, right: Flow) -> list[str]:
    """A probe's conditions are filters, which run in any order. Those that can raise have to wait for a match."""
    conditions, matching = joiner.conditions(tree, left, right), joiner.matching(tree)
    raising = [each for each in matching if each.text.can_raise]
    keys = [each for each in matching if each.test and each.test.operator == "="]
    if len(conditions) == len(matching) and all(each in raising for each in keys):
        raising = [each for each in raising if each not in keys]  # nothing else could drive the lookup
    waiting = [joiner.sql(each.text, left.beside(right)) for each in raising]
    first = [each for each in conditions if each not in waiting]
    if not waiting or not first:
        return conditions
    return [*first, f"CASE WHEN {' AND '.join([*first, *right.where])} THEN {' AND '.join(waiting)} END"]
