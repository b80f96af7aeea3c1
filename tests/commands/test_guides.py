"""The demo and the guides, as a newcomer would go through them."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from sandbox import Sandbox

import joinwise
from joinwise.demo import shop

DOCS = Path(__file__).parents[2] / "docs"


def blocks(page):
    return re.findall(r"```(\w+)\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)


def run_block(language, block, folder, **classes):
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}", **classes}
    command = [sys.executable, "-c", block] if language == "python" else ["sh", "-ec", block]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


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
    printed = ""
    for language, block in blocks("guides/duckdb.md"):
        if language == "sql":
            (tmp_path / "queries" / "kinds.sql").write_text(query := block)
        else:
            printed += run_block(language, block, tmp_path).stdout
    assert "1 of 1 pinned" in printed and "pinned [(" in printed and ": holds" in printed
    assert "New plan" in printed and "unnamed_relation" not in printed
    assert sum(joinwise.Pins(tmp_path / ".joinwise").served().values()) == 1
    views = Sandbox(tmp_path, "duckdb", str(tmp_path / "shop.duckdb"))
    assert views.paste((tmp_path / "fast.sql").read_text()) == tables.sql(query)
    assert "kinds" in (tmp_path / "report.html").read_text("utf-8")


def test_the_guides_agent_is_compared_and_trained_again_once_its_code_changes(shared, tmp_path):
    source, job = shared / "data" / "job", tmp_path / "job"
    shutil.copytree(source, job, ignore=lambda folder, names: [n for n in names if re.match(r"(?![1-4]a)\d", n)])
    (agent,) = (block for _, block in blocks("agents.md") if block.startswith("# my_agent.py"))
    (command,) = (block for language, block in blocks("agents.md") if language == "sh")

    def compare(code):
        (tmp_path / "my_agent.py").write_text(code)
        return run_block("sh", command, tmp_path, JOB=str(job))

    assert re.findall(r"^\| (\w+) \| \d", compare(agent).stdout, re.MULTILINE) == ["mine", "ddos", "greedy"]
    again = compare(agent.replace("np.minimum", "np.maximum")).stderr
    assert "trained mine" in again and "trained ddos" not in again


@pytest.mark.parametrize(
    ("code", "cause"), [("", "adds no agent"), ("AGENTS['a'] = Recipe('a', reward='big')", "names the reward big")]
)
def test_a_mistake_in_a_file_of_agents_is_named(tmp_path, code, cause):
    (tmp_path / "mine.py").write_text(f"from joinwise.model.recipe import AGENTS, Recipe\n{code}")
    sandbox = Sandbox(tmp_path, "duckdb", "")
    assert cause in sandbox.run("reproduce", "table1", "--job", "job", "--agents", "mine.py", status=2).stderr
