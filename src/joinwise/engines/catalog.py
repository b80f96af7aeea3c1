"""The part of a catalogue that is the same for every engine: each question is asked once."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping
from functools import cached_property, lru_cache
from typing import TypeVar

from joinwise.core.catalog import Column, Estimate, Function, Table
from joinwise.core.plan import Plan

_PLAIN_NAME = re.compile(r"[a-z_][a-z0-9_]*")
_Entry = TypeVar("_Entry")


class CachedCatalog(ABC):
    def __init__(self) -> None:
        self._tables: dict[str, Table | None] = {}
        self._functions: dict[str, Function | None] = {}
        self._described = lru_cache(4096)(self.read_description)
        self._estimated = lru_cache(4096)(self.read_estimate)

    def quote(self, name: str) -> str:
        is_plain = _PLAIN_NAME.fullmatch(name) and name not in self._keywords
        return name if is_plain else '"' + name.replace('"', '""') + '"'

    def tables(self, names: Collection[str]) -> Mapping[str, Table]:
        return _through(self._tables, names, self.read_tables)

    def functions(self, names: Collection[str]) -> Mapping[str, Function]:
        return _through(self._functions, names, self.read_functions)

    def describe(self, sql: str) -> tuple[Column, ...]:
        return self._described(sql)

    def estimate(self, sql: str) -> Estimate:
        return self._estimated(sql)

    def indexes_used(self, plan: Plan) -> tuple[str, ...]:
        return ()  # only on PostgreSQL does a plan's speed rest on an index

    def forget(self) -> None:
        CachedCatalog.__init__(self)
        for name in [*vars(self)]:
            if isinstance(getattr(type(self), name, None), cached_property):
                delattr(self, name)

    @cached_property
    def _keywords(self) -> frozenset[str]:
        return frozenset(self.read_keywords())

    @abstractmethod
    def read_keywords(self) -> Collection[str]: ...

    @abstractmethod
    def read_tables(self, names: list[str]) -> Mapping[str, Table]: ...

    @abstractmethod
    def read_functions(self, names: list[str]) -> Mapping[str, Function]: ...

    @abstractmethod
    def read_description(self, sql: str) -> tuple[Column, ...]: ...

    @abstractmethod
    def read_estimate(self, sql: str) -> Estimate: ...


def number_code(hashed: str, double: str) -> str:
    """A format for `Engine.code` under which 1, 1.0 and 1.00 are one key, whatever their types."""
    fraction = hashed.format(f"CAST({{0}} AS {double})")
    return f"CASE WHEN {{0}} = trunc({{0}}) AND abs({{0}}) < 9e18 THEN CAST({{0}} AS bigint) ELSE {fraction} END"


def _through(
    known: dict[str, _Entry | None], names: Collection[str], read: Callable[[list[str]], Mapping[str, _Entry]]
) -> dict[str, _Entry]:
    if missing := sorted(name for name in names if name not in known):
        found = read(missing)
        known.update({name: found.get(name) for name in missing})
    return {name: entry for name in names if (entry := known[name]) is not None}
