"""Spark SQL, through a Spark Connect URL or a local session. A plan is an order with broadcast hints."""

import re
import secrets
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pyspark.errors import PySparkException
from pyspark.logger import PySparkLogger
from pyspark.sql import SparkSession

from joinwise.core.catalog import Column, Estimate, Family, Function, Table
from joinwise.core.engine import Operator, Row, Settings, Traits
from joinwise.core.errors import Disconnected, Rejected, TimedOut, Unsupported, first_line
from joinwise.core.plan import Dependencies, Plan, digest
from joinwise.core.space import Rules
from joinwise.core.tree import Method
from joinwise.engines.catalog import CachedCatalog
from joinwise.engines.draining import Sink, batched, drain
from joinwise.engines.watchdog import watchdog

_CATALOG_TIMEOUT = 120.0
# Decimals are left out: Spark rounds their products, so a weighted sum could differ.
_FAMILY_OF = {
    **dict.fromkeys(("tinyint", "smallint", "int", "bigint"), Family.INTEGER),
    **dict.fromkeys(("date", "timestamp", "timestamp_ntz"), Family.TIME),
    "double": Family.DOUBLE,
    "string": Family.TEXT,
    "boolean": Family.TOKEN,
}
# The catalogue does not say which functions are deterministic, so none but Spark's own is trusted.
_BUILT_IN = "org.apache.spark.sql.catalyst."
_VOLATILE = re.compile(
    r"rand\w*|uniform|uuid|shuffle|monotonically_increasing_id|spark_partition_id|input_file_\w+|\w*reflect|java_method"
    r"|transform|identifier"  # these can run a script, and name any function
)
_GENERATORS = re.compile(r"\w*(explode|inline)\w*|stack|json_tuple")
_PLAN_LINE = re.compile(r"(?P<indent>[ :+-]*)(?:\*\(\d+\) )?(?P<name>\w+) ?(?P<detail>.*)")
_RUN_SPECIFIC = re.compile(r"#\d+L?|\[(plan_)?id=#?\d+\]")

TRAITS = Traits(
    Rules((Method.HASH,), reductions=True),
    dict.fromkeys(("descent", "fetch", "scatter", "regroup"), 0.0)
    | {"step": 0.04, "effort": 3e-8, "build": 4e-7, "stream": 1e-8, "emit": 2e-8}
    | {"fold": 4e-8, "group": 4e-7, "deliver": 5e-8},
    alternatives=(),
    cold_seconds=4.0,  # each new plan is compiled to Java, and then again by the JIT
)

# Spark logs each error that it raises, with the query's text and a Java stack.
for _name in ("SQLQueryContextLogger", "DataFrameQueryContextLogger"):
    PySparkLogger.getLogger(_name).disabled = True


