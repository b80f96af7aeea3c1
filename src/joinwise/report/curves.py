"""The training curves, as points to draw."""

from typing import NamedTuple

from joinwise.store import Store


class Chart(NamedTuple):
    title: str
    episodes: int
    points: str  # as SVG lists them
    levels: list[tuple[float, str]]  # the height and label of each grid line


def charts_in(store: Store) -> list[Chart]:
    return []
