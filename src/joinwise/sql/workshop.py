"""What the parts of one statement share: its constants, the names that are taken, and its blocks."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import count

from joinwise.core.catalog import Catalog, Column
from joinwise.core.errors import Rejected, Unsupported
from joinwise.sql.block import Block
from joinwise.sql.dialects import DIALECTS
from joinwise.sql.limits import MAX_ALIASES
from joinwise.sql.model import Select, Text, Unfolding
from joinwise.sql.rendering import Renderer
from joinwise.sql.source import HARD_BREAK

# PostgreSQL cuts names at 63 bytes, which could make two of them one.
_NAME_BYTES = 56


class Workshop:
    def __init__(self, catalog: Catalog, values: Sequence[str], unfolding: Unfolding | None = None) -> None:
        self.catalog = catalog
        self.dialect = DIALECTS[catalog.dialect]
        self.values = values
        self.unfolding = unfolding
        self.words: set[str] = set()  # every word of the statement, which a new name must not capture
        self._aliases: set[str] = set()
        self._barred: set[str] = set()
        self._uses: Counter[str] = Counter()  # of each alias that was asked for
        self._ctes: set[str] = set()
        self._tables: set[str] = set()
        self._blocks: dict[Select, Block] = {}

    def quote(self, name: str) -> str:
        return self.catalog.quote(name).replace("\n", HARD_BREAK)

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

    def bar_aliases(self, names: Iterable[str], strictly: bool = False) -> None:
        """No relation may go by these names from now on. `strictly`, none may have so far."""
        barred = {name.lower() for name in names}
        if strictly and (clash := barred & self._aliases):
            raise Unsupported(f"{min(clash)} names both a relation and a parameter")
        self._barred |= barred

    def is_barred(self, name: str) -> bool:
        return name.lower() in self._barred

    def alias(self, wanted: str) -> str:
        if len(self._aliases) >= MAX_ALIASES:
            raise Unsupported(f"it reads more than {MAX_ALIASES:,} relations")
        self._uses[wanted] += 1
        alias = self.unused(
            f"{wanted}_1" if self.is_barred(wanted) else wanted, self._aliases, max(2, self._uses[wanted])
        )
        self.words.add(alias.lower())
        return alias

    def cte_name(self, wanted: str) -> str:
        name = self.unused(wanted, self._ctes | self._tables)
        self._ctes.add(name.lower())
        self.words.add(name.lower())
        return name

    def unused(self, wanted: str, taken: set[str], first_number: int = 2) -> str:
        """`wanted`, or a name like it that is not taken. It is taken afterwards."""
        if wanted.lower() in taken or len(wanted.encode()) > _NAME_BYTES:
            stem = wanted.encode()[:_NAME_BYTES].decode(errors="ignore")
            names = (f"{stem}_{number}" for number in count(first_number))
            wanted = next(name for name in names if name.lower() not in taken and name.lower() not in self.words)
        taken.add(wanted.lower())
        return wanted
