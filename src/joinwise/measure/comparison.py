"""Runs a plan and the original on the same data, and tells whether the plan's answer is one that the query allows."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import Enum, auto

from joinwise.core.engine import Row
from joinwise.core.errors import Rejected, TimedOut, Unsupported
from joinwise.core.plan import Plan
from joinwise.measure.digests import Digest
from joinwise.measure.runner import Runner, Sink
from joinwise.measure.ties import Decided, TieCheck
from joinwise.sql.answers import OpenAnswer

_MOST_KEPT_ROWS = 100_000  # they are held in memory
_FIRST_TIES = 10_000  # under a LIMIT, the engine need not sort all the rows


class RowMatch(Enum):
    EQUAL = auto()
    DIFFERENT = auto()
    OPEN = auto()  # they differ, and the query allows more than one answer
    PENDING = auto()  # the original has not given rows to compare yet


@dataclass(frozen=True)
class RowComparison:
    """Use it inside a snapshot."""

    runner: Runner
    answer: OpenAnswer
    original: Plan
    plan: Plan
    limit: float  # for each run
    on_data: Callable[[str], str] = str  # makes a text read a slice

    @property
    def mismatch(self) -> RowMatch:
        """What it means if the rows differ."""
        return RowMatch.OPEN if self.answer.is_open else RowMatch.DIFFERENT

    def digest(self, plan: Plan) -> Digest:
        """Raises `TimedOut` and `Rejected`."""
        digest = Digest(self.answer.sort_keys, self.answer.unordered)
        self._run(plan, digest.add)
        return digest

    def agrees(self, change: Callable[[str], str] = str) -> bool:
        """Whether the two have the same rows, after this change to both texts."""
        with suppress(Rejected, TimedOut):  # such as for a column that cannot be sorted
            ours, theirs = (self.digest(replace(each, sql=change(each.sql))) for each in (self.plan, self.original))
            return ours.matches(theirs)
        return False

    def differs_only_in_ties(self, ours: Digest, theirs: Digest) -> bool:
        """For digests of the plan and the original that do not match."""
        if not self.answer.is_limited or ours.rows != theirs.rows:
            return False
        if ours.rows <= _MOST_KEPT_ROWS:
            with suppress(Rejected, TimedOut, Unsupported):
                return self._is_among_ties(theirs.rows)
        # Breaking the ties needs neither memory nor all of them, but fails where a rewrite has limits inside it.
        return self.agrees(self.answer.untied)

    def _is_among_ties(self, rows: int) -> bool:
        sql, offset, sort_keys = self.answer.unlimited(self.original.sql)
        kept: list[Row] = []
        self._run(self.plan, kept.extend)
        if not kept or len(kept) != rows:
            return False
        first = offset + rows + _FIRST_TIES
        for clause in (f"LIMIT {first}", ""):
            check = TieCheck(kept, offset, sort_keys, self.answer)
            with suppress(Decided):
                self._run(replace(self.original, sql=f"{sql}\n{clause}"), check.add)
            if check.is_allowed is not None or check.rows < first:
                break
        return bool(check.is_allowed)

    def _run(self, plan: Plan, sink: Sink) -> None:
        if not self.runner.run(replace(plan, sql=self.on_data(plan.sql)), self.limit, sink).finished:
            raise TimedOut("it ran out of time")
