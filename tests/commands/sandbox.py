"""A user's folder, with a database, query files and a store, in which the command runs as a process."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import duckdb
import psycopg

from joinwise.store import Store

# Grouping before joining is faster by so much that no noise can hide it.
SLOW = """SELECT i.kind, count(DISTINCT s.note) AS notes, count(DISTINCT r.stars) AS ratings
FROM item i JOIN sale s ON s.item = i.id JOIN review r ON r.item = i.id
WHERE s.note <> 'confidential'
GROUP BY i.kind"""
# No plan finishes this.
ENDLESS = "SELECT count(*) FROM sale a, sale b, sale c, sale d WHERE sin(a.n + b.n + c.n + d.n) > a.item"
COMMAND = [sys.executable, "-m", "joinwise"]

_ROWS = {"duckdb": 7_000, "postgresql": 1_500}


def schema(engine: str) -> str:
    numbers = f"FROM generate_series(1, {_ROWS[engine]}) AS numbers(n)"
    return f"""
        CREATE TABLE item (id integer PRIMARY KEY, kind text);
        INSERT INTO item VALUES (0, 'book'), (1, 'game'), (2, 'game'), (3, 'tool');
        CREATE TABLE sale AS SELECT n, CAST(n % 4 AS integer) AS item, 'note ' || n % 3 AS note {numbers};
        CREATE TABLE review AS SELECT CAST(n % 4 AS integer) AS item, CAST(n % 5 AS integer) AS stars {numbers};
        ANALYZE;
    """


@dataclass(frozen=True)
class Sandbox:
    folder: Path
    engine: str
    database: str

    @property
    def store(self) -> Store:
        return Store(self.folder / ".joinwise")

    def write(self, name: str, sql: str) -> str:
        (self.folder / f"{name}.sql").write_text(sql, "utf-8")
        return f"{name}.sql"

    def sql(self, script: str, settings: dict[str, str] | None = None) -> list[tuple]:
        """The sorted rows, if there are any."""
        is_duck = self.engine == "duckdb"
        with duckdb.connect(self.database) if is_duck else psycopg.connect(self.database, autocommit=True) as db:
            for name, value in (settings or {}).items():
                db.execute(f"SET {name} = '{value}'")
            result = db.execute(script)
            return sorted(result.fetchall()) if result.description else []

    def paste(self, script: str) -> list[tuple]:
        """Run a script as the engine's shell would, and give the rows of its one query."""
        if self.engine == "duckdb":
            with duckdb.connect(self.database) as db:
                results = [db.execute(each).fetchall() for each in db.extract_statements(script)]
        else:
            with psycopg.connect(self.database, autocommit=True) as db:
                cursor = db.execute(script)
                results = [cursor.fetchall() if cursor.description else []]
                while cursor.nextset():
                    results.append(cursor.fetchall() if cursor.description else [])
        (rows,) = filter(None, results)
        return sorted(rows)

    def run(self, *arguments: object, status: int = 0, **options) -> subprocess.CompletedProcess[str]:
        done = subprocess.run([*COMMAND, *map(str, arguments)], timeout=120, **self._options() | options)
        assert done.returncode == status and "Traceback" not in done.stderr, done.stdout + done.stderr
        return done

    def json(self, *arguments: object, **options) -> list[dict]:
        return [json.loads(line) for line in self.run(*arguments, "--json", **options).stdout.splitlines()]

    def start(self, *arguments: object) -> subprocess.Popen[str]:
        return subprocess.Popen([*COMMAND, *map(str, arguments)], **self._options())

    def _options(self) -> dict:
        environment = {name: value for name, value in os.environ.items() if not name.startswith("PG")}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return {"cwd": self.folder, "env": environment, "encoding": "utf-8", **pipes}
