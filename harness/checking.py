"""Runs a statement and its rewrites, and compares what they give. It shares no code with the product's own verifier."""

import random
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import cycle, islice, permutations

from joinwise.core.bits import is_single
from joinwise.core.engine import Engine
from joinwise.core.errors import Rejected
from joinwise.core.graph import JoinGraph, JoinKind
from joinwise.core.plan import Plan
from joinwise.core.tree import Join, JoinTree, Method, PartialAggregate, Scan
from joinwise.estimators.reading import KeyReader
from joinwise.optimizer.cardinalities import Cardinalities
from joinwise.optimizer.enumeration import Enumeration
from joinwise.sql.analysis import Analysis, Rewrite, Variant
from joinwise.sql.rules import PHYSICAL
from joinwise.sql.text.template import template_of

TIMEOUT = 20.0
MAX_VARIANTS = 8
_CONSTANTS = (
    ("0", "1", "2", "3"),
    ("2023", "2024", "2025"),
    ("'1'", "'2'"),
    ("'a'", "'b'", "'c'"),
    ("'day'", "'month'", "'year'"),
    ("'2023-12-31'", "'2024-01-01'", "'2024-01-02'", "'2024-02-01'"),
)


class Mismatch(AssertionError):
    pass


def analyse(engine: Engine, sql: str, disabled_rules: Collection[str] = ()) -> Analysis:
    template = template_of(sql)
    return Analysis(engine, template, template.values(), disabled_rules)


def rows_of(engine: Engine, plan: Plan, timeout: float = TIMEOUT) -> list[str]:
    """Floats keep nine digits, and everything else has to be identical."""
    rows: list[tuple[object, ...]] = []
    engine.run(plan, timeout, rows.extend)
    return [repr([f"{value + 0.0:.9g}" if isinstance(value, float) else value for value in row]) for row in rows]


def check(engine: Engine, analysis: Analysis, expected: list[str], plan: Plan, is_ordered: bool = False) -> None:
    """Raises `Mismatch` unless the plan gives the expected rows under the original's names and types."""
    try:
        found = rows_of(engine, plan)
    except Rejected as error:
        problem = f"it raises: {error}"
    else:
        if not analysis.has_same_columns(plan.sql):
            problem = f"its columns are {[(each.name, each.type) for each in engine.describe(plan.sql)]}"
        elif found != expected if is_ordered else Counter(found) != Counter(expected):
            extra, missing = Counter(found) - Counter(expected), Counter(expected) - Counter(found)
            problem = f"it adds {list(extra.items())[:3]} and lacks {list(missing.items())[:3]}"
        else:
            return
    raise Mismatch(f"{problem}\n-- original\n{analysis.source.text}\n-- rewrite {dict(plan.settings)}\n{plan.sql}")


def random_tree(graph: JoinGraph, methods: tuple[Method, ...], rng: random.Random) -> JoinTree:
    """Any legal tree, including those that no cost model would choose."""
    forest: list[JoinTree] = [Scan(index) for index in graph.indexes]
    eagerness = rng.choice([0.0, 0.5, 0.5, 1.0])

    def form(tree: JoinTree, may_reduce: bool) -> JoinTree:
        wants = may_reduce and graph.can_aggregate(tree.relations) and rng.random() < eagerness
        return PartialAggregate(tree) if wants or graph.must_aggregate(tree.relations) else tree

    while len(forest) > 1:
        pairs = [(a, b) for a, b in permutations(forest, 2) if graph.join_kind(a.relations, b.relations)]
        left, right = rng.choice(pairs)
        sides = left.relations, right.relations
        kind = graph.join_kind(*sides)
        assert kind
        method = rng.choice(methods)
        is_probeable = is_single(sides[1]) or any(hyperedge.inside == sides[1] for hyperedge in graph.hyperedges)
        is_special = kind is not JoinKind.FULL and graph.keys(*sides) and not graph.is_lateral(sides[1])
        if not is_special or not (is_probeable if method is Method.LOOKUP else is_single(sides[1])):
            method = Method.ENGINE if graph.is_lateral(sides[1]) else methods[0]
        forest = [tree for tree in forest if tree not in (left, right)]
        is_tested = kind in (JoinKind.SEMI, JoinKind.ANTI)
        forest.append(Join(form(left, True), form(right, not is_tested), sides[0] | sides[1], kind, method))
    return forest[0]


def random_rewrite(engine: Engine, variant: Variant, rng: random.Random) -> Rewrite:
    methods = rng.choice([engine.traits.operators.methods] * 3 + [(Method.ENGINE,)])
    trees = {block: random_tree(block.graph, methods, rng) for block in variant.blocks if block.tables}
    return variant.rewrite(trees, [rule.name for rule in PHYSICAL if rng.random() < 0.3])


def random_rewrites(engine: Engine, analysis: Analysis, rng: random.Random, count: int) -> list[Rewrite]:
    """At least `count` are drawn, and one of each variant up to `MAX_VARIANTS`."""
    variants = rng.sample(analysis.variants, min(len(analysis.variants), MAX_VARIANTS))
    drawn = islice(cycle(variants), max(count, len(variants)))
    return list(dict.fromkeys(random_rewrite(engine, variant, rng) for variant in drawn))


def plan_of(engine: Engine, analysis: Analysis, rewrite: Rewrite) -> Plan:
    return Plan(rewrite.script.fill(analysis.values), engine.forcing(rewrite.methods))


def random_plans(engine: Engine, analysis: Analysis, rng: random.Random, count: int) -> list[Plan]:
    return [plan_of(engine, analysis, each) for each in random_rewrites(engine, analysis, rng, count)]


def check_other_values(engine: Engine, analysis: Analysis, rewrite: Rewrite, rng: random.Random) -> bool:
    """Raises `Mismatch` unless the rewrite holds for other values in its free slots. Tells whether any were tried."""
    # Equal constants change together, so that an ORDER BY still repeats the outputs that it breaks ties with.
    fixed = {analysis.values[slot] for slot in rewrite.fixed_slots}
    others = {value: rng.choice(pool) for pool in _CONSTANTS for value in pool if value not in fixed}
    values = tuple(others.get(value, value) for value in analysis.values)
    if values == analysis.values:
        return False
    original = analysis.template.fill(values)
    try:
        expected = rows_of(engine, Plan(original))
        found = rows_of(engine, Plan(rewrite.script.fill(values), engine.forcing(rewrite.methods)))
    except Rejected:  # the constant that changed may have been a guard
        return False
    if Counter(found) != Counter(expected):
        sql = rewrite.script.fill(values)
        raise Mismatch(f"its rows differ for other values\n-- original\n{original}\n-- rewrite\n{sql}")
    return True


def counted_plans(engine: Engine, analysis: Analysis, count: int) -> Iterator[Plan]:
    """The first that a race would try."""
    candidates = Enumeration(analysis, Cardinalities(engine, KeyReader(engine)))
    return (candidate.plan.fill(analysis.values) for candidate in islice(candidates, count))
