"""Makes PostgreSQL build a hash table on the right side of a join, and stream the large table on its left.

No setting picks the sides. `num_nulls(key) = 0` drops no row that could match, and the planner, which knows nothing of
the function, expects it to keep one row in two hundred.
"""

from typing import TYPE_CHECKING

from joinwise.core.bits import members
from joinwise.core.graph import JoinKind
from joinwise.core.tree import Join, Method, Scan
from joinwise.sql.flow import Flow

if TYPE_CHECKING:
    from joinwise.sql.joining import Joiner


def steer_build(joiner: "Joiner", tree: Join, right: Flow) -> Flow:
    graph = joiner.graph
    shared = graph.classes_of(tree.left.relations) & graph.classes_of(right.relations)
    is_streamed = isinstance(tree.left, Scan) and tree.kind is JoinKind.INNER and tree.method is Method.HASH
    if not (is_streamed and shared and joiner.dialect.has_probes):
        return right
    return right.filtered([f"num_nulls({right.values[members(shared)[0]]}) = 0"])
