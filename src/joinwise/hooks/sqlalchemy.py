"""Serves pins to an SQLAlchemy 2 engine, blocking or asyncio, that runs on psycopg."""

from typing import Any

from sqlalchemy import event

from joinwise.core.errors import UsageError
from joinwise.hooks.postgres.cursor import Attacher
from joinwise.serving.options import Options
from joinwise.serving.router import Router


def hook_engine(engine: Any, options: Options) -> None:
    if engine.driver != "psycopg":
        raise UsageError(f"pins are served through psycopg 3 (postgresql+psycopg://), not through {engine.driver}")
    attach = Attacher(Router("postgresql", options))
    # On checkout and not on connect, so that connections which are already in the pool are hooked too.
    event.listen(
        getattr(engine, "sync_engine", engine), "checkout", lambda _, entry, __: attach(entry.driver_connection)
    )
