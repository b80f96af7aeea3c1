"""What a plan's equivalence relies on, and how a change to it is told."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from joinwise.core.plan import digest

# A digest of each object that a plan relies on, by a name for a person to read, such as "table public.sale".
Fingerprint = Mapping[str, str]

# 0.1.0 kept one digest of everything. No database gives this name, so what it stored is never taken to be fresh.
UNITEMIZED = "joinwise 0.1.0"


class Dependencies(NamedTuple):
    """Names alone. The engine works out what they stand for, and all that those objects rely on in turn."""

    tables: tuple[str, ...] = ()  # as SQL, as the statement or a view that was expanded names them
    functions: tuple[str, ...] = ()  # as `Catalog.functions` takes them; a table's row type counts only as `::name`
    names: tuple[str, ...] = ()  # every identifier and operator there: any could be a column, a type or a collation
    whole_tables: tuple[str, ...] = ()  # those whose list of columns matters, as under * or NATURAL
    constraints: tuple[str, ...] = ()  # each a `Constraint.text`
    indexes: tuple[str, ...] = ()  # without which the plan would be slow, as `Engine.indexes_used` gives them

    @property
    def read_whole(self) -> tuple[str, ...]:
        """The tables whose every column counts. With no names to go by, that is all of them."""
        return self.whole_tables if self.names else self.tables


def fingerprint_from_json(value: Any) -> Fingerprint:
    return {UNITEMIZED: value} if isinstance(value, str) else {str(name): str(each) for name, each in value.items()}


def changed_objects(before: Fingerprint, now: Fingerprint) -> list[str]:
    return sorted(name for name in before.keys() | now.keys() if before.get(name) != now.get(name))


def fingerprint_of(facts: Iterable[Sequence[str]]) -> Fingerprint:
    """From pairs of an object's name and something that is true of it, in any order."""
    by_object: dict[str, set[str]] = {}
    for name, fact in facts:
        by_object.setdefault(name, set()).add(fact)
    return {name: digest(sorted(by_object[name])) for name in sorted(by_object)}
