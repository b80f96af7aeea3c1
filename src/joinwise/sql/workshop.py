"""What the parts of one statement share: its constants, the names that are taken, and its blocks."""

from collections.abc import Iterable, Sequence
from itertools import count

from joinwise.core.catalog import Catalog, Column
from joinwise.core.errors import Rejected, Unsupported
from joinwise.sql.block import Block
from joinwise.sql.dialects import DIALECTS
from joinwise.sql.model import Select, Text
from joinwise.sql.rendering import Renderer

# PostgreSQL cuts names at 63 bytes, which could make two of them one.
_NAME_BYTES = 56


class Workshop:
    def __init__(self, catalog: Catalog, values: Sequence[str]) -> None:
        self.catalog = catalog
        self.dialect = DIALECTS[catalog.dialect]
        self.values = values
        self.words: set[str] = set()  # every word of the statement, which a new name must not capture
        self._aliases: set[str] = set()
        self._ctes: set[str] = set()
        self._tables: set[str] = set()
        self._blocks: dict[Select, Block] = {}

    def block(self, select: Select) -> Block:
        if select not in self._blocks:
            self._blocks[select] = Block(select, self.type_of)
        return self._blocks[select]

    def describe(self, query: Text) -> tuple[Column, ...]:
        """A query's columns. The outer columns that it reads stand in as NULLs of their types."""
        try:
            return self.catalog.describe(Renderer(self).standalone(query))
        except Rejected as error:
            raise Unsupported(f"a part of it cannot be examined alone: {error}") from error

    def type_of(self, expression: Text) -> Column:
        return expression.ref.column if expression.ref else self.describe(Text.of("SELECT ", expression))[0]

    def reserve(self, words: Iterable[str], tables: Iterable[str]) -> None:
        self.words.update(word.lower() for word in words)
        names = {table.lower() for table in tables}
        if names & self._ctes:
            raise Unsupported("a CTE hides a table that it reads")
        self._tables |= names

    def alias(self, wanted: str) -> str:
        alias = self.unused(wanted, self._aliases)
        self.words.add(alias.lower())
        return alias

    def cte_name(self, wanted: str) -> str:
        name = self.unused(wanted, self._ctes | self._tables)
        self._ctes.add(name.lower())
        self.words.add(name.lower())
        return name

    def unused(self, wanted: str, taken: set[str]) -> str:
        """`wanted`, or a name like it that is not taken. It is taken afterwards."""
        if wanted.lower() in taken or len(wanted.encode()) > _NAME_BYTES:
            stem = wanted.encode()[:_NAME_BYTES].decode(errors="ignore")
            names = (f"{stem}_{number}" for number in count(2))
            wanted = next(name for name in names if name.lower() not in taken and name.lower() not in self.words)
        taken.add(wanted.lower())
        return wanted
