"""Trains the representation and the agent on a database's drills: on cost first, and then on measured time."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict
from time import monotonic

from joinwise.advisor.policy import Policy
from joinwise.core.errors import StoreError, Unsupported
from joinwise.core.graph import JoinGraph, Relation
from joinwise.core.space import PlanSpace
from joinwise.cost.physical import PhysicalCost
from joinwise.model.features import basic_features
from joinwise.model.model import Model
from joinwise.model.recipe import Recipe
from joinwise.model.representation import Representation
from joinwise.model.storage import load_model, save_model
from joinwise.model.vocabulary import Vocabulary
from joinwise.store.files import write_atomically
from joinwise.store.models import ModelFiles
from joinwise.training.environment import Problem
from joinwise.training.experience import Drill
from joinwise.training.finetune import Timing, fine_tune
from joinwise.training.loop import Training, train
from joinwise.training.representation import Example, Settings, train_representation

# Each query and each timed plan has to be encoded before the first step, and a deadline cannot cut that short.
_PROBLEMS_A_SECOND, _TIMINGS_A_SECOND = 8, 15
_MOST_PROBLEMS, _MOST_RELATIONS = 400, 20
_EPISODES_A_PROBLEM, _UPDATES = 100, 3000
_COMPILING_SECONDS = 2.5  # for the representation, which is compiled for each length of chain
CORRECTING = Settings(copies=2, hidden=32, epochs=30, chains=64)
_LATENT = Settings(any_order=True, copies=1, hidden=50, epochs=30, chains=64)


class Networks:
    def __init__(self, drills: Sequence[Drill], policy: Policy, recipe: Recipe, files: ModelFiles, seed: int) -> None:
        self.drills, self.recipe, self.files, self.seed = drills, recipe, files, seed
        spaces = (space for drill in drills for space in drill.proposal.spaces.values())
        self.spaces = {
            space: PlanSpace(space.estimator, PhysicalCost(policy.coefficients), space.operators)
            for space in spaces
            if len(space.graph.relations) <= _MOST_RELATIONS
        }
        lone_tables = [JoinGraph([Relation(name, name)]) for name in ("", *policy.synopsis)]
        self.vocabulary = Vocabulary.of([*(space.graph for space in self.spaces), *lone_tables])
        self.earlier = self._checkpoint()
        if self.earlier:
            self.vocabulary = self.earlier.vocabulary
            self.spaces = {old: new for old, new in self.spaces.items() if _fits(self.vocabulary, new.graph)}

    def representation(self, deadline: float) -> Representation | None:
        start = self.earlier.representation if self.earlier else None
        examples = [
            Example(basic_features(space.estimator, self.vocabulary), sizes)
            for drill in self.drills
            for space, sizes in drill.counts.items()
            if sizes and space in self.spaces
        ]
        is_needed = "latent" in self.recipe.encoding
        if not examples or (deadline - monotonic() < _COMPILING_SECONDS and (start or not is_needed)):
            return start
        settings = _LATENT if is_needed else CORRECTING
        return train_representation(examples, settings, seed=self.seed, deadline=deadline, start=start).representation

    def on_cost(self, representation: Representation | None, deadline: float, say: Callable[[str], None]) -> Model:
        """Raises `Unsupported` if there is nothing to learn from."""

        def keep(training: Training) -> None:
            save_model(training.model, self.files.checkpoint)
            say(f"{training.model.tally.episodes:,} episodes")

        count = min(_MOST_PROBLEMS, 1 + int(_PROBLEMS_A_SECOND * max(0.0, deadline - monotonic())))
        problems = [Problem(space) for space in self.spaces.values()][:count]
        training = train(
            self.earlier or self.recipe,
            problems,
            (self.earlier.tally.episodes if self.earlier else 0) + _EPISODES_A_PROBLEM * len(problems),
            vocabulary=self.vocabulary,
            representation=representation,
            seed=self.seed,
            deadline=deadline,
            progress=keep,
        )
        keep(training)
        write_atomically(self.files.curves, json.dumps(asdict(training.curves)).encode())
        return training.model

    def on_time(self, model: Model, deadline: float) -> Model:
        """With several blocks, it cannot be told whose time a run was. Some agents have no output layer to reset."""
        timings = [
            Timing(self.spaces[proposal.spaces[block]], plan.tree, run.seconds, not run.finished)
            for drill in self.drills
            if len(drill.timed) > 1 and len(drill.proposal.plans) == 1
            for proposal, run in drill.timed
            for block, plan in proposal.plans.items()
            if proposal.spaces[block] in self.spaces
        ]
        with suppress(Unsupported):
            count = int(_TIMINGS_A_SECOND * max(0.0, deadline - monotonic()))
            return fine_tune(model, timings[:count], _UPDATES, seed=self.seed, deadline=deadline).model
        return model

    def _checkpoint(self) -> Model | None:
        """An earlier run's agent, if it is of the same recipe and has a place for most of these queries."""
        try:
            model = load_model(self.files.checkpoint)
        except StoreError:
            return None
        fitting = sum(_fits(model.vocabulary, space.graph) for space in self.spaces)
        is_current = model.recipe == self.recipe and 2 * fitting > len(self.spaces)
        return model if is_current and {*self.vocabulary.tables} <= {*model.vocabulary.tables} else None


def _fits(vocabulary: Vocabulary, graph: JoinGraph) -> bool:
    try:
        return bool(vocabulary.slots_of(graph))
    except Unsupported:
        return False
