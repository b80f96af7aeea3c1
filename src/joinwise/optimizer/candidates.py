"""Turns styles into whole plans for one statement."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import reduce
from math import inf

from joinwise.core.engine import Engine, Settings
from joinwise.core.plan import Plan, Script
from joinwise.core.space import Planner, PlanSpace, Subplan
from joinwise.cost.fitting import work_of
from joinwise.cost.physical import Coefficients, PhysicalCost
from joinwise.estimators.reading import KeyReader
from joinwise.optimizer.cardinalities import Sizing
from joinwise.optimizer.strategies import Strategy, strategies
from joinwise.optimizer.tweaks import Tweak, settings_label
from joinwise.sql.analysis import Analysis
from joinwise.sql.graph.block import Block
from joinwise.sql.rendering import Choice
from joinwise.sql.scans import Scans


@dataclass(frozen=True)
class Candidate:
    label: str
    script: Script
    settings: Settings
    fixed_slots: frozenset[int] = frozenset()
    choices: Mapping[Block, Choice] = field(default_factory=dict)  # empty for the query as written
    predicted: float | None = None  # seconds, where the cost model can say
    is_variation: bool = False  # it shows no kind of rewrite that an earlier candidate lacks
    tweaks: tuple[Tweak, ...] = ()
    reading: Analysis | None = None  # whose blocks the choices are for

    def plan(self, values: tuple[str, ...]) -> Plan:
        return Plan(self.script.fill(values), self.settings)


class Proposer:
    def __init__(
        self,
        engine: Engine,
        analysis: Analysis,
        coefficients: Callable[[], Coefficients],
        reader: KeyReader | None = None,
        planner: Planner | None = None,
    ) -> None:
        """With no reader, nothing is run."""
        self.engine, self.analysis, self.coefficients = engine, analysis, coefficients
        self.reader, self.planner = reader, planner
        self.deadline = inf  # for searching, on the monotonic clock
        self.sizings: dict[Block, Sizing] = {}
        # The race keeps it at the fastest so far. Tweaks are tried on it, and later candidates inherit its tweaks.
        self.leader: Candidate | None = None

    def __iter__(self) -> Iterator[Candidate]:
        seen: set[tuple[Script, str]] = set()
        is_limited = any(block.select.is_limited for each in self.analysis.readings for block in each.joins)
        for strategy in strategies(self.engine.traits, is_limited, self.planner):
            for candidate in self._candidates(strategy):
                self.leader = self.leader or candidate
                if (key := (candidate.script, repr(candidate.settings))) not in seen:
                    seen.add(key)
                    yield candidate

    def work(self, candidate: Candidate) -> list[float] | None:
        """What a run of it says about the prices. With several blocks, it cannot be told whose time it was."""
        has_one_block = candidate.reading and len(candidate.reading.blocks) == 1
        if not has_one_block or candidate.predicted is None or candidate.tweaks:
            return None
        ((block, choice),) = candidate.choices.items()
        sizing, coefficients = self.sizings[block], self.coefficients()
        rules = self.engine.traits.operators
        work = sizing.ask(
            lambda sizes: work_of(PlanSpace(sizes, PhysicalCost(coefficients), rules), choice.tree, coefficients)
        )
        return work if sizing.counter and not sizing.ran_out_of_time else None

    def _candidates(self, strategy: Strategy | Tweak | Settings) -> Iterable[Candidate]:
        if isinstance(strategy, Strategy):
            leading = self.leader.reading if self.leader and not strategy.is_broad else None
            readings = [leading] if leading else self.analysis.readings
            return (each for reading in readings for each in self.styled(strategy, reading))
        if isinstance(strategy, Tweak):
            return [self._tweaked(self.leader, strategy)] if self.leader and strategy not in self.leader.tweaks else []
        as_written = Candidate(f"as written, {settings_label(strategy)}", self.analysis.template.script, strategy)
        return [] if self.analysis.can_raise_early else [as_written]

    def _tweaked(self, candidate: Candidate, tweak: Tweak) -> Candidate:
        label, tweaks = f"{candidate.label} + {tweak.label}", (*candidate.tweaks, tweak)
        if not tweak.rewrite or not candidate.reading:
            settings = {**candidate.settings, **(tweak.settings or {})}
            return replace(candidate, label=label, tweaks=tweaks, settings=settings, is_variation=True)
        choices = {block: tweak.rewrite(choice) for block, choice in candidate.choices.items()}
        rewrite = candidate.reading.rewrite(choices)
        changes = replace(candidate, script=rewrite.script, fixed_slots=rewrite.fixed_slots, choices=choices)
        return replace(changes, label=label, tweaks=tweaks)

    def styled(self, strategy: Strategy, reading: Analysis) -> Iterator[Candidate]:
        if strategy.settings is not None and reading.can_raise_early:
            return
        found: dict[Block, list[Subplan]] = {}
        for block in reading.joins:
            if block not in self.sizings:
                inner = {each: Choice(plans[0].tree) for each, plans in found.items()}
                self.sizings[block] = Sizing.of(self.engine, Scans(reading.workshop, block, inner), self.reader)
            found[block] = self._search(strategy, block)
        for rank in range(max(map(len, found.values()))):
            plans = {block: ranked[min(rank, len(ranked) - 1)] for block, ranked in found.items()}
            # A subquery that is read whole before the first row would undo an early stop.
            choices = {
                block: Choice(plan.tree, probes_subqueries=strategy.stops_early and block.has_subquery_tests)
                for block, plan in plans.items()
            }
            label = strategy.label + (f" ({rank + 1})" if rank else "")
            leader = self.leader.choices if self.leader and self.leader.reading is reading else {}
            leading = {block: Choice(each.tree) for block, each in leader.items()}
            yield replace(self._candidate(label, strategy, reading, choices), is_variation=bool(rank or strategy.doubt))
            # With several blocks, a style may suit one of them and not the others.
            changed = [block for block in leading if leading[block] != choices[block]]
            if len(changed) > 1 and not rank:
                for block in sorted(changed, key=lambda block: -plans[block].cost)[:2]:
                    yield self._candidate(
                        f"{label}, in one block", strategy, reading, {**leading, block: choices[block]}
                    )

    def _search(self, strategy: Strategy, block: Block) -> list[Subplan]:
        key = block.select.sort_key
        start = 1 << block.position[key.item] if key and key.item in block.position and block.select.is_limited else 0
        return self.sizings[block].ask(lambda sizes: strategy.search(sizes, self.coefficients(), start, self.deadline))

    def _candidate(
        self, label: str, strategy: Strategy, reading: Analysis, choices: Mapping[Block, Choice]
    ) -> Candidate:
        rewrite = reading.rewrite(choices)
        label += f", {how.value}" if (how := reading.workshop.unfolding) else ""
        settings = self.engine.forcing(rewrite.methods) if strategy.settings is None else strategy.settings
        is_predictable = strategy.settings is None and not strategy.stops_early
        predicted = sum(self._cost(block, choice) for block, choice in choices.items()) if is_predictable else None
        candidate = Candidate(label, rewrite.script, settings, rewrite.fixed_slots, choices, predicted, reading=reading)
        inherited = self.leader.tweaks if self.leader and not strategy.stops_early else ()
        return reduce(
            self._tweaked, (each for each in inherited if each.rewrite or strategy.settings is None), candidate
        )

    def _cost(self, block: Block, choice: Choice) -> float:
        def cost(space: PlanSpace) -> float:
            return space.total(space.price(choice.tree))

        model, rules = PhysicalCost(self.coefficients()), self.engine.traits.operators
        return self.sizings[block].ask(lambda sizes: cost(PlanSpace(sizes, model, rules)))


def unraced(engine: Engine, analysis: Analysis, count: int) -> list[Plan]:
    """The first plans that a race would try, had it only the engine's estimates. One of each kind comes first."""
    if not analysis.readings:
        return []
    coefficients = Coefficients(**engine.traits.coefficients)
    valid = (
        each
        for each in Proposer(engine, analysis, lambda: coefficients)
        if analysis.has_same_columns(each.plan(analysis.values).sql)
    )
    chosen: list[Plan] = []
    variations: list[Plan] = []
    for candidate in valid:
        (variations if candidate.is_variation else chosen).append(candidate.plan(analysis.values))
        if len(chosen) == count:
            break
    return (chosen + variations)[:count]
