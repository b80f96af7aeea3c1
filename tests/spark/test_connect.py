"""It goes through the command, since a process cannot have both a local session and a remote one."""

import json
import shutil
import subprocess
import sys

import duckdb
import pytest

from benchmarks.spark import spark_server

pytest.importorskip("pyspark.sql", reason="needs joinwise[spark]")
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("java"), reason="Spark needs Java")]


def test_a_query_is_tuned_over_spark_connect(tmp_path):
    duckdb.sql("SELECT n % 20 AS post FROM range(100000) r(n)").write_parquet(str(tmp_path / "click.parquet"))
    queries = "SELECT count(*) FROM click a JOIN click b ON b.post = a.post; SELECT nothing FROM click a, click b"
    with spark_server([tmp_path / "click.parquet"]) as url:
        command = [sys.executable, "-m", "joinwise", "tune", url, "-", "--budget", "150s", "--json"]
        done = subprocess.run(command, input=queries, cwd=tmp_path, capture_output=True, text=True)
    assert [json.loads(line)["verdict"] for line in done.stdout.splitlines()] == ["pinned", "rejected"]
    assert "org.apache" not in done.stderr
