"""One statement of a workload."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Statement:
    name: str
    text: str  # as written, without the closing semicolon
    # Each sample maps every placeholder to an SQL literal. Positional ones are named "1", "2" and so on.
    samples: tuple[Mapping[str, str], ...] = ()
    seconds: float = 0.0  # the total time that a log saw it take
