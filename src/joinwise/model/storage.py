"""A model as one safetensors file."""

import json
import os
import tempfile
from collections.abc import Mapping
from dataclasses import asdict
from hashlib import sha256
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from joinwise.core.errors import StoreError
from joinwise.model.encodings import ENCODINGS
from joinwise.model.model import Model, Tally
from joinwise.model.network import Weights
from joinwise.model.recipe import Recipe
from joinwise.model.representation import Representation
from joinwise.model.rewards import REWARDS
from joinwise.model.vocabulary import Schema, Vocabulary

FORMAT = "1"


def save_model(model: Model, path: Path) -> None:
    representation = model.representation
    parts = {"agent": model.weights, "representation": representation.weights if representation else {}}
    tensors = {f"{part}/{name}": np.ascontiguousarray(a) for part, each in parts.items() for name, a in each.items()}
    description = json.dumps(
        {
            "recipe": asdict(model.recipe),
            "vocabulary": asdict(model.vocabulary),
            "guided": representation.guided if representation else None,
            "tally": model.tally,
            "measured": model.measured,
        }
    )
    metadata = {"format": FORMAT, "description": description, "checksum": _checksum(description, tensors)}
    write_atomically(path, save(tensors, metadata))


def load_model(path: Path, schema: Schema | None = None) -> Model:
    """Given a schema, refuse a model that relies on a table or a column outside it."""
    try:
        with safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            tensors = {name: file.get_tensor(name) for name in list(file.keys())}
    except OSError as error:
        raise StoreError(f"cannot read the model {path}: {error}") from error
    except (SafetensorError, TypeError) as error:
        raise StoreError(f"the model {path} is damaged ({error}); train it again") from error
    if "format" not in metadata or "description" not in metadata:
        raise StoreError(f"{path} is damaged, or is not a joinwise model")
    if metadata["format"] != FORMAT:
        raise StoreError(f"the model {path} has format {metadata['format']}, and this joinwise reads {FORMAT}")
    if metadata.get("checksum") != _checksum(metadata["description"], tensors):
        raise StoreError(f"the model {path} is damaged (its checksum differs); train it again")
    model = _build(metadata["description"], tensors)
    if model.recipe.encoding not in ENCODINGS or model.recipe.reward not in REWARDS:
        raise StoreError(f"the model {path} is for the agent {model.recipe.name}, whose parts are not registered")
    if schema is not None and (missing := model.vocabulary.missing_from(schema)):
        raise StoreError(f"the model {path} was made for another schema: this one lacks {', '.join(missing[:5])}")
    return model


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


def _checksum(description: str, tensors: Weights) -> str:
    digest = sha256(description.encode())
    for name, array in sorted(tensors.items()):
        digest.update(f"{name}{array.dtype}{array.shape}".encode() + array.tobytes())
    return digest.hexdigest()


def _build(description: str, tensors: Weights) -> Model:
    def part(prefix: str) -> Mapping[str, object]:
        return {name.removeprefix(prefix): array for name, array in tensors.items() if name.startswith(prefix)}

    fields = json.loads(description)
    slots, edges, columns = (fields["vocabulary"][key] for key in ("slots", "edges", "columns"))
    return Model(
        Recipe(**fields["recipe"]),
        Vocabulary(tuple(slots), tuple(map(tuple, edges)), tuple(map(tuple, columns))),
        part("agent/"),
        None if fields["guided"] is None else Representation(part("representation/"), fields["guided"]),
        Tally(*fields["tally"]),
        fields["measured"],
    )
