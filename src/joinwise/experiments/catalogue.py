"""The experiments that `joinwise reproduce` knows by name."""

from collections.abc import Callable

from joinwise.experiments.ablation import ablation
from joinwise.experiments.lab import Lab
from joinwise.experiments.planning_time import planning_time
from joinwise.experiments.results import Result
from joinwise.experiments.rewards import rewards
from joinwise.experiments.table1 import table1
from joinwise.experiments.training_queries import training_queries

EXPERIMENTS: dict[str, Callable[[Lab], Result]] = {
    "rewards": rewards,
    "planning-time": planning_time,
    "training-queries": training_queries,
    "table1": table1,
    "ablation": ablation,
}
