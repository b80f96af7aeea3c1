"""The objects of a DuckDB connection's databases, and how names resolve to them."""

import json
import re
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from joinwise.core.catalog import Constraint, ConstraintKind
from joinwise.engines.duck.session import Session
from joinwise.sql.text.lexer import Token, code, string_literal

_RELATIONS = """
SELECT lower(database_name), lower(schema_name), lower(table_name), estimated_size, sql, false FROM duckdb_tables()
UNION ALL
SELECT lower(database_name), lower(schema_name), lower(view_name), 0, sql, true FROM duckdb_views() WHERE NOT internal
"""
_SESSION = """SELECT lower(current_database()), lower(current_schema()), current_setting('search_path'),
    current_setting('default_collation'),
    (SELECT lower(arg_min(database_name, database_oid)) FROM duckdb_databases() WHERE NOT internal)"""
# Only DuckDB's own storage enforces them. A foreign key is left out, since two transactions at once can break it.
_CONSTRAINTS = """
SELECT lower(database_name), lower(schema_name), lower(table_name), kind, columns, are_sql FROM (
  SELECT database_name, schema_name, table_name, if(constraint_type = 'NOT NULL', 'not null', 'unique') AS kind,
    constraint_column_names AS columns, false AS are_sql
  FROM duckdb_constraints() WHERE constraint_type IN ('NOT NULL', 'UNIQUE', 'PRIMARY KEY')
  UNION ALL
  SELECT database_name, schema_name, table_name, 'unique', TRY_CAST(expressions AS VARCHAR[]), true
  FROM duckdb_indexes() WHERE is_unique)
WHERE columns IS NOT NULL AND database_name IN (SELECT database_name FROM duckdb_databases() WHERE type = 'duckdb')
"""
# A table's SQL does not show the collation of text inside a list or a struct.
_MAY_HAVE_COLLATION = re.compile(r"COLLATE|VARCHAR\[|(STRUCT|MAP|UNION)\(.*VARCHAR", re.IGNORECASE | re.DOTALL)
_COLLATION = re.compile(r'"collation": "([^"]+)"')


class StoredRelation(NamedTuple):
    database: str
    schema: str
    name: str
    rows: int
    sql: str  # that would create it
    is_view: bool

    @property
    def path(self) -> str:
        return qualified(*self[:3])

    @property
    def definition(self) -> str:
        """Of a view."""
        keyword = next(token for token in code(self.sql) if token.text.upper() == "AS")
        return self.sql[keyword.end :].strip()


class Schema:
    """As it is at one moment."""

    def __init__(self, session: Session) -> None:
        self._session = session
        ((database, schema, self._search_path, self.default_collation, self._opened),) = session.catalogue(_SESSION)
        self.home = (database, schema)
        self.relations = [StoredRelation(*row) for row in session.catalogue(_RELATIONS)]

    def find(self, name: str) -> StoredRelation | None:
        """The table or view that a name, as SQL, stands for."""
        path = _path(code(name))
        listed = [_path(list(each)) for is_comma, each in groupby(code(self._search_path), _is_comma) if not is_comma]
        spaces = [("temp", "main"), *((self.home[0], *each)[-2:] for each in listed), (self.home[0], "main")]
        places = [
            *((*space, *path) for space in spaces),
            *((*space, *path[1:]) for space in spaces if path[0] in space),
            *((self.home[0], *path), (path[0], "main", *path[1:]), path),
        ]
        by_path = {relation[:3]: relation for relation in self.relations}
        return next((by_path[place] for place in places if place in by_path), None)

    def title(self, relation: StoredRelation) -> str:
        """Its name, without that of the database that was opened, which is only the name of a file."""
        short = f"{relation.schema}.{relation.name}"
        return short if relation.database == self._opened else f"{relation.database}.{short}"

    def collations(self, table: StoredRelation) -> dict[str, str]:
        """Of those of a table's columns that have one. A view's come from its definition."""
        if table.is_view or not _MAY_HAVE_COLLATION.search(table.sql):
            return {}
        query = string_literal(f"SELECT * FROM {table.path}")
        bound = json.loads(self._session.catalogue(f"SELECT json_serialize_plan({query}, optimize := false)")[0][0])
        if bound["error"]:  # the plans of other storage engines cannot be shown
            return {name: "unknown" for name, _ in result_of(self._session, f"SELECT * FROM {table.path}")}
        types = {each["alias"]: json.dumps(each["return_type"]) for each in bound["plans"][0]["expressions"]}
        return {name: " ".join(found) for name, each in types.items() if (found := _COLLATION.findall(each))}

    def constraints(self, table: StoredRelation) -> tuple[Constraint, ...]:
        """Those that can be trusted. An index compares bytes, so it is no key under a collation."""
        listed = self._constraints.get(table[:3], ())
        if not listed:
            return ()
        names = {name.lower(): name for name, _ in result_of(self._session, f"SELECT * FROM {table.path}")}
        collations, found = self.collations(table), set()
        for kind, keys in listed:
            if not names.keys() >= set(keys):  # an index on an expression
                continue
            columns = tuple(names[key] for key in sorted(keys))
            if kind is ConstraintKind.NOT_NULL or not (self.default_collation or collations.keys() & columns):
                found.add(Constraint(kind, columns, f"{kind.value} {self.title(table)} ({', '.join(columns)})"))
        return tuple(sorted(found, key=lambda each: each.text))

    @cached_property
    def _constraints(self) -> dict[tuple[str, ...], list[tuple[ConstraintKind, list[str]]]]:
        found: dict[tuple[str, ...], list[tuple[ConstraintKind, list[str]]]] = {}
        for *table, kind, columns, are_sql in self._session.catalogue(_CONSTRAINTS):
            keys = [".".join(_path(code(each))) if are_sql else each.lower() for each in columns]
            found.setdefault(tuple(table), []).append((ConstraintKind(kind), keys))
        return found


def result_of(session: Session, sql: str) -> list[tuple[str, str]]:
    """The name and type of each of a query's outputs, without running it."""
    with session.guarded():
        relation = session.connection.sql(sql)
        return list(zip(relation.columns, map(str, relation.types), strict=True))


def qualified(*parts: str) -> str:
    return ".".join('"' + part.replace('"', '""') + '"' for part in parts)


def unquoted(token: Token) -> str:
    """A name as DuckDB compares it."""
    return (token.text[1:-1].replace('""', '"') if token.kind == "quoted" else token.text).lower()


def _path(stream: list[Token]) -> tuple[str, ...]:
    return tuple(unquoted(token) for token in stream if token.text != ".")


def _is_comma(token: Token) -> bool:
    return token.text == ","
