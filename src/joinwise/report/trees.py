"""Lays a join tree out for drawing: each subtree as close to its neighbour as their outlines allow."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest
from math import log10
from typing import NamedTuple

from joinwise.core.outcome import Sketch

# In pixels. The style sheet's font sizes go with them.
BOX_HEIGHT, _LEVEL, _GAP, _MARGIN = 36, 56, 14, 4
_LETTER, _SMALL_LETTER, _PADDING = 7.5, 6.0, 18
_LONGEST_LABEL = 28
# An estimate that is off by this factor is marked.
_FAR_OFF = 4


@dataclass(frozen=True)
class Box:
    sketch: Sketch
    x: float  # of its middle
    y: float  # of its top
    parent: "Box | None"

    @property
    def label(self) -> str:
        return _label(self.sketch)

    @property
    def sizes(self) -> str:
        return _sizes(self.sketch)

    @property
    def width(self) -> float:
        return _width(self.sketch)

    @property
    def kind(self) -> str:
        sketch = self.sketch
        if not sketch.children:
            return "table"
        if sketch.rows is not None and sketch.estimate is not None:
            low, high = sorted((max(sketch.rows, 1), max(sketch.estimate, 1)))
            if high >= _FAR_OFF * low:
                return "misjudged"
        return "reduce" if len(sketch.children) == 1 else "join"

    @property
    def flow(self) -> float:
        """The thickness of the line to its parent."""
        return 1 + log10(1 + (self.sketch.rows or 0)) ** 2 / 5


class Drawing(NamedTuple):
    boxes: list[Box]
    width: float
    height: float


class _Shape(NamedTuple):
    sketch: Sketch
    children: list[tuple[float, "_Shape"]]  # each with its offset from this node's middle
    outline: list[tuple[float, float]]  # the left and right edge at each depth


def drawing(sketch: Sketch) -> Drawing:
    shape = _shape(sketch)
    left, right = min(edge for edge, _ in shape.outline), max(edge for _, edge in shape.outline)
    boxes = list(_boxes(shape, _MARGIN - left, _MARGIN, None))
    return Drawing(boxes, right - left + 2 * _MARGIN, (len(shape.outline) - 1) * _LEVEL + BOX_HEIGHT + 2 * _MARGIN)


def short_count(rows: float) -> str:
    rounded = float(f"{rows:.3g}")
    for unit, size in (("T", 1e12), ("B", 1e9), ("M", 1e6), ("k", 1e3)):
        if rounded >= size:
            return f"{rounded / size:g}{unit}"
    return f"{rows:.0f}"


def _shape(sketch: Sketch) -> _Shape:
    placed: list[tuple[float, _Shape]] = []
    below: list[tuple[float, float]] = []
    for child in map(_shape, sketch.children):
        offset = max(
            (right - left + _GAP for (_, right), (left, _) in zip(below, child.outline, strict=False)), default=0
        )
        moved = [(left + offset, right + offset) for left, right in child.outline]
        below = [((old or new)[0], (new or old)[1]) for old, new in zip_longest(below, moved)]
        placed.append((offset, child))
    middle, half = placed[-1][0] / 2 if placed else 0, _width(sketch) / 2
    outline = [(-half, half), *((left - middle, right - middle) for left, right in below)]
    return _Shape(sketch, [(offset - middle, child) for offset, child in placed], outline)


def _boxes(shape: _Shape, x: float, y: float, parent: Box | None) -> Iterator[Box]:
    yield (box := Box(shape.sketch, x, y, parent))
    for offset, child in shape.children:
        yield from _boxes(child, x + offset, y + _LEVEL, box)


def _label(sketch: Sketch) -> str:
    return sketch.label if len(sketch.label) <= _LONGEST_LABEL else f"{sketch.label[: _LONGEST_LABEL - 1]}…"


def _sizes(sketch: Sketch) -> str:
    sizes = [f"{short_count(sketch.rows)} rows"] if sketch.rows is not None else []
    sizes += [f"est. {short_count(sketch.estimate)}"] if sketch.estimate is not None else []
    return " · ".join(sizes)


def _width(sketch: Sketch) -> float:
    return max(_LETTER * len(_label(sketch)), _SMALL_LETTER * len(_sizes(sketch))) + _PADDING
