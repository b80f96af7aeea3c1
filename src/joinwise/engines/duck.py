"""DuckDB."""

import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event
from typing import Any

import duckdb
import numpy as np
from numpy.typing import NDArray

from joinwise.core.catalog import Column, Estimate, Family, Function, Table
from joinwise.core.engine import Operator, Row, Settings, Traits
from joinwise.core.errors import Disconnected, Rejected, TimedOut, Unsupported, first_line
from joinwise.core.plan import Dependencies, Plan, digest
from joinwise.core.space import Rules
from joinwise.core.tree import Method
from joinwise.engines.catalog import CachedCatalog, number_code
from joinwise.engines.draining import BATCH, Sink, drain
from joinwise.engines.watchdog import watchdog
from joinwise.sql.lexer import code, string_literal
from joinwise.sql.safety import called_names

_CATALOG_TIMEOUT = 30.0
_FAMILIES = {
    Family.INTEGER: "TINYINT SMALLINT INTEGER BIGINT UTINYINT USMALLINT UINTEGER HUGEINT",
    Family.DECIMAL: "DECIMAL",
    Family.DOUBLE: "DOUBLE",
    Family.TEXT: "VARCHAR",
    Family.TIME: "DATE TIME TIMESTAMP TIMESTAMP_NS",
    Family.TOKEN: "BOOLEAN UUID BLOB ENUM",
}
_FAMILY_OF = {name: family for family, names in _FAMILIES.items() for name in names.split()}
# The catalogue gives no stability for table functions, and some of them act (checkpoint, enable_logging).
_READS_ONLY = re.compile(r"read_\w+|parquet_\w+|json_each|json_tree|range|generate_series|unnest|repeat|glob")
_RELATIONS = """
SELECT lower(database_name), lower(schema_name), lower(table_name), estimated_size, sql, false FROM duckdb_tables()
UNION ALL
SELECT lower(database_name), lower(schema_name), lower(view_name), 0, sql, true FROM duckdb_views() WHERE NOT internal
"""
_MACROS = "SELECT lower(function_name), macro_definition FROM duckdb_functions() WHERE NOT internal"
_SESSION = "SELECT current_setting('default_collation'), current_schema(), current_setting('search_path')"
_HASH = "CASE WHEN {0} IS NOT NULL THEN CAST(hash(CAST({0} AS VARCHAR)) >> 1 AS BIGINT) END"
_CONFINEMENT = {"memory_limit": "900MB", "max_temp_directory_size": "10GB"}
_WRITTEN_ORDER = {"disabled_optimizers": "join_order,build_side_probe_side"}

TRAITS = Traits(
    Rules((Method.HASH, Method.KEYS), reductions=True),
    {
        "step": 150e-6,
        "effort": 1e-9,
        "descent": 0.0,
        "fetch": 0.0,
        "scatter": 0.0,
        "build": 15e-9,
        "stream": 2e-9,
        "emit": 4e-9,
        "fold": 8e-9,
        "group": 25e-9,
        "regroup": 0.0,
        "deliver": 12e-9,
    },
    (_WRITTEN_ORDER, {"disabled_optimizers": "build_side_probe_side"}),
    detours=(_WRITTEN_ORDER,),
    settings_are_global=True,
)


