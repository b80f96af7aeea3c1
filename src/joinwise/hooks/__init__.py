"""One-line hooks that serve pins inside an application. Each imports only the driver that it is given."""

from pathlib import Path
from typing import Any, TypeVar, Unpack

from joinwise.core.errors import UsageError
from joinwise.engines import dialect_of
from joinwise.serving.options import Keywords, Options
from joinwise.serving.router import Router
from joinwise.store import DEFAULT_STORE

_Target = TypeVar("_Target")


def connect(database: str | Path, store: str | Path = DEFAULT_STORE, **keywords: Any) -> Any:
    """A psycopg or DuckDB connection that serves pins. Keywords other than `Options` go to the driver's `connect`."""
    options = _take_options(store, keywords)
    match dialect_of(database):
        case "postgresql":
            import psycopg

            return _attach(psycopg.connect(_checked(str(database)), **keywords), options)
        case "duckdb":
            import duckdb

            from joinwise.hooks.duck.connection import Connection

            return Connection(duckdb.connect(database, **keywords), Router("duckdb", options), is_exposed=False)
    raise UsageError("pins are served on PostgreSQL and DuckDB only")


async def connect_async(url: str, store: str | Path = DEFAULT_STORE, **keywords: Any) -> Any:
    """A `psycopg.AsyncConnection` that serves pins."""
    import psycopg

    options = _take_options(store, keywords)
    return _attach(await psycopg.AsyncConnection.connect(_checked(url), **keywords), options)


def attach(target: _Target, **options: Unpack[Keywords]) -> _Target:
    """Hook an SQLAlchemy engine or an open connection. Use what it returns: a DuckDB connection gets wrapped."""
    return _attach(target, Options(**options))  # type: ignore[no-any-return]


def cursor_factory(base: type | None = None, **options: Unpack[Keywords]) -> Any:
    """A psycopg cursor class that serves pins, for pools. `base` is `psycopg.Cursor` unless given."""
    import psycopg

    from joinwise.hooks.postgres.cursor import serving

    return serving(base or psycopg.Cursor, Router("postgresql", Options(**options)))


def _checked(url: str) -> str:
    from joinwise.engines.postgres.session import parse_url

    parse_url(url)  # psycopg's own error could quote the password
    return url


def _take_options(store: str | Path, keywords: dict[str, Any]) -> Options:
    return Options(store, **{name: keywords.pop(name) for name in Keywords.__annotations__ if name in keywords})


def _attach(target: Any, options: Options) -> Any:
    libraries = {each.__module__.partition(".")[0].lstrip("_") for each in target.__class__.__mro__}
    if "duckdb" in libraries:
        from joinwise.hooks.duck.connection import Connection

        return Connection(target, Router("duckdb", options), is_exposed=True)
    if "psycopg" in libraries and hasattr(target, "cursor_factory"):
        from joinwise.hooks.postgres.cursor import Attacher

        Attacher(Router("postgresql", options))(target)
    elif "sqlalchemy" in libraries and hasattr(target, "pool"):
        from joinwise.hooks.sqlalchemy import hook_engine

        hook_engine(target, options)
    else:
        raise UsageError(f"a {type(target).__name__} is not an SQLAlchemy engine, or a psycopg 3 or DuckDB connection")
    return target
