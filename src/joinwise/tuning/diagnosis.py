"""Explains a statement: its two join trees, where the engine went wrong, and what would fix the cause."""

from collections.abc import Iterator
from math import log

from joinwise.core.bits import bits_of
from joinwise.core.engine import Operator
from joinwise.core.errors import Rejected, TimedOut
from joinwise.core.graph import JoinKind
from joinwise.core.outcome import Finding, Outcome, Sketch
from joinwise.core.plan import Plan
from joinwise.core.tree import JoinTree, Method, Reduce, Scan, joins, nodes
from joinwise.sql.block import Block
from joinwise.tuning.candidates import Candidate
from joinwise.tuning.race import Race
from joinwise.tuning.sizing import Sizing

_MOST_OF_THE_TIME = 0.7
_NOTICEABLE_SECONDS = 0.05
_LARGE_TABLE = 50_000
_METHODS = {Method.ENGINE: "", Method.HASH: "hash ", Method.PROBE: "probe ", Method.KEYS: "keyed "}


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

    return sketch(race.engine.explain(race.referee.original, race.tuner.stopwatch.remaining))


def chosen_trees(race: Race, candidate: Candidate) -> list[Sketch]:
    def sketch(tree: JoinTree, sizing: Sizing) -> Sketch:
        size = sizing.counter.sizes.get(tree.relations) if sizing.counter else None
        if isinstance(tree, Scan):
            return Sketch(sizing.graph.relations[tree.relation].alias, rows=size and size[0])
        if isinstance(tree, Reduce):
            return Sketch("reduce", rows=size and size[1], children=(sketch(tree.child, sizing),))
        kind = "" if tree.kind is JoinKind.INNER else f"{tree.kind.value} "
        children = (sketch(tree.left, sizing), sketch(tree.right, sizing))
        # The count is of the join as written, and a join of reduced inputs makes fewer rows.
        rows = size[0] if size and not any(isinstance(node, Reduce) for node in nodes(tree)) else None
        return Sketch(f"{_METHODS[tree.method]}{kind}join", rows=rows, children=children)

    return [sketch(choice.tree, race.proposer.sizings[block]) for block, choice in candidate.choices.items()]


def time_outside_joins(race: Race) -> Finding | None:
    """Where a slow query's time goes, if it is not into scans and joins, and not for want of fewer rows."""
    native = race.referee.native
    if not native or native.seconds < _NOTICEABLE_SECONDS:
        return None
    limit = min(3 * native.seconds + 0.1, race.tuner.stopwatch.remaining)
    try:
        operators = list(race.engine.profile(race.referee.original, limit).walk())
    except TimedOut:
        return None
    total = sum(node.seconds or 0.0 for node in operators)
    slowest = max(operators, key=lambda node: node.seconds or 0.0)
    share = (slowest.seconds or 0.0) / total if total else 0.0
    rows = max(1.0, sum(child.rows or 0.0 for child in slowest.children))
    if (
        slowest.is_join
        or slowest.table
        or share < _MOST_OF_THE_TIME
        or share * total / rows < 10 * race.tuner.prices().deliver
    ):
        return None
    return Finding(
        f"{share:.0%} of the time goes into {slowest.name}, which evaluates the query's expressions "
        f"on {rows:,.0f} rows. No join order changes that; cheaper expressions would."
    )


def findings(race: Race, outcome: Outcome) -> Iterator[Finding]:
    if outcome.native_tree:
        yield from _worst_estimate(outcome.native_tree)
    stale = {table: None for sizing in race.proposer.sizings.values() for table in _stale_tables(sizing)}
    for table in stale:
        yield Finding(f"The statistics of {table} are missing or stale.", f"ANALYZE {table};")
    best = next((each.candidate for each in race.finishers if each.candidate.choices), race.proposer.leader)
    seconds = outcome.seconds or (outcome.native and outcome.native.seconds)
    if best and seconds and race.analysis.workshop.dialect.has_probes:
        for block, choice in best.choices.items():
            yield from _missing_indexes(race, block, choice.tree, seconds)
    yield from _collapse_limit(race, outcome)
    yield from (Finding(f"A part is left as written: {why}.") for why in race.analysis.left_alone[:3])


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


