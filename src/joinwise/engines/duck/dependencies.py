"""What a plan relies on in DuckDB, which records no dependencies: the names in each definition are followed instead."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import product

from joinwise.core.dependencies import Dependencies, Fingerprint, fingerprint_of
from joinwise.core.errors import Rejected, Unsupported
from joinwise.engines.duck.schema import Schema, StoredRelation, qualified, result_of, unquoted
from joinwise.engines.duck.session import Session
from joinwise.sql.text.lexer import code
from joinwise.sql.text.safety import called_names

# Each changes what a statement means, the types of its results, or whether it raises an error.
_MEANING_SETTINGS = (
    "binary_as_string",
    "default_collation",
    "default_null_order",
    "default_order",
    "dialect_compatibility_mode",
    "disable_timestamptz_casts",
    "ieee_floating_point_ops",
    "integer_division",
    "old_implicit_casting",
    "order_by_non_integer_literal",
    "preserve_identifier_case",
    "scalar_subquery_error_on_multiple_rows",
)
_EXISTING_SETTINGS = f"SELECT name, value FROM duckdb_settings() WHERE name IN {_MEANING_SETTINGS} ORDER BY name"
_FUNCTIONS = """
SELECT lower(database_name), lower(schema_name), lower(function_name), function_type, macro_definition, parameters,
  in_search_path(database_name, schema_name), parameter_types, return_type, stability
FROM duckdb_functions() WHERE NOT internal"""
_TYPES = "SELECT lower(database_name), lower(schema_name), lower(type_name) FROM duckdb_types() WHERE NOT internal"
_READS_ALL = frozenset({"*", "columns", "natural", "pivot", "unpivot"})

_Facts = Iterator[tuple[str, str]]


def meaning_settings(session: Session) -> dict[str, str]:
    return dict(session.rows(_EXISTING_SETTINGS))  # each release has its own


class Survey:
    def __init__(self, session: Session, dependencies: Dependencies) -> None:
        self._session, self._dependencies = session, dependencies
        self._schema = Schema(session)
        self._functions, self._named_types = session.catalogue(_FUNCTIONS), session.catalogue(_TYPES)
        self._followed: set[tuple[str, StoredRelation | None]] = set()

    def fingerprint(self) -> Fingerprint:
        needs = self._dependencies
        names = {name.lower() for name in needs.names}
        facts = [(f"setting {name}", value) for name, value in meaning_settings(self._session).items()]
        for name in needs.tables:
            read = None if name in needs.read_whole else names
            if relation := self._schema.find(name):
                facts += [(self._label(relation), name), *self._relation(relation, read)]
                held = {each.text for each in self._schema.constraints(relation)} if needs.constraints else set()
                facts += [(f"constraint {text}", "") for text in held.intersection(needs.constraints)]
            else:  # a file, or a table function
                facts += [*self._columns(f"table {name}", name, read), *self._definition(name)]
        operators = {name for name in names if not name.isidentifier()}  # a macro can redefine one
        return fingerprint_of([*facts, *self._macros({*needs.functions, *operators}), *self._types(names)])

    def _relation(self, relation: StoredRelation, read: set[str] | None) -> _Facts:
        label = self._label(relation)
        yield from self._columns(label, relation.path, read, self._schema.collations(relation))
        if relation.is_view:
            yield label, relation.definition
            yield from self._definition(relation.definition, relation)

    def _columns(
        self, label: str, source: str, read: set[str] | None, collations: dict[str, str] | None = None
    ) -> _Facts:
        """Those that are `read`, in any order. With None, all of them in their order."""
        with suppress(Rejected, Unsupported):
            for place, (name, type_name) in enumerate(result_of(self._session, f"SELECT * FROM {source}")):
                if read is None or name.lower() in read:
                    yield label, repr((name, type_name, (collations or {}).get(name, ""), read is None and place))
            yield label, "can be read"

    def _definition(self, sql: str, view: StoredRelation | None = None) -> _Facts:
        """All that a view or a macro may mean by its names, which DuckDB looks up anew for each query."""
        if (sql, view) in self._followed:
            return
        self._followed.add((sql, view))
        stream = code(sql)
        names = {unquoted(token) for token in stream}
        yield from self._macros(called_names(stream) | {name for name in names if not name.isidentifier()})
        yield from self._types(names)
        # A view's own columns show what its * stands for, but a macro has none.
        reads_all = not view and bool(names & _READS_ALL or "select" not in names)
        for relation in self._schema.relations:
            if "from" not in names or relation.name not in names:
                continue
            is_beside = view and view[:2] == relation[:2]
            if is_beside or names.intersection(relation[:2]) or self._schema.find(qualified(relation.name)) == relation:
                yield from self._relation(relation, None if reads_all else names)

    def _macros(self, called: set[str]) -> _Facts:
        for database, schema, name, kind, body, parameters, *signature in self._functions:
            if name not in called:
                continue
            label = f"function {schema}.{name}"
            yield label, repr((kind, body, parameters, signature))
            if body:
                yield from self._definition(body)
                # The catalogue does not show a parameter's default, but the result of a call that leaves it out does.
                for argument, count in product(("NULL", "1"), range(len(parameters))):
                    call = f"{qualified(database, schema, name)}({', '.join([argument] * count)})"
                    yield from self._columns(label, call if kind == "table_macro" else f"(SELECT {call} AS v)", None)

    def _types(self, names: set[str]) -> _Facts:
        for database, schema, name in self._named_types:
            if name in names:
                path = qualified(database, schema, name)
                yield from self._columns(f"type {schema}.{name}", f"(SELECT CAST(NULL AS {path}) AS value)", None)

    def _label(self, relation: StoredRelation) -> str:
        return f"{'view' if relation.is_view else 'table'} {self._schema.title(relation)}"
