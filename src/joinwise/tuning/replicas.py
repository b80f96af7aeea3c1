"""Spreads a workload over several servers. A statement stays on one at a time, so its runs compare with each other."""

import logging
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from itertools import islice
from multiprocessing import get_context
from time import monotonic
from typing import NamedTuple

from joinwise.core.errors import Disconnected
from joinwise.core.outcome import Outcome, Verdict
from joinwise.core.statement import Statement
from joinwise.sql.template import template_of
from joinwise.tuning.schedule import Progress

log = logging.getLogger("joinwise")

# Of the time left, while there is another server to take over from one that is lost.
_ROUND_SHARE = 0.65
_SHORTEST_ROUND = 3.0


class Shift(NamedTuple):
    """What one server did with its share."""

    outcomes: list[Outcome]
    lost: Disconnected | None = None


Worker = Callable[[str, Sequence[Statement], float], Shift]


def spread(
    work: Worker, servers: Sequence[str], statements: Sequence[Statement], deadline: float, progress: Progress
) -> list[Outcome]:
    """Each server gets a process, since a thread that waits for the interpreter would spoil short timings."""
    results: dict[int, list[Outcome]] = {}
    alive, pending = list(servers), list(range(len(statements)))
    with ProcessPoolExecutor(len(servers), get_context("spawn")) as pool:
        while pending and (not results or deadline - monotonic() > _SHORTEST_ROUND):
            left = deadline - monotonic()
            until = deadline - (1 - _ROUND_SHARE) * left * (len(alive) > 1 and left > 3 * _SHORTEST_ROUND)
            shares = zip(alive, _shares(statements, pending, len(alive)), strict=False)
            shifts = {
                pool.submit(work, url, [statements[n] for n in share], until): (url, share) for url, share in shares
            }
            pending = []
            for future in as_completed(shifts):
                (server, share), shift = shifts[future], future.result()
                outcomes = iter(shift.outcomes)
                for index in share:
                    found = list(islice(outcomes, len(statements[index].samples) or 1))
                    if found and (
                        index not in results or any(each.plan for each in found) or _is_unfinished(results[index])
                    ):
                        results[index] = found
                    for outcome in found:
                        progress("done", outcome)
                pending += [index for index in share if _is_unfinished(results.get(index, []))]
                if shift.lost:
                    log.warning("server %d: %s", servers.index(server) + 1, shift.lost)
                    if not shift.lost.is_passing:
                        alive.remove(server)
                    if not alive:
                        raise shift.lost
    return [
        outcome for index, each in enumerate(statements) for outcome in results.get(index) or [Outcome(each.name, "")]
    ]


def _is_unfinished(outcomes: list[Outcome]) -> bool:
    return not outcomes or any(each.verdict is Verdict.NATIVE and not each.native for each in outcomes)


def _shares(statements: Sequence[Statement], pending: list[int], servers: int) -> list[list[int]]:
    """Whole templates, dealt in turn, those with most at stake first."""
    templates: dict[str, list[int]] = {}
    for index in sorted(pending, key=lambda index: -statements[index].seconds):
        templates.setdefault(template_of(statements[index].text).key, []).append(index)
    groups = list(templates.values())
    return [[index for group in groups[turn::servers] for index in group] for turn in range(min(servers, len(groups)))]
