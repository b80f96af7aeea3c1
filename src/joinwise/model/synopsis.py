"""The sketches of a database's tables as one file."""

from dataclasses import fields
from pathlib import Path
from typing import Any

from joinwise.estimators.sketches import ColumnSample, KeyCounts, Kind, Synopsis, TableSketch
from joinwise.model.tensors import read_tensors, write_tensors

_FACTS = [field.name for field in fields(TableSketch) if field.name not in ("columns", "hashes", "keys")]


def save_synopsis(synopsis: Synopsis, path: Path) -> None:
    """The description refers to each array by its number."""
    tensors: dict[str, Any] = {}

    def kept(*arrays: Any) -> list[str]:
        names = [str(len(tensors) + offset) for offset in range(len(arrays))]
        tensors.update(zip(names, arrays, strict=True))
        return names

    description = {
        table: {
            "facts": {name: getattr(sketch, name) for name in _FACTS},
            "columns": {name: [c.kind, *kept(c.dictionary, c.places)] for name, c in sketch.columns.items()},
            "hashes": {name: kept(hashes)[0] for name, hashes in sketch.hashes.items()},
            "keys": [[sorted(key), *kept(k.hashes, k.counts), k.distinct] for key, k in sketch.keys.items()],
        }
        for table, sketch in synopsis.items()
    }
    write_tensors(path, description, tensors)


def load_synopsis(path: Path) -> Synopsis:
    description, arrays = read_tensors(path)
    return {
        table: TableSketch(
            **each["facts"],
            columns={n: ColumnSample(Kind(kind), arrays[d], arrays[p]) for n, (kind, d, p) in each["columns"].items()},
            hashes={name: arrays[number] for name, number in each["hashes"].items()},
            keys={frozenset(key): KeyCounts(arrays[h], arrays[c], distinct) for key, h, c, distinct in each["keys"]},
        )
        for table, each in description.items()
    }
