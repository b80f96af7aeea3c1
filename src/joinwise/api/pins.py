"""`pins`."""

import logging
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from joinwise.core.dependencies import fingerprint_from_json
from joinwise.core.errors import JoinwiseError, Unsupported, UsageError
from joinwise.core.pin import Pin, Status
from joinwise.pins.exports import EXPORTS
from joinwise.pins.files import pin_as_toml, pin_from_toml
from joinwise.store import DEFAULT_STORE, Store
from joinwise.store.usage import served_counts

log = logging.getLogger("joinwise")

_FORMATS = {"toml": pin_as_toml, **EXPORTS}
_SHORTEST_ID = 4
# The fingerprint of a pin that gave other rows. No database has it, so no change of status can get the pin served.
REFUTED = fingerprint_from_json("refuted")


class Pins:
    """The pins of one store. A name is a query's, which stands for all its pins, or the start of one pin's id."""

    def __init__(self, store: str | Path = DEFAULT_STORE) -> None:
        self.store = Store(store)

    def find(self, *names: str) -> list[Pin]:
        """With no name, all of them."""
        pins = self.store.pins()
        chosen = {pin.id for name in names for pin in self._named(name, pins)}
        return [pin for pin in pins if pin.id in chosen] if names else pins

    def served(self) -> dict[str, int]:
        """How often hooks have served each pin, by its id."""
        return served_counts(self.store)

    def approve(self, name: str, *others: str) -> list[Pin]:
        """Serve them, whether they were unverified, disabled or retired. A stale pin is still not served."""
        pins = self.find(name, *others)
        for pin in (pin for pin in pins if pin.fingerprint == REFUTED):
            log.warning("%s (%s): not approved, because it gave other rows than the original", pin.name, pin.id)
        return self._put(replace(pin, status=Status.ACTIVE) for pin in pins if pin.fingerprint != REFUTED)

    def disable(self, name: str, *others: str) -> list[Pin]:
        """Stop serving them. Tuning again does not undo it."""
        return self._put(replace(pin, status=Status.DISABLED) for pin in self.find(name, *others))

    def remove(self, name: str, *others: str) -> list[Pin]:
        pins = self.find(name, *others)
        self.store.remove_pins(*pins)
        return pins

    def export(self, folder: str | Path, *names: str, format: str = "toml") -> list[Path]:
        """Write a file for each pin. One that the format cannot express is left out, with a warning."""
        written = []
        # An SQL file does not say whether to serve it, so only a pin in use is written unasked.
        for pin in (pin for pin in self.find(*names) if names or format == "toml" or pin.status is Status.ACTIVE):
            stem = re.sub(r"\W+", "-", pin.name)[:50].strip("-") or "pin"
            path = Path(folder, f"{stem}-{pin.id[:8]}.{'toml' if format == 'toml' else 'sql'}")
            try:
                content = pin_as_text(pin, format)
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(content, "utf-8", newline="")
                written.append(path)
            except Unsupported as error:
                log.warning("%s: skipped: %s", pin.name, error)
            except OSError as error:
                raise JoinwiseError(f"cannot write {path}: {error.strerror}") from error
        return written

    def import_(self, *paths: str | Path) -> list[Pin]:
        """Read .toml files, or folders of them. If any is refused, nothing is imported."""
        incoming: dict[str, tuple[Path, Pin]] = {}
        for file in (file for path in paths for file in _files(Path(path))):
            pin = _read(file)
            earlier, twin = incoming.setdefault(pin.id, (file, pin))
            if twin != pin:
                raise JoinwiseError(
                    f"nothing was imported: {earlier} and {file} differ, but are for the same statement and values"
                )
        stored = {pin.id: pin for pin in self.store.pins()}
        return self._put(_still_stopped(pin, stored.get(pin.id)) for _, pin in incoming.values())

    def _named(self, name: str, pins: Sequence[Pin]) -> list[Pin]:
        by_id = [pin for pin in pins if len(name) >= _SHORTEST_ID and pin.id.startswith(name)]
        if found := [pin for pin in pins if pin.name == name] or (by_id if len(by_id) == 1 else []):
            return found
        raise UsageError(
            f"several ids start with {name}" if by_id else f"the store {self.store.folder} has no pin {name}"
        )

    def _put(self, pins: Iterable[Pin]) -> list[Pin]:
        changed = list(pins)
        self.store.put_pins(*changed)
        return changed


def pin_as_text(pin: Pin, format: str = "toml") -> str:
    """Raises `Unsupported` if the format cannot express the pin."""
    if format not in _FORMATS:
        raise UsageError(f"there is no format {format}; choose from {', '.join(_FORMATS)}")
    return _FORMATS[format](pin)


def _still_stopped(pin: Pin, stored: Pin | None) -> Pin:
    """A deployment that imports the same files again must not bring back what was stopped here."""
    is_same = stored and stored.script == pin.script and stored.fingerprint in (pin.fingerprint, REFUTED)
    if stored and is_same and stored.status in (Status.DISABLED, Status.RETIRED):
        return replace(pin, status=stored.status, fingerprint=stored.fingerprint)
    return pin


def _files(path: Path) -> list[Path]:
    if files := sorted(path.rglob("[!.]*.[tT][oO][mM][lL]")) if path.is_dir() else [path]:
        return files
    raise UsageError(f"the folder {path} holds no .toml files")


def _read(file: Path) -> Pin:
    try:
        return pin_from_toml(file.read_text("utf-8-sig"))
    except OSError as error:
        raise UsageError(f"cannot read {file}: {error.strerror}") from error
    except (Unsupported, UnicodeError) as error:
        raise JoinwiseError(f"nothing was imported, because of {file}: {error}") from error
