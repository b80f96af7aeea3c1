"""Spreads work over several servers. A job stays on one at a time, so its runs compare with each other."""

import logging
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from time import monotonic
from typing import Generic, TypeVar

from joinwise.core.errors import Disconnected, UsageError
from joinwise.engines import dialect_of

log = logging.getLogger("joinwise")

Job = TypeVar("Job")
Result = TypeVar("Result")

# Of the time left, while there is another server to take over from one that is lost.
_ROUND_SHARE = 0.65
_SHORTEST_ROUND = 3.0


@dataclass(frozen=True)
class WorkerResult(Generic[Result]):
    """What one server did with its share."""

    result: Result
    lost: Disconnected | None = None


def servers_of(database: str | Path, replicas: Sequence[str]) -> list[str]:
    if any(dialect_of(replica) != dialect_of(database) for replica in replicas):
        raise UsageError("a replica has to be of the same engine as the database")
    return [str(database), *replicas]


def spread(
    work: Callable[[str, list[Job], float], WorkerResult[Result]],
    servers: Sequence[str],
    pending: Callable[[], list[Job]],
    deadline: float,
) -> Iterator[tuple[list[Job], Result]]:
    """Deals out the pending jobs in rounds, and gives each share with what came of it.

    Each server gets a process, since a thread that waits for the interpreter would spoil short timings.
    """
    alive, is_first = list(servers), True
    with ProcessPoolExecutor(len(servers), get_context("spawn")) as pool:
        while (jobs := pending()) and ((left := deadline - monotonic()) > _SHORTEST_ROUND or is_first):
            until = deadline - (1 - _ROUND_SHARE) * left * (len(alive) > 1 and left > 3 * _SHORTEST_ROUND)
            shares = {server: jobs[turn :: len(alive)] for turn, server in enumerate(alive[: len(jobs)])}
            futures, is_first = {pool.submit(work, *share, until): share for share in shares.items()}, False
            for future in as_completed(futures):
                (server, share), done = futures[future], future.result()
                yield share, done.result
                if done.lost:
                    log.warning("server %d: %s", servers.index(server) + 1, done.lost)
                    if not done.lost.is_passing:
                        alive.remove(server)
                    if not alive:
                        raise done.lost
