"""The curves of the store's latest training, as points to draw."""

import json
import logging
from collections.abc import Sequence
from math import ceil, isfinite
from statistics import fmean
from typing import NamedTuple

from joinwise.store import Store
from joinwise.store.models import ModelFiles

log = logging.getLogger("joinwise")

_WIDTH, _HEIGHT = 300, 120  # as in the template
_MOST_POINTS = 50
_TITLES = {
    "costs": "Plan cost (the greedy plan's is 1)",
    "losses": "Loss",
    "epsilons": "Exploration rate",
}


class Chart(NamedTuple):
    title: str
    episodes: int
    points: str  # as SVG lists them
    levels: list[tuple[float, str]]  # the height and label of each grid line


def charts_in(store: Store) -> list[Chart]:
    path = ModelFiles(store.folder).curves
    try:
        curves = json.loads(path.read_bytes())
        return [chart for name, title in _TITLES.items() if (chart := _chart(title, curves[name]))]
    except FileNotFoundError:
        return []
    except (OSError, ValueError, KeyError, TypeError) as error:
        log.warning("the training curves are left out, because %s cannot be read: %s", path, error)
        return []


def _chart(title: str, values: Sequence[float]) -> Chart | None:
    """Single episodes are too noisy to read, so each point is the mean of several."""
    step = max(1, ceil(len(values) / _MOST_POINTS))
    windows = {start: list(filter(isfinite, values[start : start + step])) for start in range(0, len(values), step)}
    means = {min(start + step, len(values)): fmean(window) for start, window in windows.items() if window}
    if len(means) < 2:
        return None
    top = max(means.values()) or 1.0
    points = (f"{_WIDTH * at / len(values):.1f},{_HEIGHT * (1 - mean / top):.1f}" for at, mean in means.items())
    levels = [(_HEIGHT * (1 - share), f"{share * top:.2g}") for share in (0, 0.5, 1)]
    return Chart(title, len(values), " ".join(points), levels)
