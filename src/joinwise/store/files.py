"""Changes to the store's files that are made whole or not at all."""

import os
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from joinwise.core.errors import StoreError

FORMAT_VERSION = 2


@contextmanager
def transaction(path: Path, schema: str, writing: bool, patience: float) -> Iterator[sqlite3.Connection]:
    """A file that does not exist reads as empty, and is made on the first write."""
    try:
        if writing and not path.exists():
            _create(path)
        is_absent = not path.exists() or not (writing or path.stat().st_size)
        with closing(sqlite3.connect(":memory:" if is_absent else path, timeout=patience)) as db:
            (version,) = db.execute("PRAGMA user_version").fetchone()
            if version > FORMAT_VERSION:
                raise StoreError(f"the store {path.parent} has format {version}, and needs a newer joinwise")
            if not version:
                db.executescript(f"BEGIN IMMEDIATE; {schema} PRAGMA user_version = {FORMAT_VERSION}; COMMIT;")
            with db:
                yield db
    except (sqlite3.Error, OSError, ValueError, KeyError) as error:
        raise StoreError(f"cannot {'write' if writing else 'read'} the store {path.parent}: {error}") from error


def write_atomically(path: Path, content: bytes) -> None:
    """A reader, or a crash, sees the old file or the new one. Only the owner may read it."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        handle, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
        try:
            with os.fdopen(handle, "wb") as file:
                file.write(content)
                file.flush()
                os.fsync(handle)
            Path(draft).replace(path)
        finally:
            Path(draft).unlink(missing_ok=True)
    except OSError as error:
        raise StoreError(f"cannot write {path}: {error.strerror}") from error


def _create(path: Path) -> None:
    if not path.parent.exists():
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # It is usually made inside a checkout, and holds the queries' constants and samples of the tables.
        (ignore := path.with_name(".gitignore")).touch(mode=0o600)
        ignore.write_text("*\n")
    path.touch(mode=0o600)
