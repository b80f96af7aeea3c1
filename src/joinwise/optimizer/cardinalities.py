"""Gives each block of a statement its best available sizes, and searches with them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from joinwise.core.engine import Engine
from joinwise.core.errors import Rejected, TimedOut, Unsupported
from joinwise.core.estimator import Estimator
from joinwise.core.graph import JoinGraph
from joinwise.estimators.counting import Counter
from joinwise.estimators.engine import TextbookEstimates
from joinwise.estimators.reading import KeyReader
from joinwise.estimators.statistics import measured_graph
from joinwise.sql.scans import Scans

_Answer = TypeVar("_Answer")


@dataclass
class Sizing:
    """Counts if there is a reader and counting works, and else falls back on the engine's estimates."""

    scans: Scans
    graph: JoinGraph
    estimates: Estimator
    counter: Counter | None
    ran_out_of_time: bool = False

    @classmethod
    def of(cls, engine: Engine, scans: Scans, reader: KeyReader | None) -> "Sizing":
        graph = measured_graph(engine, scans)
        block = scans.block
        # What depends on another row cannot be read on its own.
        is_countable = reader and not block.select.outer_refs and not any(item.source.refs for item in block.items)
        counter = Counter(reader, scans, graph) if reader and is_countable else None
        return cls(scans, graph, TextbookEstimates(graph), counter)

    def ask(self, question: Callable[[Estimator], _Answer]) -> _Answer:
        if self.counter and not self.ran_out_of_time:
            try:
                return question(self.counter)
            except TimedOut:
                self.ran_out_of_time = True
            except (Rejected, Unsupported):  # a filter raised on a row that the query's own plan never reads
                self.counter = None
        return question(self.estimates)
