"""The peer: for each query, the fastest of 49 combinations of PostgreSQL's join and scan settings, JIT off."""

from collections.abc import Sequence
from itertools import combinations, product
from time import perf_counter
from typing import NamedTuple

from benchmarks.timing import CAP_SECONDS, timed
from joinwise.core.engine import Engine
from joinwise.core.plan import Plan

_JOINS = ("enable_hashjoin", "enable_mergejoin", "enable_nestloop")
_SCANS = ("enable_seqscan", "enable_indexscan", "enable_indexonlyscan")


class Search(NamedTuple):
    settings: dict[str, str]
    seconds: float  # that the search took
    progress: list[tuple[float, float]]  # seconds of search, and the best time by then


def all_settings() -> list[dict[str, str]]:
    joins, scans = ([off for size in range(3) for off in combinations(names, size)] for names in (_JOINS, _SCANS))
    return [dict.fromkeys((*a, *b, "jit"), "off") for a, b in product(joins, scans)]


def search(engine: Engine, sql: str, caps: Sequence[float] = (CAP_SECONDS,)) -> Search:
    """The search under the first cap at which some plan finishes. A low cap only makes the search look quicker."""
    for cap in caps:
        if (found := _search(engine, sql, cap)).progress[-1][1] < cap:
            break
    return found


def _search(engine: Engine, sql: str, cap: float) -> Search:
    """No plan is run twice, and each run stops at the best time so far."""
    start, seen, progress = perf_counter(), set(), []
    best, best_seconds = {}, cap
    for settings in all_settings():
        plan = Plan(sql, settings)
        if (signature := engine.explain(plan).signature) not in seen:
            seen.add(signature)
            if (seconds := timed(engine, plan, best_seconds)) < best_seconds:
                best, best_seconds = settings, seconds
            progress.append((perf_counter() - start, best_seconds))
    return Search(best, perf_counter() - start, progress)
