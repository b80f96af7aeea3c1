"""Cardinalities that were written down earlier."""

from collections.abc import Mapping

from joinwise.core.estimator import Estimator
from joinwise.core.graph import JoinGraph


class RecordedSizes(Estimator):
    def __init__(self, graph: JoinGraph, sizes: Mapping[int, float]) -> None:
        self.graph = graph
        self.sizes = sizes

    def rows(self, relations: int) -> float:
        return self.sizes[relations]
