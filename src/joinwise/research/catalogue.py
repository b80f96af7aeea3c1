"""The experiments that `joinwise reproduce` knows by name."""

from collections.abc import Callable

from joinwise.research.ablation import ablation
from joinwise.research.lab import Lab
from joinwise.research.latent import latent_agents
from joinwise.research.native_planning import planning_time_with_postgres
from joinwise.research.results import Result
from joinwise.research.rewards import rewards
from joinwise.research.selections import selection_sizes
from joinwise.research.site import Site
from joinwise.research.subjoins import subjoin_sizes
from joinwise.research.table1 import table1
from joinwise.research.training_queries import training_queries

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
