"""Load a folder of Parquet tables into PostgreSQL or DuckDB.

python -m benchmarks.datasets DATA_FOLDER postgresql://superuser@host/new_database
python -m benchmarks.datasets DATA_FOLDER new_file.duckdb
"""

import sys
import tempfile
from pathlib import Path
from urllib.parse import urlsplit

import duckdb
import psycopg
from psycopg import sql

READER = "reader"
SERVER_SETTINGS = {"shared_buffers": "4GB", "effective_cache_size": "12GB", "max_wal_size": "8GB"}
_POSTGRES_TYPES = {"VARCHAR": "text", "DOUBLE": "float8", "FLOAT": "real", "TIMESTAMP_NS": "timestamp"}


def tables_in(folder: Path) -> list[Path]:
    return sorted(folder.glob("tables/*.parquet")) or sorted(folder.glob("*.parquet"))


def database_url(server: str, name: str) -> str:
    return urlsplit(server)._replace(path=f"/{name}").geturl()


def role_url(database: str, role: str) -> str:
    """The benchmarks' roles have their names as passwords."""
    url = urlsplit(database)
    return url._replace(netloc=f"{role}:{role}@{url.netloc.rpartition('@')[2]}").geturl()


def reader_url(server: str, name: str) -> str:
    return role_url(database_url(server, name), READER)


def load_duckdb(folder: Path, path: Path) -> None:
    with duckdb.connect(path) as connection:
        for table in tables_in(folder):
            connection.execute(f'CREATE TABLE "{table.stem}" AS FROM read_parquet(?)', [str(table)])


def load_postgres(folder: Path, url: str) -> None:
    """Create the URL's database, fill and index it, and let an ordinary role read it."""
    database = str(psycopg.conninfo.conninfo_to_dict(url)["dbname"])
    with psycopg.connect(url, dbname="postgres", autocommit=True) as admin:
        admin.execute(sql.SQL("CREATE DATABASE {} TEMPLATE template0 LOCALE 'C'").format(sql.Identifier(database)))
        if not admin.execute("SELECT 1 FROM pg_roles WHERE rolname = %s", [READER]).fetchone():
            admin.execute(f"CREATE ROLE {READER} LOGIN PASSWORD '{READER}'")
    with psycopg.connect(url, autocommit=True) as connection:
        for table in tables_in(folder):
            _copy(table, connection)
        if (indexes := folder / "indexes.sql").exists():
            connection.execute(indexes.read_text())
        connection.execute(f"GRANT SELECT ON ALL TABLES IN SCHEMA public TO {READER}")
        connection.execute("VACUUM ANALYZE")


def _copy(table: Path, connection: psycopg.Connection) -> None:
    source = duckdb.read_parquet(str(table))
    columns = ", ".join(
        f'"{name}" {_POSTGRES_TYPES.get(str(kind), kind)}'
        for name, kind in zip(source.columns, source.types, strict=True)
    )
    connection.execute(f'CREATE TABLE "{table.stem}" ({columns})')
    with tempfile.NamedTemporaryFile(suffix=".csv") as text:
        source.write_csv(text.name, header=False, use_tmp_file=False)
        with connection.cursor().copy(f'COPY "{table.stem}" FROM STDIN (FORMAT csv)') as copy:
            while block := text.read(1 << 20):
                copy.write(block)


if __name__ == "__main__":
    source_folder, target = Path(sys.argv[1]), sys.argv[2]
    if target.startswith("postgresql://"):
        load_postgres(source_folder, target)
    else:
        load_duckdb(source_folder, Path(target))
