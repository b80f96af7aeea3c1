"""Arrays and their description as one safetensors file, with a checksum."""

import json
from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from joinwise.core.errors import StoreError
from joinwise.store.files import write_atomically

FORMAT = "1"

Tensors = Mapping[str, NDArray[Any]]


def write_tensors(path: Path, description: Any, tensors: Tensors) -> None:
    text, arrays = json.dumps(description), {name: np.ascontiguousarray(each) for name, each in tensors.items()}
    write_atomically(path, save(arrays, {"format": FORMAT, "description": text, "checksum": _checksum(text, arrays)}))


def read_tensors(path: Path) -> tuple[Any, Tensors]:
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
    return json.loads(metadata["description"]), tensors


def _checksum(description: str, tensors: Tensors) -> str:
    digest = sha256(description.encode())
    for name, array in sorted(tensors.items()):
        digest.update(f"{name}{array.dtype}{array.shape}".encode() + array.tobytes())
    return digest.hexdigest()