class Spark(CachedCatalog):
    dialect = "spark"
    traits = TRAITS

    def __init__(self, database: str) -> None:
        """`sc://host:port`; or `spark:` for this process's session, with a folder whose Parquet files become views."""
        super().__init__()
        is_remote = database.startswith("sc://")
        self.name = database.partition("/;")[0]  # what follows may hold a token
        try:
            self.session = (SparkSession.builder.remote(database) if is_remote else SparkSession.builder).getOrCreate()
            self.session.sql("SELECT 1").collect()
        except PySparkException as error:
            raise Disconnected(f"cannot reach {self.name}: {first_line(error)}") from None
        self._tag = f"joinwise-{secrets.token_hex(4)}"
        if is_remote:
            self._add_tag, self._remove_tag = self.session.addTag, self.session.removeTag
            self._cancel: Callable[[str], object] = self.session.interruptTag
        else:  # a local session's own tags miss the jobs that an iterator starts
            context = self.session.sparkContext
            self._add_tag, self._remove_tag = context.addJobTag, context.removeJobTag
            self._cancel = context.cancelJobsWithTag
        if folder := "" if is_remote else database.removeprefix("spark:"):
            for file in Path(folder).glob("*.parquet"):
                self.session.read.parquet(str(file)).createOrReplaceTempView(self.quote(file.stem))

    def quote(self, name: str) -> str:
        return name if super().quote(name) == name else "`" + name.replace("`", "``") + "`"

    def forcing(self, methods: Collection[Method]) -> Settings:
        return {}  # Spark does not reorder a join that has a hint

    def explain(self, plan: Plan, timeout: float = 30.0) -> Operator:
        lines = self._rows(f"EXPLAIN {plan.sql}")[0][0].splitlines()[1:]
        return _operators([match for line in lines if (match := _PLAN_LINE.fullmatch(line))])[0]

    def profile(self, plan: Plan, timeout: float) -> Operator:
        return self.explain(plan)  # Spark Connect gives no time for an operator

    def run(self, plan: Plan, timeout: float, sink: Sink | None = None) -> float:
        def rows() -> Iterator[Row]:
            yield from self.session.sql(plan.sql).toLocalIterator()

        with self._guarded(timeout):
            return drain(batched(rows()), sink)

    def snapshot(self) -> AbstractContextManager[None]:
        return nullcontext()

    def code(self, family: Family) -> str:
        if family is Family.INTEGER:
            return "CAST({0} AS bigint)"
        return "CASE WHEN {0} IS NOT NULL THEN xxhash64(CAST({0} AS string)) END"

    def sampling(self, share: float) -> str:
        return f" TABLESAMPLE ({100 * share:.6f} PERCENT) REPEATABLE (0)"

    def codes(self, plan: Plan, width: int, timeout: float) -> list[NDArray[np.int64]]:
        with self._guarded(timeout):
            return [np.asarray(column, np.int64) for column in self.session.sql(plan.sql).toArrow().columns]

    def fingerprint(self, dependencies: Dependencies) -> str:
        tables = self.read_tables(list(dependencies.tables), counted=False)
        return digest(sorted(tables.items()), self._rows("SELECT current_catalog(), current_schema(), current_user()"))

    def close(self) -> None:
        """The session stays: it may be the caller's."""

    def read_keywords(self) -> Collection[str]:
        return [word.lower() for word, _ in self._rows("SELECT * FROM sql_keywords()")]

    def read_tables(self, names: list[str], counted: bool = True) -> Mapping[str, Table]:
        found = {}
        for name in names:
            with suppress(Rejected):
                columns = self.read_description(f"SELECT * FROM {name}")
                facts = {key: value for key, value, _ in self._rows(f"DESCRIBE TABLE EXTENDED {name}")}
                definition = facts.get("View Text", "")
                rows = self._rows(f"SELECT count(*) FROM {name}")[0][0] if counted and not definition else 0
                found[name] = Table(name, columns, rows, definition=definition)
        return found

    def read_functions(self, names: list[str]) -> Mapping[str, Function]:
        found = {name: Function(volatile=True) for name in names if _VOLATILE.fullmatch(name)}
        for name in (name for name in names if name.isidentifier() and name not in found):
            with suppress(Rejected), self._guarded(_CATALOG_TIMEOUT):
                origin = self.session.catalog.getFunction(f"`{name}`").className or ""
                is_generator = bool(_GENERATORS.fullmatch(name))
                found[name] = Function(not origin.startswith(_BUILT_IN), ".aggregate." in origin, is_generator)
        return found

    def read_description(self, sql: str) -> tuple[Column, ...]:
        if re.search(r"\\['\"]|\$\{", sql):
            raise Unsupported("it escapes a quote with a backslash, or substitutes a variable")
        # Spark carries out a command as soon as it is given one, and in parentheses only a query parses.
        with self._guarded(_CATALOG_TIMEOUT):
            types = self.session.sql(f"SELECT * FROM (\n{sql}\n)").dtypes
        families = (_FAMILY_OF.get(kind, Family.OTHER) for _, kind in types)
        return tuple(
            Column(name, kind, family, exact=family not in (Family.OTHER, Family.DOUBLE))
            for (name, kind), family in zip(types, families, strict=True)
        )

    def read_estimate(self, sql: str) -> Estimate:
        plan = self._rows(f"EXPLAIN COST {sql}")[0][0]
        rows = [float(each) for each in re.findall(r"rowCount=([\d.E+]+)", plan)]
        read = sum(table.rows for table in self.tables(re.findall(r"(?:FROM|JOIN) ([\w.`]+)", sql)).values())
        return Estimate(rows[0] if rows else max(read, 1.0), read)

    def _rows(self, sql: str) -> list[Any]:
        with self._guarded(_CATALOG_TIMEOUT):
            return self.session.sql(sql).collect()

    @contextmanager
    def _guarded(self, timeout: float) -> Iterator[None]:
        self._add_tag(self._tag)
        with watchdog(timeout, lambda: self._cancel(self._tag)) as expired:
            try:
                yield
            except KeyboardInterrupt:
                self._cancel(self._tag)
                raise
            except Exception as error:  # a local session raises py4j's errors as well as Spark's own
                raise (TimedOut("it ran out of time") if expired.is_set() else Rejected(first_line(error))) from None
            finally:
                self._remove_tag(self._tag)


def _operators(lines: list[re.Match[str]]) -> tuple[Operator, ...]:
    """Lines that are indented further than the first are its children."""
    starts = [index for index, line in enumerate(lines) if len(line["indent"]) <= len(lines[0]["indent"])]
    found = []
    for start, end in zip(starts, [*starts[1:], len(lines)], strict=False):
        name, detail = lines[start]["name"], _RUN_SPECIFIC.sub("", lines[start]["detail"])
        table = re.search(r"([\w.]+)\[|([\w-]+)(\.parquet)?\], Partition", detail) if name.endswith("Scan") else None
        children = _operators(lines[start + 1 : end])
        label = (table[1] or table[2]).rpartition(".")[2] if table else ""
        found.append(Operator(name, detail, 0.0, children, table=label, is_join="Join" in name))
    return tuple(found)
