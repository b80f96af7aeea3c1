"""Says where a statement's time goes, where the engine went wrong, and what would fix the cause."""

from collections.abc import Iterator
from math import log

from joinwise.core.errors import TimedOut
from joinwise.core.outcome import Finding, Outcome, Sketch
from joinwise.core.plan import Plan
from joinwise.core.tree import JoinTree, Method, joins
from joinwise.optimizer.cardinalities import Sizing
from joinwise.sql.graph.block import Block
from joinwise.tuning.race import Race

_MOST_OF_THE_TIME = 0.7
_NOTICEABLE_SECONDS = 0.05
_LARGE_TABLE = 50_000
_FEW = 0.01  # of a table's rows


def time_outside_joins(race: Race) -> Finding | None:
    """Where a slow query's time goes, if it is not into scans and joins, and not for want of fewer rows."""
    native = race.verifier.native
    if not native or native.seconds < _NOTICEABLE_SECONDS:
        return None
    limit = min(3 * native.seconds + 0.1, race.tuner.runner.remaining)
    try:
        operators = list(race.engine.profile(race.verifier.original, limit).walk())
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
        or share * total / rows < 10 * race.tuner.coefficients().deliver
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
    # A scan is priced, so it is set against the plan's price where there is one. A measured time varies with the load.
    seconds = (best and best.predicted) or outcome.seconds or (outcome.native and outcome.native.seconds)
    if best and seconds and race.analysis.workshop.dialect.has_probes:
        for block, choice in best.choices.items():
            yield from _missing_indexes(race, block, choice.tree, seconds)
    yield from _collapse_limit(race, outcome)
    yield from (Finding(f"A part is left as written: {why}.") for why in race.analysis.left_alone[:3])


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
    sizes = sizing.counter.sizes if sizing.counter else {}
    for index, (item, relation) in enumerate(zip(block.items, sizing.graph.relations, strict=True)):
        own = 1 << index
        join = next(each for each in joins(tree) if own in (each.left.relations, each.right.relations))
        other, kept = join.relations & ~own, sizes.get(own, (relation.rows,))[0]
        rows = max(relation.rows, kept)
        # Stale statistics understate the effort too, and the engine charges a hundredth of its unit for a row.
        scan_seconds = max(relation.effort, rows / 100) * race.tuner.coefficients().effort
        is_probed = join.method is Method.LOOKUP and join.right.relations == own
        if not item.table or item.table.is_view or is_probed or rows < _LARGE_TABLE or scan_seconds < seconds / 4:
            continue
        refs = [each.pins for each in block.filters[item] if each.pins and kept < _FEW * rows]
        if not refs and sizes.get(other, (rows, rows))[1] < _FEW * rows:
            refs = [ref for _, key in sizing.graph.keys(other, own) if (ref := block.expressions[key][index].ref)]
        columns = list(dict.fromkeys(ref.name for ref in refs))
        if columns and not any(each.columns[0] in columns for each in item.table.indexes):
            names = ", ".join(map(race.engine.quote, columns))
            text = f"Much of the time left goes into reading all of {item.table.name} for a few of its rows."
            yield Finding(text, f"CREATE INDEX CONCURRENTLY ON {item.table.name} ({names});")


def _collapse_limit(race: Race, outcome: Outcome) -> Iterator[Finding]:
    wider = next((each for each in race.engine.traits.alternatives if "join_collapse_limit" in each), None)
    relations = max(len(block.items) for block in race.analysis.blocks)
    if not (wider and outcome.plan and outcome.native) or relations <= 8 or race.analysis.can_raise_early:
        return
    limit = min(outcome.native.seconds / 3, 1.0)
    if race.tuner.runner.run(Plan(race.verifier.original.sql, wider), limit).finished:
        fix = " ".join(f"SET {name} = {value};" for name, value in wider.items())
        text = f"It joins {relations} relations, past join_collapse_limit. Raising that alone gains 3x or more."
        yield Finding(text, fix)
