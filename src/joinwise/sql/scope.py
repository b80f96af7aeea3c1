"""Which names are visible at one place in a statement, and what they stand for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple

from joinwise.core.errors import Unsupported
from joinwise.sql.model import Text

if TYPE_CHECKING:
    from joinwise.sql.binder import Definition


class Named(NamedTuple):
    key: str  # the name as it is compared
    name: str
    text: Text


@dataclass(frozen=True)
class Names:
    """What a part of a FROM clause exposes."""

    columns: tuple[Named, ...] = ()  # in the order of *
    tables: tuple[tuple[tuple[str, ...], tuple[Named, ...]], ...] = ()  # each qualifier with its columns

    def __add__(self, other: "Names") -> "Names":
        return Names(self.columns + other.columns, self.tables + other.tables)

    def of(self, qualifier: Sequence[str]) -> tuple[Named, ...] | None:
        if not qualifier:
            return self.columns
        found = [columns for path, columns in self.tables if path[-len(qualifier) :] == tuple(qualifier)]
        if len(found) > 1:
            raise Unsupported(f"{'.'.join(qualifier)} names two relations")
        return found[0] if found else None

    def find(self, path: Sequence[str]) -> Text | None:
        columns = self.of(path[:-1])
        found = [column.text for column in columns or () if column.key == path[-1]]
        if len(found) > 1 or (columns is not None and len(path) > 1 and not found):
            raise Unsupported(f"{'.'.join(path)} is not one plain column")
        return found[0] if found else None


@dataclass(frozen=True)
class Scope:
    names: Names = Names()
    parent: "Scope | None" = None
    ctes: Mapping[str, "Definition"] = field(default_factory=dict)
    aliases: Mapping[str, Text] = field(default_factory=dict)  # of the select list, where the dialect shows them
    doubtful: frozenset[str] = frozenset()  # names that could be a column or an alias

    def inner(self, names: Names) -> "Scope":
        return Scope(names, self, self.ctes)

    def with_ctes(self, ctes: Mapping[str, "Definition"]) -> "Scope":
        return replace(self, ctes={**self.ctes, **ctes})

    def find(self, path: Sequence[str]) -> Text | None:
        if len(path) == 1 and path[0] in self.doubtful:
            raise Unsupported(f"{path[0]} is both a column and an alias")
        found = self.names.find(path) or (self.aliases.get(path[0]) if len(path) == 1 else None)
        return found or (self.parent.find(path) if self.parent else None)