def _worst_estimate(tree: Sketch) -> Iterator[Finding]:
    def walk(node: Sketch) -> list[Sketch]:
        return [each for child in node.children for each in walk(child)] + [node]

    def error(node: Sketch) -> float:
        known = node.rows is not None and node.estimate is not None
        return abs(log(max(node.rows or 0, 1) / max(node.estimate or 0, 1))) if known else 0.0

    worst = max(walk(tree), key=error)
    if error(worst) > log(2):
        leaves = ", ".join(node.label for node in walk(worst) if not node.children)
        yield Finding(
            f"The worst estimate is for the join of {leaves}: {worst.estimate:,.0f} rows, not {worst.rows:,.0f}."
        )


def _stale_tables(sizing: Sizing) -> Iterator[str]:
    for index, item in enumerate(sizing.scans.block.items):
        if (table := item.table) and not table.is_view:
            size = sizing.counter.sizes.get(1 << index) if sizing.counter else None
            # Rows that were loaded and analysed in one transaction are all still counted as changed.
            changed = table.changed_rows if abs(table.changed_rows - table.rows) > 0.02 * table.rows else 0
            if max(changed * 2, size[0] / 2 if size else 0) > table.rows + 1000:
                yield table.name


def _missing_indexes(race: Race, block: Block, tree: JoinTree, seconds: float) -> Iterator[Finding]:
    """A large table that is read whole for the sake of a few rows, and that takes much of the remaining time."""
    sizing = race.proposer.sizings[block]
    for index, relation in enumerate(sizing.graph.relations):
        table, sizes = block.items[index].table, sizing.counter.sizes if sizing.counter else {}
        join = next(each for each in joins(tree) if 1 << index in (each.left.relations, each.right.relations))
        is_probed = join.method is Method.PROBE and join.right.relations == 1 << index
        rows = max(relation.rows, sizes.get(1 << index, (0.0,))[0])
        is_dear = max(relation.effort, rows / 100) * race.tuner.prices().effort > 0.25 * seconds and rows > _LARGE_TABLE
        if not table or table.is_view or is_probed or not is_dear:
            continue
        columns = [each.pins.name for each in block.filters[block.items[index]] if each.pins]
        if not columns or sizes.get(1 << index, (rows,))[0] > 0.01 * rows:
            other = join.relations & ~(1 << index)
            is_selective = sizes.get(other, (0, rows))[1] < 0.01 * rows
            keys = (block.expressions[own][index].ref for _, own in sizing.graph.keys(other, 1 << index))
            columns = [ref.name for ref in keys if ref] if is_selective else []
        if columns and not any(each.columns[0] in columns for each in table.indexes):
            names = ", ".join(map(race.engine.quote, dict.fromkeys(columns)))
            text = f"Much of the time left goes into reading all of {table.name} for a few of its rows."
            yield Finding(text, f"CREATE INDEX CONCURRENTLY ON {table.name} ({names});")


def _collapse_limit(race: Race, outcome: Outcome) -> Iterator[Finding]:
    wider = next((each for each in race.engine.traits.alternatives if "join_collapse_limit" in each), None)
    relations = max(len(block.items) for block in race.analysis.joins)
    if not (wider and outcome.plan and outcome.native) or relations <= 8 or race.analysis.can_raise_early:
        return
    limit = min(outcome.native.seconds / 3, 1.0)
    if race.tuner.stopwatch.run(Plan(race.referee.original.sql, wider), limit).finished:
        fix = " ".join(f"SET {name} = {value};" for name, value in wider.items())
        text = f"It joins {relations} relations, past join_collapse_limit. Raising that alone gains 3x or more."
        yield Finding(text, fix)
