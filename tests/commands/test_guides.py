"""The demo and the DuckDB guide, as a newcomer would go through them."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from sandbox import Sandbox

import joinwise
from joinwise.api import shop

GUIDE = Path(__file__).parents[2] / "docs" / "guides" / "duckdb.md"


def test_the_demo_says_that_its_data_is_made_up_and_leaves_what_it_is_asked_to(tmp_path):
    done = Sandbox(tmp_path, "duckdb", "").run("demo", "--budget", "4s", "--keep", "kept")
    assert "synthetic" in done.stderr and "Training" in done.stderr
    assert all(name in done.stdout for name in shop.QUERIES)
    assert all((tmp_path / "kept" / name).exists() for name in (".joinwise", "queries", "shop.duckdb"))
    with pytest.raises(joinwise.JoinwiseError, match="not empty"):
        joinwise.demo(keep=tmp_path / "kept")


def test_the_demos_shop_loads_into_postgresql(new_postgres_database, tmp_path):
    sandbox = Sandbox(tmp_path, "postgresql", new_postgres_database())
    shop.fill_postgres(sandbox.database, 10_000)
    assert all(sandbox.sql(query)[0][0] for query in shop.QUERIES.values())


def test_every_block_of_the_duckdb_guide_runs(new_sandbox, tmp_path):
    tables = new_sandbox("duckdb")
    tables.sql(f"EXPORT DATABASE '{tmp_path / 'data'}' (FORMAT parquet)")
    (tmp_path / "queries").mkdir()
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    printed = ""
    for language, block in re.findall(r"```(\w+)\n(.*?)```", GUIDE.read_text(), re.DOTALL):
        if language == "sql":
            (tmp_path / "queries" / "kinds.sql").write_text(query := block)
            continue
        command = [sys.executable, "-c", block] if language == "python" else ["sh", "-ec", block]
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        printed += done.stdout
    assert "1 of 1 pinned" in printed and "pinned [(" in printed and ": holds" in printed
    views = Sandbox(tmp_path, "duckdb", str(tmp_path / "shop.duckdb"))
    assert views.paste((tmp_path / "fast.sql").read_text()) == tables.sql(query)
    assert "kinds" in (tmp_path / "report.html").read_text("utf-8")
