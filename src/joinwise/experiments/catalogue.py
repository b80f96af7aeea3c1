"""The experiments that `joinwise reproduce` knows by name."""

from collections.abc import Callable

from joinwise.experiments.ablation import ablation
from joinwise.experiments.lab import Lab
from joinwise.experiments.latent import latent_agents
from joinwise.experiments.native_planning import planning_time_with_postgres
from joinwise.experiments.results import Result
from joinwise.experiments.rewards import rewards
from joinwise.experiments.selections import selection_sizes
from joinwise.experiments.site import Site
from joinwise.experiments.subjoins import subjoin_sizes
from joinwise.experiments.table1 import table1
from joinwise.experiments.training_queries import training_queries

EXPERIMENTS: dict[str, Callable[[Lab], Result]] = {
    "rewards": rewards,
    "planning-time": planning_time_with_postgres,
    "training-queries": training_queries,
    "table1": table1,
    "ablation": ablation,
}
LIVE_EXPERIMENTS: dict[str, Callable[[Site], Result]] = {
    "selections": selection_sizes,
    "subjoins": subjoin_sizes,
    "latent": latent_agents,
}
