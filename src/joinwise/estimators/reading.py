"""Reads a relation's join keys from the engine, as tallies that every query over the same rows shares."""

from collections import OrderedDict
from collections.abc import Sequence
from math import inf
from time import monotonic

import numpy as np

from joinwise.core.engine import NULL_CODE, Engine
from joinwise.core.errors import TimedOut
from joinwise.core.graph import JoinGraph
from joinwise.core.plan import Plan
from joinwise.estimators.tally import Tally
from joinwise.sql.model import Text
from joinwise.sql.scans import Scans

CACHE_BYTES = 500_000_000
MAX_ROWS = 3_000_000  # read from one relation; a larger one is sampled


class KeyReader:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.deadline = inf  # on the monotonic clock
        self._cache: OrderedDict[tuple[str, tuple[str, ...]], Tally] = OrderedDict()

    def read(
        self, scans: Scans, graph: JoinGraph, relation: int, variables: Sequence[int], filtered: bool = True
    ) -> tuple[Tally, list[int]]:
        """A relation's rows grouped by some variables, and the variable of each column."""
        codes = {variable: self._code(scans, relation, variable) for variable in variables}
        names = {variable: scans.sql(relation, code) for variable, code in codes.items()}
        ordered = sorted(variables, key=names.__getitem__)
        conditions = [condition.text for condition in scans.filters(relation)] if filtered else []
        key = (scans.query(relation, [], conditions), tuple(names[variable] for variable in ordered))
        if key not in self._cache:
            outputs = [Text.of(codes[variable], f" AS c{n}") for n, variable in enumerate(ordered)]
            self._cache[key] = self._narrowed(*key) or self._fetch(scans, graph, relation, outputs, conditions)
            while sum(tally.bytes for tally in self._cache.values()) > CACHE_BYTES and len(self._cache) > 1:
                self._cache.popitem(last=False)
        self._cache.move_to_end(key)
        return self._cache[key], ordered

    def _code(self, scans: Scans, relation: int, variable: int) -> Text:
        text = scans.block.expressions[variable][relation]
        if variable in scans.block.flags:
            return Text.of("CAST(CASE WHEN ", text, " THEN 1 ELSE 0 END AS bigint)")
        form = f"COALESCE({self.engine.code(scans.workshop.type_of(text).family)}, {NULL_CODE})"
        pieces = (part for piece in form.split("{0}") for part in (Text.of("(", text, ")"), piece))
        return Text.of(*list(pieces)[1:])

    def _narrowed(self, rows: str, columns: tuple[str, ...]) -> Tally | None:
        for (known_rows, known_columns), tally in self._cache.items():
            if known_rows == rows and tally.is_exact and {*columns} <= {*known_columns}:
                return Tally.of([tally.columns[known_columns.index(name)] for name in columns], tally.weights)
        return None

    def _fetch(self, scans: Scans, graph: JoinGraph, relation: int, outputs: list[Text], filters: list[Text]) -> Tally:
        facts, table = graph.relations[relation], scans.block.items[relation].table
        expected = facts.estimate if filters else facts.rows
        share = min(1.0, 0.5 * MAX_ROWS / expected) if expected > MAX_ROWS and table and not table.is_view else 1.0
        sample = self.engine.sampling(share) if share < 1 else ""
        query = scans.query(relation, outputs or [Text.of("CAST(0 AS bigint) AS c0")], filters, sample)
        if monotonic() >= self.deadline:
            raise TimedOut("counting ran out of time")
        plan = Plan(
            f"{query} LIMIT {MAX_ROWS}", self.engine.forcing(methods) if (methods := scans.methods(relation)) else {}
        )
        columns = self.engine.codes(plan, max(1, len(outputs)), self.deadline - monotonic())
        stride = 1 / share
        if len(columns[0]) == MAX_ROWS:  # the engine expected fewer, and the rest is taken to be like these
            stride *= max(2.0, facts.rows * share / MAX_ROWS)
        return Tally.of(columns[: len(outputs)], np.full(len(columns[0]), stride), stride)
