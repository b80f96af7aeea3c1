"""A learned join-order optimizer for stock PostgreSQL and DuckDB."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from joinwise.core.errors import JoinwiseError

if TYPE_CHECKING:
    from joinwise.api.planning import plan
    from joinwise.api.tuning import tune

__all__ = ["JoinwiseError", "plan", "tune"]

# Each verb is imported when it is first used, so that a hook or `--help` does not pay for the others.
_HOMES = {"plan": "api.planning", "tune": "api.tuning"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'joinwise' has no attribute {name!r}")
    return getattr(import_module(f"joinwise.{_HOMES[name]}"), name)
