"""Says where a statement's time goes, where the engine went wrong, and what would fix the cause."""

from collections.abc import Iterator
from dataclasses import replace
from math import log

from joinwise.core.errors import TimedOut
from joinwise.core.outcome import Finding, Outcome, PlanNode
from joinwise.core.plan import Plan
from joinwise.core.tree import JoinTree, Method, joins
from joinwise.optimizer.cardinalities import BlockCardinalities
from joinwise.sql.graph.block import Block
from joinwise.sql.ir.expressions import held_column
from joinwise.tuning.race import Race
from joinwise.tuning.search import Search

_MOST_OF_THE_TIME = 0.7
_NOTICEABLE_SECONDS = 0.05
_LARGE_TABLE = 50_000
_FEW = 0.01  # of a table's rows


def findings(race: Race, outcome: Outcome, allowance: float) -> Iterator[Finding]:
    search = race.search
    if outcome.native_tree:
        yield from _worst_estimate(outcome.native_tree)
    stale = {table: None for each in search.cardinalities.blocks.items() for table in _stale_tables(*each)}
    for table in stale:
        yield Finding(f"The statistics of {table} are missing or stale.", f"ANALYZE {table};")
    best = next((each.candidate for each in race.finished if each.candidate.trees), search.first)
    # A scan is costed, so it is set against the plan's cost where there is one. A measured time varies with the load.
    seconds = (best and best.predicted) or outcome.seconds or (outcome.native and outcome.native.seconds)
    if best and seconds and Method.LOOKUP in race.traits.operators.methods:
        for block, tree in best.trees.items():
            yield from _missing_indexes(search, block, tree, seconds)
    yield from _collapse_limit(race, outcome)
    if not outcome.plan and outcome.native and _NOTICEABLE_SECONDS < outcome.native.seconds < allowance:
        yield from _time_outside_joins(search, 3 * outcome.native.seconds + 0.1)


def _time_outside_joins(search: Search, limit: float) -> Iterator[Finding]:
    """One step, neither a scan nor a join, that takes most of the time and is slow for each of its rows."""
    runner = search.tuner.runner
    runner.check()
    try:
        operators = list(search.engine.profile(Plan(search.analysis.source.text), min(limit, runner.remaining)).walk())
    except TimedOut:
        return
    total = sum(node.seconds or 0.0 for node in operators)
    slowest = max(operators, key=lambda node: node.seconds or 0.0)
    seconds, rows = slowest.seconds or 0.0, max(1.0, sum(child.rows or 0.0 for child in slowest.children))
    is_costly = seconds > max(_MOST_OF_THE_TIME * total, 10 * search.tuner.coefficients.deliver * rows)
    if is_costly and not slowest.is_join and not slowest.table:
        yield Finding(
            f"{seconds / total:.0%} of the native plan's time goes into {slowest.name}. "
            "Cheaper expressions there, or fewer rows reaching it, would help."
        )


def _worst_estimate(tree: PlanNode) -> Iterator[Finding]:
    def walk(node: PlanNode) -> list[PlanNode]:
        return [each for child in node.children for each in walk(child)] + [node]

    def error(node: PlanNode) -> float:
        known = node.rows is not None and node.estimate is not None
        return abs(log(max(node.rows or 0, 1) / max(node.estimate or 0, 1))) if known else 0.0

    worst = max(walk(tree), key=error)
    if error(worst) > log(2):
        leaves = ", ".join(node.label for node in walk(worst) if not node.children)
        truth = f"not {worst.rows:,.0f}" if worst.is_exact else f"where a sample gives an estimate of {worst.rows:,.0f}"
        yield Finding(f"The worst estimate is for the join of {leaves}: {worst.estimate:,.0f} rows, {truth}.")


def _stale_tables(block: Block, cardinalities: BlockCardinalities) -> Iterator[str]:
    for index, source in enumerate(block.tables):
        if (table := source.table) and not table.is_view:
            size = cardinalities.counter.counted.get(1 << index) if cardinalities.counter else None
            # Rows that were loaded and analysed in one transaction are all still counted as changed.
            changed = table.changed_rows if abs(table.changed_rows - table.rows) > 0.02 * table.rows else 0
            if max(changed * 2, size[0] / 2 if size else 0) > table.rows + 1000:
                yield table.name


def _missing_indexes(search: Search, block: Block, tree: JoinTree, seconds: float) -> Iterator[Finding]:
    """A large table that is read whole for the sake of a few rows, and that takes much of the remaining time."""
    cardinalities = search.cardinalities.blocks[block]
    graph = cardinalities.estimates.graph
    sizes = cardinalities.counter.counted if cardinalities.counter else {}
    for index, (source, relation) in enumerate(zip(block.tables, graph.relations, strict=True)):
        own = 1 << index
        join = next(each for each in joins(tree) if own in (each.left.relations, each.right.relations))
        other, kept = join.relations & ~own, sizes.get(own, (relation.rows,))[0]
        rows = max(relation.rows, kept)
        # Stale statistics understate the effort too, and the engine charges a hundredth of its unit for a row.
        scan_seconds = max(relation.effort, rows / 100) * search.tuner.coefficients.effort
        is_looked_up = join.method is Method.LOOKUP and join.right.relations == own
        if (
            not source.table
            or source.table.is_view
            or is_looked_up
            or rows < _LARGE_TABLE
            or scan_seconds < seconds / 4
        ):
            continue
        refs = [ref for ref in map(held_column, block.filters[index]) if ref and kept < _FEW * rows]
        if not refs and sizes.get(other, (rows, rows))[1] < _FEW * rows:
            refs = [ref for _, key in graph.keys(other, own) if (ref := block.column(key, index))]
        columns = list(dict.fromkeys(ref.name for ref in refs))
        if columns and not any(each.columns[0] in columns for each in source.table.indexes):
            names = ", ".join(map(search.engine.quote, columns))
            text = f"Much of the time left goes into reading all of {source.table.name} for a few of its rows."
            yield Finding(text, f"CREATE INDEX CONCURRENTLY ON {source.table.name} ({names});")


def _collapse_limit(race: Race, outcome: Outcome) -> Iterator[Finding]:
    wider = next((each for each in race.traits.alternatives if "join_collapse_limit" in each), None)
    analysis = race.search.analysis
    relations = max((len(block.tables) for block in analysis.blocks), default=0)
    if (
        not (wider and outcome.plan and outcome.native)
        or relations <= 8
        or analysis.can_raise_early
        or not analysis.allows_settings
    ):
        return
    limit = min(outcome.native.seconds / 3, 1.0)
    if race.runner.run(replace(race.verifier.original, settings=wider), limit).finished:
        fix = " ".join(f"SET {name} = {value};" for name, value in wider.items())
        text = f"It joins {relations} relations, past join_collapse_limit. Raising that alone gains 3x or more."
        yield Finding(text, fix)
