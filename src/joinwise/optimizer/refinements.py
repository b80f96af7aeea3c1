"""Changes to the fastest plan so far that leave its join trees alone."""

from typing import NamedTuple

from joinwise.core.engine import Settings, Traits
from joinwise.sql.rules import PHYSICAL


class Refinement(NamedTuple):
    """More settings, or else the physical rule of this name."""

    name: str
    settings: Settings | None = None


def refinements(traits: Traits) -> list[Refinement]:
    return [
        *(Refinement(rule.name) for rule in PHYSICAL),
        *(Refinement(settings_label(each, traits), each) for each in traits.refinements),
    ]


def settings_label(settings: Settings, traits: Traits) -> str:
    """Every setting comes with JIT turned off, so that is said only where it is the only one."""
    names = [name for name in settings if not (traits.jit and name in traits.jit.off)] or settings
    return ", ".join(f"{name}={settings[name]}" for name in names)