class Duck(CachedCatalog):
    dialect = "duckdb"
    traits = TRAITS

    def __init__(self, database: Path | duckdb.DuckDBPyConnection) -> None:
        super().__init__()
        try:
            self.connection = duckdb.connect(database, read_only=True) if isinstance(database, Path) else database
        except duckdb.Error as error:
            raise Disconnected(f"cannot open {database}: {first_line(error)}") from None
        self._cleanup = ExitStack()
        self._cleanup.callback(self.connection.close)
        if isinstance(database, Path):
            self._confine()
        self.name = f"duckdb:{self._rows('SELECT current_database()')[0][0]}"

    def forcing(self, methods: Collection[Method]) -> Settings:
        return _WRITTEN_ORDER

    def explain(self, plan: Plan, timeout: float = 30.0) -> Operator:
        return _operator(json.loads(self._rows(f"EXPLAIN (FORMAT json) {plan.sql}", plan.settings, timeout)[0][1])[0])

    def profile(self, plan: Plan, timeout: float) -> Operator:
        report = json.loads(self._rows(f"EXPLAIN (ANALYZE, FORMAT json) {plan.sql}", plan.settings, timeout)[0][1])
        return _operator((report.get("operator") or report["children"])[0])

    def run(self, plan: Plan, timeout: float, sink: Sink | None = None) -> float:
        def batches(expired: Event) -> Iterator[Sequence[Row]]:
            self.connection.execute(plan.sql)
            while batch := self.connection.fetchmany(BATCH):
                if expired.is_set():
                    raise TimedOut("it ran out of time")
                yield batch

        with self._guarded(timeout, plan.settings) as expired:
            return drain(batches(expired), sink)

    def snapshot(self) -> AbstractContextManager[None]:
        return nullcontext()  # nothing can write to a file that is open for reading

    def code(self, family: Family) -> str:
        if family in (Family.DECIMAL, Family.DOUBLE):
            return number_code(_HASH, "DOUBLE")
        return "TRY_CAST({0} AS BIGINT)" if family is Family.INTEGER else _HASH

    def sampling(self, share: float) -> str:
        return f" TABLESAMPLE {100 * share:.6f}% (system, 0)"

    def codes(self, plan: Plan, width: int, timeout: float) -> list[NDArray[np.int64]]:
        with self._guarded(timeout, plan.settings):
            return [np.asarray(column, np.int64) for column in self.connection.execute(plan.sql).fetchnumpy().values()]

    def fingerprint(self, dependencies: Dependencies) -> str:
        relations, macros = self._rows(_RELATIONS), self._rows(_MACROS)
        definitions = [(found := self._find(name, relations)) and found[4] for name in dependencies.tables]
        # A name that is no table's is a file's.
        files = [self._columns_of(name) for name, sql in zip(dependencies.tables, definitions, strict=True) if not sql]
        used = sorted(macro for macro in macros if macro[0] in dependencies.functions)
        return digest(definitions, files, used, self._rows(_SESSION))

    def close(self) -> None:
        self._cleanup.close()

    def read_keywords(self) -> Collection[str]:
        rows = self._rows("SELECT keyword_name FROM duckdb_keywords() WHERE keyword_category <> 'unreserved'")
        return [word for (word,) in rows]

    def read_tables(self, names: list[str]) -> Mapping[str, Table]:
        relations = self._rows(_RELATIONS)
        return {name: self._table(*found) for name in names if (found := self._find(name, relations))}

    def read_functions(self, names: list[str]) -> Mapping[str, Function]:
        return {name: self._function(name, ()) for name in names if name in self._overloads}

    def read_description(self, sql: str) -> tuple[Column, ...]:
        with self._guarded(_CATALOG_TIMEOUT):
            relation = self.connection.sql(sql)
            outputs = list(zip(relation.columns, map(str, relation.types), strict=True))
        is_binary = not self._has_collations and "collate" not in sql.lower()
        return tuple(_column(name, type_name, is_binary) for name, type_name in outputs)

    def read_estimate(self, sql: str) -> Estimate:
        plan = self.explain(Plan(sql))
        rows = next((node.estimate for node in plan.walk() if node.estimate), 1.0)
        return Estimate(rows, sum(self._effort(node) for node in plan.walk()))

    def _confine(self) -> None:
        """DuckDB runs in this process, where a bad plan would take all the machine's memory. It spills instead."""
        spill = self._cleanup.enter_context(TemporaryDirectory(prefix="joinwise-"))
        for name, value in {"temp_directory": spill, **_CONFINEMENT}.items():
            # The caller may have the same file open, and then shares these settings.
            (before,) = self._rows(f"SELECT current_setting('{name}')")[0]
            with suppress(Rejected):
                self._rows(f"SET {name} = {string_literal(value)}")
                self._cleanup.callback(self._restore, name, before)

    def _restore(self, name: str, value: str) -> None:
        with suppress(Rejected):  # a folder that has been spilled to cannot be changed
            self._rows(f"RESET {name}" if "%" in value else f"SET {name} = {string_literal(value)}")

    def _effort(self, node: Operator) -> float:
        """In about nanoseconds. DuckDB has no costs of its own to show."""
        table = self.tables([node.table]).get(node.table) if node.table else None
        rows = table.rows if table else node.estimate
        return rows * (1 + 4 * bool(node.detail)) if table else 10 * rows * bool(node.children)

    def _find(self, name: str, relations: list[Row]) -> Row | None:
        path = tuple(token.text.strip('"').replace('""', '"').lower() for token in code(name) if token.text != ".")
        database, schema = self._rows("SELECT lower(current_database()), lower(current_schema())")[0]
        places = [("temp", "main", *path), (database, schema, *path), (database, *path), (path[0], "main", *path[1:])]
        by_path = {row[:3]: row for row in relations}
        return next((by_path[place] for place in (*places, path) if place in by_path), None)

    def _table(self, database: str, schema: str, name: str, rows: int, sql: str, is_view: bool) -> Table:
        path = ".".join(map(self.quote, (database, schema, name)))
        columns, short = self.describe(f"SELECT * FROM {path}"), f"{schema}.{name}"
        if is_view:
            keyword = next(token for token in code(sql) if token.text.upper() == "AS")
            # Names in a view are looked up in its own schema first.
            is_local = (database, schema) == self._rows("SELECT lower(current_database()), lower(current_schema())")[0]
            return Table(short, columns, definition=sql[keyword.end :].strip(), transparent=is_local)
        statistics = self._rows(f"SELECT CAST(stats(COLUMNS(*)) AS VARCHAR) FROM {path} LIMIT 1") or [
            ("",) * len(columns)
        ]
        counts = (re.search(r"approx.unique\W+(\d+)", text or "", re.IGNORECASE) for text in statistics[0])
        counted = (replace(c, distinct=float(n[1]) if n else 0.0) for c, n in zip(columns, counts, strict=True))
        return Table(short, tuple(counted), rows)

    def _function(self, name: str, callers: tuple[str, ...]) -> Function:
        kinds = {kind for kind, _, _ in self._overloads.get(name, ())}
        bodies = [body for _, _, body in self._overloads.get(name, ()) if body and name not in callers]
        called = [self._function(each, (*callers, name)) for body in bodies for each in called_names(code(body))]
        own = Function(
            volatile=any(stability == "VOLATILE" for _, stability, _ in self._overloads.get(name, ()))
            or (kinds == {"table"} and not _READS_ONLY.fullmatch(name)),
            aggregate=bool(kinds & {"aggregate", "window"}),
            returns_set=name in ("unnest", "unlist"),
        )
        volatile, aggregate, returns_set, _ = map(any, zip(own, *called, strict=True))
        return Function(volatile, aggregate, returns_set, tuple(body for body in bodies if "FROM" in body.upper()))

    def _columns_of(self, name: str) -> object:
        try:
            return self.read_description(f"SELECT * FROM {name}")
        except Rejected:
            return None

    @cached_property
    def _overloads(self) -> dict[str, list[Row]]:
        found: dict[str, list[Row]] = {}
        sql = "SELECT DISTINCT lower(function_name), function_type, stability, macro_definition FROM duckdb_functions()"
        for name, *facts in self._rows(sql):
            found.setdefault(name, []).append(tuple(facts))
        return found

    @cached_property
    def _has_collations(self) -> bool:
        return bool(self._rows(_SESSION)[0][0]) or any("COLLATE" in row[4].upper() for row in self._rows(_RELATIONS))

    def _rows(self, sql: str, settings: Settings | None = None, timeout: float = _CATALOG_TIMEOUT) -> list[Row]:
        with self._guarded(timeout, settings):
            return self.connection.execute(sql).fetchall()

    @contextmanager
    def _guarded(self, timeout: float, settings: Settings | None = None) -> Iterator[Event]:
        for name, value in (settings or {}).items():
            self.connection.execute(f"SET {name} = {string_literal(value)}")
        expired = Event()
        try:
            with watchdog(timeout, self.connection.interrupt) as expired:
                yield expired
        except duckdb.OutOfMemoryException:
            raise TimedOut("it ran out of memory") from None
        except duckdb.Error as error:
            if "read-only mode" in str(error):  # a view that calls nextval cannot even be described
                raise Unsupported("it writes") from None
            raise (TimedOut("it ran out of time") if expired.is_set() else Rejected(first_line(error))) from None
        except RuntimeError as error:
            raise KeyboardInterrupt from error  # how DuckDB reports Ctrl-C
        finally:
            for name in settings or ():
                self.connection.execute(f"RESET {name}")


def _column(name: str, type_name: str, is_binary: bool) -> Column:
    family = Family.OTHER if type_name.endswith("]") else _FAMILY_OF.get(type_name.split("(")[0], Family.OTHER)
    exact = family not in (Family.OTHER, Family.DOUBLE) and (is_binary or family is not Family.TEXT)
    return Column(name, type_name, family, exact)


def _operator(node: Any) -> Operator:
    facts, name = node.get("extra_info", {}), (node.get("name") or node["operator_name"]).strip()
    return Operator(
        name,
        " ".join(str(facts[key]) for key in ("Conditions", "Filters", "Expression", "Groups") if key in facts),
        float(facts.get("Estimated Cardinality", 0)),
        tuple(map(_operator, node.get("children", ()))),
        table=facts.get("Table", "").rpartition(".")[2].strip('"'),
        is_join="JOIN" in name or name == "CROSS_PRODUCT",
        rows=node.get("intermediate_rows", node.get("operator_cardinality")),
        seconds=node.get("timing", node.get("operator_timing")),
    )
