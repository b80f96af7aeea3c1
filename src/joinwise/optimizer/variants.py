"""The optimizer's way into `sql`: a statement's equivalent variants, and their text for given join trees."""

from collections.abc import Mapping, Sequence
from math import inf

from joinwise.core.deadline import Deadline
from joinwise.core.engine import Engine
from joinwise.core.errors import Rejected, TimedOut
from joinwise.core.tree import JoinTree
from joinwise.sql.analysis import Analysis, Rewrite
from joinwise.sql.graph.block import Block
from joinwise.sql.rendering import Choice
from joinwise.sql.scans import Scans

Variant = Analysis
Trees = Mapping[Block, JoinTree]

LOOKUP_SUBQUERIES = "lookup_subqueries"
_FLAGS = {
    LOOKUP_SUBQUERIES: "probes_subqueries",
    "count_early": "counts_early",
    "sort_last": "sorts_last",
    "share_scans": "shares_scans",
    "hash_distinct": "counts_reduced",
    "presort": "sorts_early",
    "share_subjoins": "names_subjoins",
    "force_build_side": "steers_builds",
}
PHYSICAL = tuple(_FLAGS)


def choices(trees: Trees, physical: Sequence[str] = ()) -> dict[Block, Choice]:
    return {block: Choice(tree, **{_FLAGS[name]: True for name in physical}) for block, tree in trees.items()}


def variants_of(analysis: Analysis) -> Sequence[Variant]:
    return analysis.readings


def rules_of(variant: Variant) -> Sequence[str]:
    return [how.value] if (how := variant.workshop.unfolding) else []


def rewrite(variant: Variant, trees: Trees, physical: Sequence[str] = ()) -> Rewrite:
    return variant.rewrite(choices(trees, physical))


def scans_of(variant: Variant, block: Block, inner: Trees) -> Scans:
    return Scans(variant.workshop, block, choices(inner))


def outermost_blocks(analysis: Analysis) -> list[Block]:
    return [block for block in analysis.joins if block.select in analysis.query.selects]


def is_correlated(block: Block) -> bool:
    return bool(block.select.outer_refs) or any(item.source.refs for item in block.items)


def has_limit(variant: Variant) -> bool:
    return any(block.select.is_limited for block in variant.joins)


def top_k_relation(block: Block) -> int:
    """The relation whose column orders the rows under a LIMIT, as a set. It is empty if there is none."""
    key = block.select.sort_key
    return 1 << block.position[key.item] if key and key.item in block.position and block.select.is_limited else 0


def cheapest_first(engine: Engine, analysis: Analysis, deadline: Deadline) -> list[Variant]:
    """By the engine's cost. Ours is for joins alone, and what one variant joins another may hide in a filter."""

    def cost(variant: Variant) -> float:
        deadline.check()
        try:
            return engine.estimate(rewrite(variant, {}).script.fill(analysis.values)).effort
        except (Rejected, TimedOut):
            return inf

    return sorted(variants_of(analysis), key=cost)
