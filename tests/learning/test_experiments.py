from dataclasses import replace

import pytest
from typer.testing import CliRunner

from joinwise.cli import app
from joinwise.core.errors import UsageError
from joinwise.research import latent, subjoins


@pytest.fixture
def reproduce(duckdb_library, workload, tmp_path):
    """Gives the experiment's table, by the leading cells of each row."""

    def table_of(name, labels, *options):
        (tmp_path / "queries.sql").write_text(";\n".join(workload))
        places = ["--database", duckdb_library, "--queries", str(tmp_path / "queries.sql"), "--out", str(tmp_path)]
        result = CliRunner().invoke(app, ["reproduce", name, *places, "--seeds", "1", *options], catch_exceptions=False)
        assert (tmp_path / f"{name}.png").exists()
        rows = [line.strip("| ").split(" | ") for line in result.stdout.splitlines()[2:]]
        return {" / ".join(row[:labels]): float(row[labels]) for row in rows}

    return table_of


def test_the_network_learns_selections_better_than_the_engine(reproduce):
    errors = reproduce("selections", 2, "--scale", "0.02")
    assert len(errors) == 9
    assert errors["m = 3, and a join / log q-error and Adam"] < errors["m = 3, and a join / the engine"]


def test_learned_cardinalities_beat_the_engines_on_other_constants(reproduce, monkeypatch):
    monkeypatch.setattr(subjoins, "CORRECTING", replace(subjoins.CORRECTING, epochs=3))
    errors = reproduce("subjoins", 1, "--scale", "0.1")
    assert errors["learned, over sketches"] < errors["the engine"] / 2


def test_latent_agents_are_trained_under_each_reward(reproduce, monkeypatch):
    monkeypatch.setattr(latent, "LATENT_STATE", replace(latent.LATENT_STATE, epochs=1))
    names = reproduce("latent", 1, "--episodes", "3").keys()
    assert names >= {f"{agent}, {x}" for agent in ("latent", "latent-tabular") for x in ("cost", "rows", "time")}


@pytest.mark.parametrize(("name", "needed"), [("latent", "--database"), ("table1", "--job")])
def test_an_experiment_names_the_data_that_it_needs(name, needed):
    with pytest.raises(UsageError, match=needed):
        CliRunner().invoke(app, ["reproduce", name], catch_exceptions=False)
