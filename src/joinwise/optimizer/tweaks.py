"""Changes to the fastest plan so far that leave its trees alone."""

from collections.abc import Callable
from typing import NamedTuple

from joinwise.core.engine import Settings, Traits
from joinwise.sql.rendering import Choice


class Tweak(NamedTuple):
    """Either a rewrite of every block, or more settings."""

    label: str
    rewrite: Callable[[Choice], Choice] | None = None
    settings: Settings | None = None


_REWRITES = (
    Tweak("probed subqueries", lambda choice: choice._replace(probes_subqueries=True)),
    Tweak("count early", lambda choice: choice._replace(counts_early=True)),
    Tweak("sort last", lambda choice: choice._replace(sorts_last=True)),
    Tweak("shared scans", lambda choice: choice._replace(shares_scans=True)),
    Tweak("distinct by hashing", lambda choice: choice._replace(counts_reduced=True)),
    Tweak("sort early", lambda choice: choice._replace(sorts_early=True)),
    Tweak("shared sub-joins", lambda choice: choice._replace(names_subjoins=True)),
    Tweak("build sides", lambda choice: choice._replace(steers_builds=True)),
)


def tweaks(traits: Traits) -> list[Tweak]:
    return [*_REWRITES, *(Tweak(settings_label(each), settings=each) for each in traits.tweaks)]


def settings_label(settings: Settings) -> str:
    return ", ".join(f"{name}={value}" for name, value in settings.items())
