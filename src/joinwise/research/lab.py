"""What the experiments share: the data, the seeds, and training runs that are kept so that none is made twice."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from statistics import geometric_mean
from time import monotonic

from joinwise.core.errors import StoreError
from joinwise.core.tree import JoinTree
from joinwise.model.agent import Agent
from joinwise.model.features import basic_features
from joinwise.model.recipe import Recipe
from joinwise.model.representation import Representation
from joinwise.model.storage import load_model, save_model
from joinwise.research.job import Job, JobQuery
from joinwise.search.exhaustive import Exhaustive
from joinwise.store.files import write_atomically
from joinwise.training.environment import Problem
from joinwise.training.loop import Curves, train
from joinwise.training.representation import Example, Settings, train_representation

# As Ortiz et al. describe it, the latent state is told no cardinality but each selection's.
LATENT_STATE = Settings(guided=False, any_order=True, hidden=50, copies=1)


@dataclass(frozen=True)
class Lab:
    job: Job
    folder: Path
    seeds: Sequence[int]
    episodes: int
    say: Callable[[str], None] = lambda message: None

    def trained(self, recipe: Recipe, queries: Sequence[JobQuery], seed: int) -> tuple[Agent, Curves]:
        key = repr((self.job.digest, recipe, [query.name for query in queries], seed, self.episodes))
        runs, stem = self.folder / "runs", f"{recipe.name}-{sha256(key.encode()).hexdigest()[:16]}"
        model_path, curves_path = runs / f"{stem}.safetensors", runs / f"{stem}.json"
        try:
            return load_model(model_path), Curves(**json.loads(curves_path.read_text()))
        except (StoreError, OSError, ValueError):
            started = monotonic()
        model, curves, _ = train(
            recipe,
            [self._problem(query, recipe) for query in queries],
            self.episodes,
            vocabulary=self.job.vocabulary,
            representation=self._representation(queries, seed) if recipe.is_latent else None,
            seed=seed,
        )
        write_atomically(curves_path, json.dumps(asdict(curves)).encode())
        save_model(model, model_path)
        self.say(f"trained {recipe.name} on {len(queries)} queries with seed {seed} in {monotonic() - started:.0f} s")
        return model, curves

    def ratio(self, query: JobQuery, tree: JoinTree) -> float:
        """A tree's true cost over the least possible."""
        return true_cost(query, tree) / self._least_costs[query.name]

    def score(self, solve: Callable[[JobQuery], JoinTree], queries: Sequence[JobQuery]) -> float:
        """DDOS Eq. 10."""
        return geometric_mean(self.ratio(query, solve(query)) for query in queries)

    @cached_property
    def _least_costs(self) -> dict[str, float]:
        return {query.name: true_cost(query, Exhaustive().plan(query.truth)[0].tree) for query in self.job.queries}

    def _problem(self, query: JobQuery, recipe: Recipe) -> Problem:
        if not self.job.estimated or corrects_cardinalities(recipe):
            return Problem(query.truth)
        return Problem(query.known, lambda tree: true_cost(query, tree))

    def _representation(self, queries: Sequence[JobQuery], seed: int) -> Representation:
        examples = [Example(basic_features(q.known.estimator, self.job.vocabulary), q.true_rows) for q in queries]
        return train_representation(examples, LATENT_STATE, seed=seed).representation


def true_cost(query: JobQuery, tree: JoinTree) -> float:
    """At least 1, because some of the benchmark's queries can be made empty at their first join."""
    return max(1.0, query.truth.price(tree).cost)


def corrects_cardinalities(recipe: Recipe) -> bool:
    """An agent that knows no table cannot learn where estimates err, so they are corrected before it plans."""
    return recipe.encoding == "relative"
