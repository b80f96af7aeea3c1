"""The native and the chosen join trees, with their counted rows, as they are shown to a person."""

from joinwise.core.bits import bits_of
from joinwise.core.engine import Operator
from joinwise.core.errors import Rejected, TimedOut
from joinwise.core.graph import JoinKind
from joinwise.core.outcome import Sketch
from joinwise.core.tree import JoinTree, Method, PartialAggregate, Scan, nodes
from joinwise.optimizer.candidates import Candidate
from joinwise.optimizer.cardinalities import Sizing
from joinwise.sql.graph.block import Block
from joinwise.tuning.race import Race

_METHODS = {Method.ENGINE: "", Method.HASH: "hash ", Method.LOOKUP: "probe ", Method.SEMI_JOIN_REDUCTION: "keyed "}


def native_tree(race: Race) -> Sketch:
    def sketch(node: Operator) -> Sketch:
        inputs = [child for child in node.children if child.scans]
        if len(inputs) == 1 and not node.table:
            return sketch(inputs[0])
        if node.table and not inputs:
            return Sketch(node.alias or node.table, rows=_counted(race, node))
        counted = _counted(race, node) if node.is_join else None
        label = node.name.lower().replace("_", " ")
        return Sketch(node.alias or label, node.estimate, counted, tuple(map(sketch, inputs)))

    return sketch(race.engine.explain(race.verifier.original, race.tuner.runner.remaining))


def chosen_trees(race: Race, candidate: Candidate) -> list[Sketch]:
    def sketch(tree: JoinTree, sizing: Sizing) -> Sketch:
        size = sizing.counter.sizes.get(tree.relations) if sizing.counter else None
        if isinstance(tree, Scan):
            return Sketch(sizing.graph.relations[tree.relation].alias, rows=size and size[0])
        if isinstance(tree, PartialAggregate):
            return Sketch("reduce", rows=size and size[1], children=(sketch(tree.child, sizing),))
        kind = "" if tree.kind is JoinKind.INNER else f"{tree.kind.value} "
        children = (sketch(tree.left, sizing), sketch(tree.right, sizing))
        # The count is of the join as written, and a join of reduced inputs makes fewer rows.
        rows = size[0] if size and not any(isinstance(node, PartialAggregate) for node in nodes(tree)) else None
        return Sketch(f"{_METHODS[tree.method]}{kind}join", rows=rows, children=children)

    return [sketch(choice.tree, race.proposer.sizings[block]) for block, choice in candidate.choices.items()]


def _counted(race: Race, node: Operator) -> float | None:
    """The true rows of one of the engine's sub-joins, if it is one of a block's."""
    for block, sizing in race.proposer.sizings.items():
        found = [_relation(block, scan) for scan in node.scans]
        relations = bits_of(index for index in found if index is not None)
        if relations.bit_count() == len(found) and sizing.counter and sizing.graph.can_build(relations):
            try:
                return sizing.counter.rows(relations)
            except (TimedOut, Rejected):
                return None
    return None


def _relation(block: Block, scan: Operator) -> int | None:
    tables = [
        item for item in block.items if item.table and item.table.name.rpartition(".")[2].strip('"') == scan.table
    ]
    found = [item for item in tables if item.alias == scan.alias] if scan.alias else tables
    return block.position[found[0]] if len(found) == 1 else None
