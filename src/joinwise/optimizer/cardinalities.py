"""Gives each block of a statement the best cardinalities that can be had."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TypeVar

from joinwise.core.deadline import Deadline
from joinwise.core.engine import Engine
from joinwise.core.errors import Rejected, TimedOut, Unsupported
from joinwise.core.estimator import Estimator
from joinwise.estimators.counting import Counter
from joinwise.estimators.engine import TextbookEstimates
from joinwise.estimators.reading import KeyReader
from joinwise.estimators.statistics import measured_graph
from joinwise.sql.analysis import Trees, Variant
from joinwise.sql.graph.block import Block
from joinwise.sql.scans import Scans

_Answer = TypeVar("_Answer")


@dataclass
class BlockCardinalities:
    """Counts while counting works, and else estimates."""

    estimates: Estimator
    counter: Counter | None
    ran_out_of_time: bool = False

    def ask(self, question: Callable[[Estimator], _Answer], deadline: Deadline) -> _Answer:
        if self.counter and not self.ran_out_of_time:
            try:
                return question(_under(deadline, self.counter))
            except TimedOut:
                self.ran_out_of_time = True
            except (Rejected, Unsupported):  # a filter raised on a row that the query's own plan never reads
                self.counter = None
        return question(self.estimates)

    def count(self, relations: int, deadline: Deadline) -> tuple[float, float] | None:
        with suppress(TimedOut, Rejected, Unsupported):
            if self.counter and self.counter.applies_every_condition(relations):
                _under(deadline, self.counter).rows(relations)
        return self.known(relations)

    def known(self, relations: int) -> tuple[float, float] | None:
        """The rows and groups of a sub-join, if they have been counted with all of its conditions applied."""
        counter = self.counter
        return counter.counted.get(relations) if counter and counter.applies_every_condition(relations) else None

    def is_exact(self, relations: int) -> bool:
        return bool(self.counter and self.counter.is_exact(relations))


@dataclass
class Cardinalities:
    """Those of one statement. With no reader, nothing is run."""

    engine: Engine
    reader: KeyReader | None = None
    # In place of the engine's estimates. It is also given the estimators of the blocks inside.
    estimator: Callable[[Scans, Mapping[Block, Estimator]], Estimator] | None = None
    blocks: dict[Block, BlockCardinalities] = field(default_factory=dict)

    def of(self, variant: Variant, block: Block, inner: Trees) -> BlockCardinalities:
        """`inner` are the trees by which the subqueries among its relations are read."""
        if block not in self.blocks:
            scans = Scans(variant, block, inner)
            if self.estimator:
                estimates = self.estimator(scans, {each: self.blocks[each].estimates for each in inner})
            else:
                estimates = TextbookEstimates(measured_graph(self.engine, scans))
            # What depends on another row cannot be read on its own.
            counter = Counter(self.reader, scans, estimates.graph) if self.reader and not block.is_correlated else None
            self.blocks[block] = BlockCardinalities(estimates, counter)
        return self.blocks[block]


def _under(deadline: Deadline, counter: Counter) -> Counter:
    """An estimator's questions take no deadline, so it is handed over before them."""
    counter.deadline, counter.reader.deadline = deadline, min(deadline)
    return counter
