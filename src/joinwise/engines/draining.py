"""Times a query to its last row."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from time import perf_counter

from joinwise.core.engine import Row

BATCH = 2000

Sink = Callable[[Sequence[Row]], None]


def drain(batches: Iterable[Sequence[Row]], sink: Sink | None) -> float:
    """The seconds that lazy batches take to come, less those spent in the sink."""
    start, aside = perf_counter(), 0.0
    for batch in batches:
        if sink:
            aside -= perf_counter()
            sink(batch)
            aside += perf_counter()
    return perf_counter() - start - aside


def batched(rows: Iterator[Row]) -> Iterator[Sequence[Row]]:
    while batch := list(islice(rows, BATCH)):
        yield batch
