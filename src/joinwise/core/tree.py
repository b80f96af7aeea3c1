"""A plan for one SELECT: a tree of joins and partial aggregates."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum
from typing import Any, TypeAlias

from joinwise.core.graph import JoinGraph, JoinKind


class Method(Enum):
    """The values are those that stores hold."""

    ENGINE = "engine"  # the engine picks the operator
    HASH = "hash"  # build on the right, stream the left
    LOOKUP = "probe"  # look the right side up once for each left row
    SEMI_JOIN_REDUCTION = "keys"  # read only the right rows whose key is among the left side's, then join


@dataclass(frozen=True, slots=True)
class Scan:
    relation: int

    @property
    def relations(self) -> int:
        return 1 << self.relation


@dataclass(frozen=True, slots=True)
class Join:
    left: "JoinTree"
    right: "JoinTree"
    relations: int
    kind: JoinKind = JoinKind.INNER
    method: Method = Method.ENGINE


@dataclass(frozen=True, slots=True)
class PartialAggregate:
    """Group a sub-join by the equivalence classes still needed."""

    child: "JoinTree"

    @property
    def relations(self) -> int:
        return self.child.relations


JoinTree: TypeAlias = Scan | Join | PartialAggregate
Outline: TypeAlias = "str | list[Outline]"


def nodes(tree: JoinTree) -> Iterator[JoinTree]:
    """Every node, children first."""
    if isinstance(tree, Join):
        yield from nodes(tree.left)
        yield from nodes(tree.right)
    elif isinstance(tree, PartialAggregate):
        yield from nodes(tree.child)
    yield tree


def joins(tree: JoinTree) -> list[Join]:
    return [node for node in nodes(tree) if isinstance(node, Join)]


def unaggregated(tree: JoinTree) -> Scan | Join:
    return unaggregated(tree.child) if isinstance(tree, PartialAggregate) else tree


def outline(tree: JoinTree, graph: JoinGraph) -> Outline:
    """The order alone, as nested pairs of aliases."""
    node = unaggregated(tree)
    if isinstance(node, Scan):
        return graph.relations[node.relation].alias
    return [outline(node.left, graph), outline(node.right, graph)]


def tree_as_json(tree: JoinTree) -> Any:
    if isinstance(tree, Scan):
        return tree.relation
    if isinstance(tree, PartialAggregate):
        return [tree_as_json(tree.child)]
    return [tree_as_json(tree.left), tree_as_json(tree.right), tree.kind.value, tree.method.value]


def tree_from_json(value: Any) -> JoinTree:
    if isinstance(value, int):
        return Scan(value)
    if len(value) == 1:
        return PartialAggregate(tree_from_json(value[0]))
    left, right = map(tree_from_json, value[:2])
    return Join(left, right, left.relations | right.relations, JoinKind(value[2]), Method(value[3]))
