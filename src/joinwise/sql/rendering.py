"""Writes a statement back as SQL, with each block joined as its chosen tree says."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from joinwise.core.plan import Script
from joinwise.core.tree import JoinTree, Method
from joinwise.sql.flow import indented, parenthesized
from joinwise.sql.joining import Joiner
from joinwise.sql.model import WHOLE_ROW, Aggregate, Cte, Item, Ref, Select, Text, Uses
from joinwise.sql.rewrites.sharing import SharedSubjoins
from joinwise.sql.rewrites.sharing_scans import SharedScans
from joinwise.sql.source import HARD_BREAK, SLOT_MARK

if TYPE_CHECKING:
    from joinwise.sql.workshop import Workshop

Resolver = Callable[[Ref], str]


class Choice(NamedTuple):
    tree: JoinTree
    sorts_last: bool = False  # a fence above the joins keeps ORDER BY and LIMIT from steering them
    names_subjoins: bool = False  # each joined right side becomes a CTE, so that equal ones are computed once
    shares_scans: bool = False
    steers_builds: bool = False
    sorts_early: bool = False
    counts_reduced: bool = False  # reduce the whole join, where that spares COUNT(DISTINCT) its sort
    counts_early: bool = False
    probes_subqueries: bool = False


class Renderer:
    """Renders one text once."""

    def __init__(self, workshop: "Workshop", choices: Mapping[Select, Choice] | None = None) -> None:
        self.workshop = workshop
        self.choices = choices or {}
        self.quote = workshop.quote
        self.shared = SharedSubjoins(workshop.values)
        sharing = {workshop.block(select): each.tree for select, each in self.choices.items() if each.shares_scans}
        self.scans = SharedScans(self, sharing)
        self.methods: set[Method] = set()  # of the chosen joins that have been written
        self.passed: dict[Item, str] = {}  # filters that the queries around a relation's own have passed in
        self._names = set(workshop.words)
        self._definitions: list[str] = []
        self._defined: set[Cte] = set()

    def script(self, query: Text) -> Script:
        return self.finish(self.text(query, _as_null, is_nested=False))

    def standalone(self, query: Text) -> str:
        return self.script(query).fill(self.workshop.values)

    def finish(self, body: str) -> Script:
        """Put the CTEs that were used in front."""
        if self._definitions:
            keyword = "WITH RECURSIVE" if any(cte.recursive for cte in self._defined) else "WITH"
            body = f"{keyword} {', '.join(self._definitions)}\n{body}"
        tidy = re.sub(r" *\n(?: *\n)*", "\n", body).strip().replace(HARD_BREAK, "\n")
        return Script(tuple(int(part) if n % 2 else part for n, part in enumerate(tidy.split(SLOT_MARK))))

    def text(
        self,
        text: Text,
        resolve: Resolver,
        aggregate: Callable[[Aggregate], str] | None = None,
        is_nested: bool = True,
    ) -> str:
        sql = ""
        for part in text.parts:
            if isinstance(part, str):
                sql += part.lstrip(" ") if sql.endswith("\n") else part
            elif isinstance(part, Ref):
                sql += resolve(part)
            elif isinstance(part, Uses):
                self._use(part.cte)
            elif isinstance(part, Aggregate):
                sql += aggregate(part) if aggregate else self.text(part.text, resolve)
            else:
                query = Joiner(self, self.workshop.block(part), resolve).select(self.choices.get(part))
                sql += f"\n{indented(query) if is_nested else query}\n"
        return sql

    def column(self, alias: str, ref: Ref) -> str:
        # A bare alias could be taken for a column, and `alias.*` alone for a list of them.
        return f"COALESCE({alias}.*)" if ref.name == WHOLE_ROW else f"{alias}.{self.quote(ref.name)}"

    def new_name(self, wanted: str) -> str:
        return self.quote(self.workshop.unused(wanted, self._names))

    def define(self, name: str, body: str, columns: Sequence[str]) -> tuple[str, Sequence[str]]:
        """Make a sub-join a CTE. If an equal one exists, give its name and columns instead."""
        found = self.shared.find(name, body, columns)
        if found[0] == name:
            self._definitions.append(f"{name} AS {parenthesized(body)}")
        return found

    def _use(self, cte: Cte) -> None:
        if cte not in self._defined:
            self._defined.add(cte)
            body = self.text(cte.query, _as_null, is_nested=False).strip("\n")
            header, trailer = self.text(cte.header, _as_null), self.text(cte.trailer, _as_null)
            self._definitions.append(f"{self.quote(cte.name)} {header} {parenthesized(body)} {trailer}".rstrip())


def _as_null(ref: Ref) -> str:
    return f"CAST(NULL AS {ref.column.type})"
