"""PostgreSQL."""

from collections.abc import Collection
from contextlib import AbstractContextManager, closing
from typing import TYPE_CHECKING, Any

import psycopg

from joinwise.core.catalog import Family
from joinwise.core.engine import Operator, Settings, Traits
from joinwise.core.plan import Plan
from joinwise.core.space import Operators
from joinwise.core.tree import Method
from joinwise.engines.catalog import number_code
from joinwise.engines.draining import BATCH, Sink, batched, drain
from joinwise.engines.postgres.catalog import PostgresCatalog

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_HASH = "hashtextextended(CAST({0} AS text), 0)"
_ARRAY_HEADER = 20  # bytes before the elements of a one-dimensional array in the binary format
_DETAILS = ("Index Name", "Join Type", "Strategy", "Hash Cond", "Merge Cond", "Index Cond", "Join Filter", "Filter")
_SWITCHES = "SELECT json_agg(name) FROM pg_settings WHERE name ~ '^enable_'"
_WIDE_SEARCH = {"join_collapse_limit": "16", "from_collapse_limit": "16"}


def _without(operators: str) -> Settings:
    return {f"enable_{name}": "off" for name in operators.split()}


TRAITS = Traits(
    Operators((Method.HASH, Method.LOOKUP, Method.SEMI_JOIN_REDUCTION), partial_aggregation=True),
    {
        "step": 70e-6,
        "effort": 2.3e-6,
        "descent": 0.75e-6,
        "fetch": 0.09e-6,
        "scatter": 0.15e-6,
        "build": 0.07e-6,
        "stream": 0.04e-6,
        "emit": 0.03e-6,
        "fold": 0.06e-6,
        "group": 0.1e-6,
        "regroup": 0.5e-6,
        "deliver": 0.1e-6,
    },
    alternatives=(
        _without("nestloop"),
        _without("hashjoin mergejoin"),
        _without("indexscan"),
        _WIDE_SEARCH,
        _without("mergejoin"),
    ),
    detours=(
        *map(_without, ("nestloop seqscan indexscan", "nestloop mergejoin", "nestloop hashjoin", "hashjoin mergejoin")),
        {"join_collapse_limit": "1", "from_collapse_limit": "1"},
    ),
    tweaks=tuple(map(_without, ("indexscan", "sort", "presorted_aggregate", "memoize", "bitmapscan", "seqscan"))),
)


class Postgres(PostgresCatalog):
    dialect = "postgresql"

    def __init__(self, url: str) -> None:
        super().__init__(url)
        info = self.session.connection.info
        self.name = f"postgresql://{info.host}:{info.port}/{info.dbname}"
        switches = set(self.session.json(_SWITCHES))  # each release adds some
        self.traits = TRAITS._replace(tweaks=tuple(each for each in TRAITS.tweaks if each.keys() <= switches))

    def forcing(self, methods: Collection[Method]) -> Settings:
        # A LATERAL probe is a nested loop whatever the settings say, so ruling them out decides only the other joins.
        hashes = _without("nestloop mergejoin") if {Method.HASH, Method.SEMI_JOIN_REDUCTION} & {*methods} else {}
        return {"join_collapse_limit": "1", **hashes}

    def explain(self, plan: Plan, timeout: float = 30.0) -> Operator:
        return _operator(self.session.json(f"EXPLAIN (FORMAT JSON) {plan.sql}", (), timeout, plan.settings)[0]["Plan"])

    def profile(self, plan: Plan, timeout: float) -> Operator:
        explained = self.session.json(f"EXPLAIN (ANALYZE, FORMAT JSON) {plan.sql}", (), timeout, plan.settings)
        return _operator(explained[0]["Plan"])

    def run(self, plan: Plan, timeout: float, sink: Sink | None = None) -> float:
        size = BATCH if psycopg.capabilities.has_stream_chunked() else 1
        with (
            self.session.transaction(timeout, plan.settings) as cursor,
            closing(cursor.stream(plan.sql, size=size)) as rows,
        ):
            return drain(batched(rows), sink)

    def snapshot(self) -> AbstractContextManager[None]:
        return self.session.snapshot()

    def code(self, family: Family) -> str:
        if family in (Family.DECIMAL, Family.DOUBLE):
            return number_code(_HASH, "float8")
        return "CAST({0} AS bigint)" if family is Family.INTEGER else _HASH

    def sampling(self, share: float) -> str:
        return f" TABLESAMPLE SYSTEM ({100 * share:.6g}) REPEATABLE (0)"

    def codes(self, plan: Plan, width: int, timeout: float) -> "list[NDArray[np.int64]]":
        import numpy as np

        arrays = ", ".join(f"array_agg(c{position})" for position in range(width))
        with self.session.transaction(timeout, {**plan.settings, "jit": "off"}) as cursor:
            result = cursor.execute(f"SELECT {arrays} FROM ({plan.sql}) AS codes", binary=True).pgresult
            element = np.dtype([("length", ">i4"), ("code", ">i8")])
            buffers = ((result.get_value(0, position) or b"")[_ARRAY_HEADER:] for position in range(width))
            return [np.frombuffer(buffer, element)["code"].astype(np.int64) for buffer in buffers]

    def close(self) -> None:
        self.session.connection.close()


def _operator(node: Any) -> Operator:
    def seconds(of: Any) -> float:
        return float(of["Actual Total Time"] * of["Actual Loops"]) / 1000

    children, was_run = node.get("Plans", ()), "Actual Rows" in node
    return Operator(
        node["Node Type"],
        " ".join(node[key] for key in _DETAILS if key in node),
        node["Plan Rows"],
        tuple(map(_operator, children)),
        table=node.get("Relation Name") or node.get("CTE Name", ""),
        alias=node.get("Alias", ""),
        is_join="Join Type" in node,
        rows=node["Actual Rows"] if was_run else None,
        seconds=max(0.0, seconds(node) - sum(map(seconds, children))) if was_run else None,
    )
