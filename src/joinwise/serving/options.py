"""What every hook can be told."""

from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict

from joinwise.core.errors import UsageError
from joinwise.store import DEFAULT_STORE


@dataclass(frozen=True)
class Options:
    store: str | Path = DEFAULT_STORE
    model: bool = False  # serve the model's plans to slow statements that have no pin
    record: str | Path | None = None  # a .jsonl file that slow queries are added to, for `tune`
    slow: float = 0.1  # seconds

    def __post_init__(self) -> None:
        if self.record is not None and Path(self.record).suffix != ".jsonl":
            raise UsageError(f"slow queries are recorded in a .jsonl file, not in {self.record}")
        if not isinstance(self.slow, int | float) or self.slow < 0:
            raise UsageError(f"`slow` is a number of seconds, not {self.slow!r}")


class Keywords(TypedDict, total=False):
    store: str | Path
    model: bool
    record: str | Path | None
    slow: float
