from pathlib import Path
from random import Random

import pytest

from joinwise.pins.files import pin_from_toml
from joinwise.workload import read_workload
from tests.workload.fuzz import damaged, read, samples


@pytest.mark.parametrize(("name", "sample"), samples().items(), ids=list(samples()))
def test_a_damaged_file_is_refused_or_gives_what_is_fit_to_use(tmp_path: Path, name: str, sample: bytes) -> None:
    (file := tmp_path / name).write_bytes(sample)
    if name == "pin.toml":
        assert pin_from_toml(sample.decode()).name == "query1"
    else:
        workload = read_workload([file])
        assert len(workload.statements) >= 2 and not workload.problems
    draw = Random(0)
    for _ in range(300):
        read(file, damaged(sample, draw))
