"""The physical plan: for each block, a tree of operators that hold their own conditions."""

from joinwise.core.bits import union
from joinwise.core.graph import JoinKind
from joinwise.core.tree import JoinTree, Method, PartialAggregate, Scan
from joinwise.sql.graph.block import Block
from joinwise.sql.ir.expressions import Aggregate
from joinwise.sql.ir.nodes import Expr, Node
from joinwise.sql.ir.queries import TableRef


class Operator(Node):
    relations: int


class TableScan(Operator):
    table: TableRef
    filters: tuple[Expr, ...]


class JoinOperator(Operator):
    left: Operator
    right: Operator
    kind: JoinKind
    method: Method
    on: tuple[Expr, ...]  # beyond the equalities that classes stand for
    where: tuple[Expr, ...]  # on the joined rows
    late: tuple[Expr, ...]  # on those too, but behind a fence
    read_after: int  # the classes that are still read once the rows have been matched


class Unary(Operator):
    input: Operator


class Aggregated(Unary):
    """A partial aggregation, by the classes that are still needed."""


class Materialized(Unary):
    """A subquery of its own."""

    is_fence: bool = False
    order: tuple[int, ...] = ()  # classes


class BlockPlan(Node):
    block: Block
    root: Operator
    plain_counts: tuple[Aggregate, ...] = ()  # distinct counts whose rows are distinct already


class PhysicalPlan(Node):
    """Any block that it leaves out keeps the order of its text."""

    blocks: tuple[BlockPlan, ...]


def implement(block: Block, tree: JoinTree) -> Operator:
    if isinstance(tree, Scan):
        return TableScan(tree.relations, block.tables[tree.relation], tuple(block.filters[tree.relation]))
    if isinstance(tree, PartialAggregate):
        return Aggregated(tree.relations, implement(block, tree.child))
    graph = block.graph
    # DuckDB takes no subquery in the ON of a LATERAL.
    is_plain = tree.kind is JoinKind.INNER and not graph.is_lateral(tree.right.relations)
    places: dict[str, list[int]] = {"on": [], "where": [], "late": []}
    for index in graph.predicates_at(tree.left.relations, tree.right.relations):
        predicate = graph.predicates[index]
        places["late" if predicate.late else "on" if predicate.matching or is_plain else "where"].append(index)
    on, where, late = (tuple(filter(None, (block.conditions[n] for n in each))) for each in places.values())
    read_after = graph.kept(tree.relations) | union(
        graph.predicates[n].classes for n in places["where"] + places["late"]
    )
    left, right = implement(block, tree.left), implement(block, tree.right)
    return JoinOperator(tree.relations, left, right, tree.kind, tree.method, on, where, late, read_after)
