"""One file for each engine: its catalogue, how it explains, runs and cancels, and how an order is forced."""

from pathlib import Path

from joinwise.core.engine import Engine
from joinwise.core.errors import UsageError


def dialect_of(database: str | Path) -> str:
    if str(database).startswith(("postgresql://", "postgres://")):
        return "postgresql"
    if str(database).startswith(("sc://", "spark:")):
        return "spark"
    if "://" not in str(database) and Path(database).suffix in (".duckdb", ".ddb", ".db"):
        return "duckdb"
    # The argument is not shown, since it may hold a password.
    raise UsageError(
        "the database has to be a postgresql:// URL, the path of a .duckdb file, sc://HOST or spark:FOLDER"
    )


def open_engine(database: str | Path) -> Engine:
    """Only the driver that is needed gets imported."""
    if dialect_of(database) == "postgresql":
        from joinwise.engines.postgres import Postgres

        return Postgres(str(database))
    if dialect_of(database) == "spark":
        try:
            from joinwise.engines.spark import Spark
        except ModuleNotFoundError as error:
            raise UsageError("Spark needs `pip install 'joinwise[spark]'`") from error
        return Spark(str(database))
    from joinwise.engines.duck import Duck

    return Duck(Path(database))
