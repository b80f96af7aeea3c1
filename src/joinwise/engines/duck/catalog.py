"""DuckDB's catalogue."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import cached_property

import duckdb

from joinwise.core.catalog import Column, Family, Function, Table
from joinwise.core.dependencies import Dependencies, Fingerprint
from joinwise.core.engine import Row
from joinwise.core.errors import Rejected
from joinwise.core.plan import digest
from joinwise.engines.catalog import CachedCatalog
from joinwise.engines.duck.session import Session
from joinwise.sql.text.lexer import code
from joinwise.sql.text.safety import called_names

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
_HOME = "SELECT lower(current_database()), lower(current_schema())"


class DuckCatalog(CachedCatalog):
    def __init__(self, database: str | duckdb.DuckDBPyConnection) -> None:
        super().__init__()
        self.session = Session(database)
        self.connection = self.session.connection

    def fingerprint(self, dependencies: Dependencies) -> Fingerprint:
        relations, macros = self.session.catalogue(_RELATIONS), self.session.catalogue(_MACROS)
        definitions = [(found := self._find(name, relations)) and found[4] for name in dependencies.tables]
        columns = [self._columns_of(name) for name in self.views_and_files(dependencies.tables)]
        used = sorted(macro for macro in macros if macro[0] in dependencies.functions)
        return {"the catalogue": digest(definitions, columns, used, self.session.catalogue(_SESSION))}

    def views_and_files(self, names: Collection[str]) -> list[str]:
        """Their columns can change with no change to a definition. A name that is no table's or view's is a file's."""
        relations = self.session.catalogue(_RELATIONS)
        return [name for name in names if not (found := self._find(name, relations)) or found[5]]

    def read_keywords(self) -> Collection[str]:
        rows = self.session.rows("SELECT keyword_name FROM duckdb_keywords() WHERE keyword_category <> 'unreserved'")
        return [word for (word,) in rows]

    def read_tables(self, names: list[str]) -> Mapping[str, Table]:
        relations = self.session.catalogue(_RELATIONS)
        return {name: self._table(*found) for name in names if (found := self._find(name, relations))}

    def read_functions(self, names: list[str]) -> Mapping[str, Function]:
        return {name: self._function(name, ()) for name in names if name in self._overloads}

    def read_description(self, sql: str) -> tuple[Column, ...]:
        with self.session.guarded():
            relation = self.connection.sql(sql)
            outputs = list(zip(relation.columns, map(str, relation.types), strict=True))
        is_binary = not self._has_collations and "collate" not in sql.lower()
        return tuple(_column(name, type_name, is_binary) for name, type_name in outputs)

    def _find(self, name: str, relations: list[Row]) -> Row | None:
        path = tuple(token.text.strip('"').replace('""', '"').lower() for token in code(name) if token.text != ".")
        database, schema = self.session.catalogue(_HOME)[0]
        places = [("temp", "main", *path), (database, schema, *path), (database, *path), (path[0], "main", *path[1:])]
        by_path = {row[:3]: row for row in relations}
        return next((by_path[place] for place in (*places, path) if place in by_path), None)

    def _table(self, database: str, schema: str, name: str, rows: int, sql: str, is_view: bool) -> Table:
        path = ".".join(map(self.quote, (database, schema, name)))
        columns, short = self.describe(f"SELECT * FROM {path}"), f"{schema}.{name}"
        if is_view:
            keyword = next(token for token in code(sql) if token.text.upper() == "AS")
            # Names in a view are looked up in its own schema first.
            is_local = (database, schema) == self.session.catalogue(_HOME)[0]
            return Table(short, columns, definition=sql[keyword.end :].strip(), transparent=is_local)
        statistics = self.session.rows(f"SELECT CAST(stats(COLUMNS(*)) AS VARCHAR) FROM {path} LIMIT 1") or [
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
        volatile, aggregate, returns_set, *_ = map(any, zip(own, *called, strict=True))
        return Function(volatile, aggregate, returns_set, tuple(body for body in bodies if "FROM" in body.upper()))

    def _columns_of(self, name: str) -> tuple[Column, ...] | None:
        try:
            return self.read_description(f"SELECT * FROM {name}")
        except Rejected:
            return None

    @cached_property
    def _overloads(self) -> dict[str, list[Row]]:
        found: dict[str, list[Row]] = {}
        sql = "SELECT DISTINCT lower(function_name), function_type, stability, macro_definition FROM duckdb_functions()"
        for name, *facts in self.session.rows(sql):
            found.setdefault(name, []).append(tuple(facts))
        return found

    @cached_property
    def _has_collations(self) -> bool:
        return bool(self.session.catalogue(_SESSION)[0][0]) or any(
            "COLLATE" in row[4].upper() for row in self.session.catalogue(_RELATIONS)
        )


def _column(name: str, type_name: str, is_binary: bool) -> Column:
    family = Family.OTHER if type_name.endswith("]") else _FAMILY_OF.get(type_name.split("(")[0], Family.OTHER)
    exact = family not in (Family.OTHER, Family.DOUBLE) and (is_binary or family is not Family.TEXT)
    return Column(name, type_name, family, exact)
