"""`pins`."""

from pathlib import Path

from joinwise.core.pin import Pin, Status
from joinwise.pins import lifecycle
from joinwise.pins.exports import read_pins, write_pins
from joinwise.store import DEFAULT_STORE, Store
from joinwise.store.usage import served_counts


class Pins:
    """The pins of one store. A name is a query's, which stands for all its pins, or the start of one pin's id."""

    def __init__(self, store: str | Path = DEFAULT_STORE) -> None:
        self.store = Store(store)

    def find(self, *names: str) -> list[Pin]:
        """With no name, all of them."""
        return lifecycle.find(self.store, names)

    def served(self) -> dict[str, int]:
        """How often hooks have served each pin, by its id."""
        return served_counts(self.store)

    def stale(self) -> dict[str, list[str]]:
        """The objects that had changed, by the id of each pin that was stale when it was last looked at."""
        return lifecycle.last_seen_stale(self.store, self.find())

    def approve(self, name: str, *others: str) -> list[Pin]:
        """Serve them, whether they were unverified, disabled or retired. A stale pin is still not served."""
        return lifecycle.set_status(self.store, self.find(name, *others), Status.ACTIVE)

    def disable(self, name: str, *others: str) -> list[Pin]:
        """Stop serving them. Tuning again does not undo it."""
        return lifecycle.set_status(self.store, self.find(name, *others), Status.DISABLED)

    def remove(self, name: str, *others: str) -> list[Pin]:
        return lifecycle.remove(self.store, (name, *others))

    def export(self, folder: str | Path, *names: str, format: str = "toml") -> list[Path]:
        """Write a file for each pin. One that the format cannot express is left out, with a warning."""
        pins = self.find(*names)
        if format == "sql" and not names:  # such a file does not say whether to serve it
            stale = self.stale()
            pins = [pin for pin in pins if pin.status is Status.ACTIVE and pin.id not in stale]
        return write_pins(pins, Path(folder), format)

    def import_(self, *paths: str | Path) -> list[Pin]:
        """Read .toml files, or folders of them. If any is refused, nothing is imported."""
        return lifecycle.merge(self.store, read_pins([*map(Path, paths)]))
