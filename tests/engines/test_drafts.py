import os
import subprocess
import sys

import pytest

from joinwise.store.files import write_atomically

KILLED = """
import os, pathlib, sys
from joinwise.store.files import write_atomically
os.fsync = lambda descriptor: os.kill(os.getpid(), 9)
write_atomically(pathlib.Path(sys.argv[1]), b"new")
"""


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.mark.skipif(not hasattr(os, "O_TMPFILE"), reason="needs files without a name")
def test_a_killed_writer_leaves_no_draft(tmp_path):
    write_atomically(tmp_path / "model", b"old")
    assert subprocess.run([sys.executable, "-c", KILLED, tmp_path / "model"]).returncode == -9
    assert contents(tmp_path) == {"model": b"old"}


def test_elsewhere_the_next_write_removes_it(tmp_path, monkeypatch):
    monkeypatch.delattr(os, "O_TMPFILE", raising=False)
    (tmp_path / ".model.k3_x9a0b").write_bytes(b"half")
    write_atomically(tmp_path / "model", b"new")
    assert contents(tmp_path) == {"model": b"new"}
