"""Changes to the fastest plan so far that leave its join trees alone."""

from typing import NamedTuple

from joinwise.core.engine import Settings, Traits
from joinwise.optimizer.variants import PHYSICAL


class Refinement(NamedTuple):
    """More settings, or else the physical rule of this name."""

    name: str
    settings: Settings | None = None


def refinements(traits: Traits) -> list[Refinement]:
    return [*map(Refinement, PHYSICAL), *(Refinement(settings_label(each), each) for each in traits.refinements)]


def settings_label(settings: Settings) -> str:
    return ", ".join(f"{name}={value}" for name, value in settings.items())
