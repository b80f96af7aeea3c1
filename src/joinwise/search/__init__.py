"""Classical planners."""

from joinwise.core.space import Planner
from joinwise.search.dynamic import Dynamic, Shape
from joinwise.search.exhaustive import Exhaustive
from joinwise.search.greedy import Greedy
from joinwise.search.quickpick import QuickPick

PLANNERS: dict[str, Planner] = {
    "exhaustive": Exhaustive(),
    "left-deep": Dynamic(Shape.LEFT_DEEP),
    "zig-zag": Dynamic(Shape.ZIG_ZAG),
    "quickpick": QuickPick(),
    "greedy": Greedy(),
}
