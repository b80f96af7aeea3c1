"""Which names are visible at one place in a statement, and what they stand for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Protocol

from joinwise.core.catalog import Family
from joinwise.core.errors import Unsupported
from joinwise.sql.ir.nodes import Expr, Query, Ref
from joinwise.sql.ir.queries import Cte


class CteDefinition(Protocol):
    """It is bound when something reads it."""

    @property
    def column_names(self) -> tuple[str, ...]: ...

    def subquery(self) -> tuple[Query, str] | None:
        """Its query and its name, if the engine itself treats it as a subquery and not as a fence."""
        ...

    def cte(self) -> Cte: ...


class Named(NamedTuple):
    key: str  # the name as it is compared
    name: str
    value: Expr
    merged: tuple[Expr, ...] = ()  # the columns that USING has made one


class Qualified(NamedTuple):
    """What one relation's name or alias leads to."""

    path: tuple[str, ...]
    columns: tuple[Named, ...]
    hidden: tuple[Named, ...] = ()  # system columns, which * leaves out
    row: Expr | None = None  # all of it as one value


@dataclass(frozen=True)
class Names:
    """What a part of a FROM clause exposes."""

    columns: tuple[Named, ...] = ()  # in the order of *
    relations: tuple[Qualified, ...] = ()

    def __add__(self, other: "Names") -> "Names":
        return Names(self.columns + other.columns, self.relations + other.relations)

    @property
    def aliases(self) -> set[str]:
        columns = (column for each in self.relations for column in each.columns[:1])
        return {alias for column in (*self.columns, *columns) for alias in column.value.reads}

    def relation(self, qualifier: Sequence[str]) -> Qualified | None:
        ending = tuple(qualifier)
        found = [each for each in self.relations if each.path[-len(ending) :] == ending]
        if len(found) > 1:
            raise Unsupported(f"{'.'.join(qualifier)} names two relations")
        return found[0] if found else None

    def find(self, path: Sequence[str]) -> Expr | None:
        *qualifier, key = path
        if not qualifier:
            found = [column.value for column in self.columns if column.key == key]
            found = found or [column.value for each in self.relations for column in each.hidden if column.key == key]
        elif relation := self.relation(qualifier):
            found = [column.value for column in relation.columns + relation.hidden if column.key == key]
        else:
            return None
        if len(found) > 1 or (qualifier and not found):
            raise Unsupported(f"{'.'.join(path)} is not one plain column")
        return found[0] if found else None


@dataclass(frozen=True)
class Scope:
    names: Names = Names()
    parent: "Scope | None" = None
    ctes: Mapping[str, CteDefinition] = field(default_factory=dict)
    aliases: Mapping[str, Expr] = field(default_factory=dict)  # of the select list, where the dialect shows them
    doubtful: frozenset[str] = frozenset()  # names that could be a column or an alias

    def inner(self, names: Names) -> "Scope":
        return Scope(names, self, self.ctes)

    def with_ctes(self, ctes: Mapping[str, CteDefinition]) -> "Scope":
        return replace(self, ctes={**self.ctes, **ctes})

    def find(self, path: Sequence[str], has_fields: bool = False) -> tuple[Expr, int] | None:
        """A column, and how much of the path names it. With `has_fields`, the rest may lead into a struct."""
        for length in range(len(path), 0, -1) if has_fields else [len(path)]:
            if length == 1 and path[0] in self.doubtful:
                raise Unsupported(f"{path[0]} is both a column and an alias")
            found = self.names.find(path[:length]) or (self.aliases.get(path[0]) if length == 1 else None)
            if found and (length == len(path) or not isinstance(found, Ref) or found.column.family is Family.OTHER):
                return found, length
        return self.parent.find(path, has_fields) if self.parent else None

    def relation(self, qualifier: Sequence[str]) -> Qualified | None:
        return self.names.relation(qualifier) or (self.parent.relation(qualifier) if self.parent else None)
