"""What import-linter's contracts cannot say."""

import subprocess
import sys
from graphlib import TopologicalSorter

import grimp
import pytest

import joinwise


@pytest.fixture(scope="module")
def graph():
    """It includes the imports inside functions, and those under TYPE_CHECKING."""
    return grimp.build_graph("joinwise", cache_dir=None)


def test_no_module_is_on_an_import_cycle(graph):
    TopologicalSorter({each: graph.find_modules_directly_imported_by(each) for each in graph.modules}).prepare()


def test_the_graph_has_every_import_that_the_root_makes_lazily(graph):
    assert {f"joinwise.{home}" for home in joinwise._HOMES.values()} <= graph.find_modules_directly_imported_by(
        "joinwise"
    )


def test_no_package_takes_the_place_of_a_verb():
    script = "import joinwise.demo.shop, joinwise as j; assert all(callable(getattr(j, n)) for n in 2 * j.__all__)"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_importing_the_hooks_brings_in_no_library():
    script = "import sys; before = {*sys.modules}; from joinwise import attach; print(*sys.modules.keys() - before)"
    imported = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert {name.partition(".")[0] for name in imported.split()} - sys.stdlib_module_names == {"joinwise"}
