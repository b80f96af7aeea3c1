"""Agents from a file of the user's own."""

import runpy
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from joinwise.core.errors import UsageError
from joinwise.core.plan import digest
from joinwise.model.encodings import ENCODINGS
from joinwise.model.recipe import AGENTS
from joinwise.model.rewards import REWARDS
from joinwise.training.exploration import EXPLORATIONS
from joinwise.training.learners import LEARNERS
from joinwise.training.targets import TARGETS

# By the field of a recipe that names one.
_PARTS: Mapping[str, Mapping[str, object]] = {
    "encoding": ENCODINGS,
    "reward": REWARDS,
    "target": TARGETS,
    "exploration": EXPLORATIONS,
    "learner": LEARNERS,
}


def load_agents(file: Path) -> list[str]:
    """Run a Python file, and give the names of the agents that it adds or changes."""
    try:
        version = digest(file.read_bytes())[:8]
    except OSError as error:
        raise UsageError(f"cannot read {file}: {error.strerror}") from error
    before = {name: _parts_of(name) for name in AGENTS}
    runpy.run_path(str(file))
    changed = [name for name in AGENTS if _parts_of(name) != before.get(name)]
    if not changed:
        raise UsageError(f"{file} adds no agent: it has to put a Recipe in joinwise.model.recipe.AGENTS")
    # Finished runs are found by their recipe, and those of the file's earlier code must not be.
    AGENTS.update({name: replace(AGENTS[name], name=f"{name}-{version}") for name in changed})
    return changed


def _parts_of(agent: str) -> list[object]:
    recipe = AGENTS[agent]
    for field, known in _PARTS.items():
        if (name := getattr(recipe, field)) not in known:
            raise UsageError(f"the agent {agent} names the {field} {name}; choose from {', '.join(known)}")
    return [recipe, *(known[getattr(recipe, field)] for field, known in _PARTS.items())]
