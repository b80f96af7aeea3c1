"""Shares the budget between the statements of a workload."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from joinwise.core.errors import Rejected, TimedOut, Unsupported
from joinwise.core.outcome import Outcome, Verdict
from joinwise.core.statement import Statement
from joinwise.sql.analysis import Analysis
from joinwise.sql.lexer import code
from joinwise.sql.safety import check_shape
from joinwise.sql.template import Template, template_of
from joinwise.tuning.contest import Contest
from joinwise.tuning.drawing import drawn_sample
from joinwise.tuning.generalizing import Values, generalize
from joinwise.tuning.stopwatch import BudgetSpent
from joinwise.tuning.tuner import Tuner

Progress = Callable[[str, Outcome], None]

# Sets of values of one template that get a race each. The others are served if a pin can be widened to them.
_RACES_PER_TEMPLATE = 6
_LEAST_ALLOWANCE = 1.0
# Of the budget, what is kept from racing for widening pins and explaining them.
_CLOSING_SHARE = 0.08


@dataclass
class Entry:
    template: Template
    values: Values | None  # None until they are drawn
    outcome: Outcome
    siblings: list["Entry"]  # all of its template, itself included
    stake: float = 0.0  # seconds that a log saw it take
    contest: Contest | None = None
    twins: list[Outcome] = field(default_factory=list)  # of the same statement, met again


class Schedule:
    def __init__(self, tuner: Tuner, statements: Sequence[Statement], progress: Progress) -> None:
        self.tuner, self.progress = tuner, progress
        self.stopwatch = tuner.stopwatch
        self._outcomes: list[Outcome] = []
        self._templates: dict[str, list[Entry]] = {}
        self._entries: dict[tuple[str, Values | None], Entry] = {}
        for statement in statements:
            self._add(statement)

    @property
    def outcomes(self) -> list[Outcome]:
        """One for each statement and sample, in the order of the input, as they stand."""
        for entry in self._entries.values():
            for twin in entry.twins:
                vars(twin).update(vars(entry.outcome), name=twin.name)
        return self._outcomes

    def run(self) -> None:
        budget = self.stopwatch.remaining
        with suppress(BudgetSpent):
            self._begin_all()
            while (spare := self.stopwatch.remaining - self._closing_seconds(budget)) > 0 and (
                entry := self._most_deserving()
            ):
                self._step(
                    entry, "racing", Contest.improve, min(max(entry.outcome.tuning_seconds, _LEAST_ALLOWANCE), spare)
                )
            self._close()

    def _closing_seconds(self, budget: float) -> float:
        settling = sum(entry.contest.settling_seconds for entry in self._contested() if entry.contest)
        return _CLOSING_SHARE * budget + min(settling, 0.25 * budget)

    def _add(self, statement: Statement) -> None:
        template = template_of(statement.text)
        samples = statement.samples or ({},)
        for number, sample in enumerate(samples, 1):
            outcome = Outcome(statement.name + (f"#{number}" if len(samples) > 1 else ""), "")
            self._outcomes.append(outcome)
            try:
                # The text of a statement that is not a query is kept nowhere: it could set a password.
                check_shape(code(statement.text))
                values = template.values(sample) if sample or not template.parameters else None
            except Rejected as error:
                outcome.verdict, outcome.reason = Verdict.REJECTED, str(error)
                continue
            except Unsupported as error:
                outcome.verdict, outcome.reason = Verdict.SKIPPED, str(error)
                continue
            outcome.sql = template.fill(values) if values is not None else statement.text
            if entry := self._entries.get((template.key, values)):
                entry.twins.append(outcome)
            else:
                siblings = self._templates.setdefault(template.key, [])
                entry = self._entries[template.key, values] = Entry(template, values, outcome, siblings)
                siblings.append(entry)
            entry.stake += statement.seconds / len(samples)

    def _begin_all(self) -> None:
        """Every template gets a turn before any gets a second, those with most at stake first."""
        groups = sorted(self._templates.values(), key=lambda group: (-sum(each.stake for each in group), -len(group)))
        pinned = {pin.template for pin in self.tuner.store.pins(self.tuner.engine.dialect)}
        groups.sort(key=lambda group: group[0].template.key in pinned)
        for group in groups:
            for entry in group[_RACES_PER_TEMPLATE:]:
                entry.outcome.reason = "other values of its template were tuned in its place"
        queue = [group[turn] for turn in range(_RACES_PER_TEMPLATE) for group in groups if turn < len(group)]
        for position, entry in enumerate(queue):
            self.stopwatch.check()
            # Early statements read the keys that later ones find cached, so they may take more than an even share.
            share = 2.5 * self.stopwatch.remaining / (len(queue) - position)
            if self._open(entry):
                self._step(
                    entry, "racing", Contest.begin, min(max(share, _LEAST_ALLOWANCE), 0.6 * self.stopwatch.remaining)
                )

    def _open(self, entry: Entry) -> bool:
        self.progress("reading", entry.outcome)
        try:
            if entry.values is None:
                entry.values = drawn_sample(self.stopwatch, entry.template)
                entry.outcome.sql = entry.template.fill(entry.values)
            analysis = Analysis(self.tuner.engine, entry.template, entry.values)
            entry.contest = Contest(self.tuner, analysis, entry.outcome)
        except (Rejected, Unsupported, TimedOut) as error:
            entry.outcome.verdict = Verdict.REJECTED if isinstance(error, Rejected) else Verdict.SKIPPED
            entry.outcome.reason = str(error)
            self.progress("done", entry.outcome)
        return entry.contest is not None

    def _most_deserving(self) -> Entry | None:
        """Time goes where the time is, but with diminishing returns, since a short query is also cheap to improve."""

        def claim(entry: Entry) -> float:
            outcome, contest = entry.outcome, entry.contest
            if (not outcome.seconds and not (outcome.native and outcome.native.finished)) or (
                contest and contest.is_pending
            ):
                return 4 / outcome.tuning_seconds
            seconds = outcome.seconds or (outcome.native.seconds if outcome.native else 1.0)
            calls = max(1 + len(entry.twins), entry.stake / outcome.native.seconds if outcome.native else 1)
            return float((seconds * calls) ** 0.3 / outcome.tuning_seconds)

        return max(
            (entry for entry in self._contested() if entry.contest and entry.contest.is_open), key=claim, default=None
        )

    def _close(self) -> None:
        entries = sorted(self._contested(), key=lambda entry: entry.outcome.seconds or 0.0)
        for position, entry in enumerate(entries):
            self._step(entry, "confirming", Contest.settle, 0.3 * self.stopwatch.remaining / (len(entries) - position))
        for position, entry in enumerate(entries):
            self._step(entry, "explaining", Contest.explain, 0.3 * self.stopwatch.remaining / (len(entries) - position))
        # An application's templates come first: they are the ones that will be run with other values.
        for entry in sorted(entries, key=lambda entry: (not entry.template.parameters, -len(entry.siblings))):
            samples = [each.values for each in entry.siblings if each.values is not None]
            self._step(entry, "widening", partial(generalize, samples=samples), 0.1 * self.stopwatch.remaining)
        for position, entry in enumerate(entries):
            self._step(
                entry,
                "timing",
                Contest.time_native,
                min(30.0, 0.8 * self.stopwatch.remaining / (len(entries) - position) ** 0.5),
            )

    def _contested(self) -> Iterator[Entry]:
        rejected = (Verdict.REJECTED, Verdict.SKIPPED)
        return (entry for entry in self._entries.values() if entry.contest and entry.outcome.verdict not in rejected)

    def _step(self, entry: Entry, phase: str, action: Callable[[Contest, float], None], allowance: float) -> None:
        assert entry.contest
        self.stopwatch.check()
        self.progress(phase, entry.outcome)
        entry.contest.step(action, allowance)
        self.progress("done", entry.outcome)
