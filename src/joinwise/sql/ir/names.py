"""New names that capture nothing."""

from collections import Counter
from collections.abc import Iterable

# PostgreSQL cuts names at 63 bytes, which could make two of them one.
_NAME_BYTES = 56


class Namespace:
    """Some engines ignore case even in quotes, so names that differ only in it count as one."""

    def __init__(self, taken: Iterable[str] = (), avoided: set[str] | None = None) -> None:
        """`avoided` are names that may be asked for, but are never made up."""
        self.taken = {name.lower() for name in taken}
        self._avoided = set() if avoided is None else avoided
        self._numbers: Counter[str] = Counter()

    def fresh(self, wanted: str) -> str:
        """`wanted`, or a name like it. It is taken afterwards."""
        name = wanted
        if name.lower() in self.taken or len(name.encode()) > _NAME_BYTES:
            stem = wanted.encode()[:_NAME_BYTES].decode(errors="ignore")
            while name == wanted or name.lower() in self.taken or name.lower() in self._avoided:
                self._numbers[stem] += 1
                name = f"{stem}_{self._numbers[stem] + 1}"
        self.taken.add(name.lower())
        return name
