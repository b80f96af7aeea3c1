"""Binds WITH clauses. Each CTE that something reads moves to the top of the statement, under a name of its own."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from sqlglot import exp

from joinwise.core.errors import Unsupported
from joinwise.sql.model import Cte, Text, Unfolding, Uses
from joinwise.sql.parser import span_of
from joinwise.sql.rewrites.copying import MAX_COPIES, can_be_copied
from joinwise.sql.scope import Scope
from joinwise.sql.source import Span

if TYPE_CHECKING:
    from joinwise.sql.binder import Binder


@dataclass
class Definition:
    """A CTE as written. It is bound when something reads it."""

    binder: "Binder"
    node: exp.CTE
    scope: Scope
    is_recursive: bool
    _cte: Cte | None = None

    @property
    def name(self) -> exp.Identifier:
        name: exp.Identifier = self.node.args["alias"].this
        return name

    @property
    def is_inlined(self) -> bool:
        """Whether the engine itself would treat it as a subquery, and not as a fence."""
        is_read_once = self.binder.readers[self.binder.key(self.name)] == 1
        return is_read_once and not self.is_recursive and not self.node.args.get("materialized")

    @property
    def column_names(self) -> list[str]:
        return [self.binder.name(column) for column in self.node.args["alias"].columns]

    @cached_property
    def query(self) -> Text:
        return self._bound()

    def copy(self) -> Text | None:
        """Its query with relations of its own, in the reading that gives one to each reader."""
        readers = self.binder.readers[self.binder.key(self.name)]
        is_fence = self.is_recursive or self.node.args.get("materialized")
        reads_a_cte = not _names_read(self.binder, self.node).isdisjoint(self.scope.ctes) or self.node.find(exp.With)
        if is_fence or reads_a_cte or not 1 < readers <= MAX_COPIES or not can_be_copied(self.cte()):
            return None
        return self._bound() if self.binder.unfolds(Unfolding.CTES) else None

    def _bound(self) -> Text:
        query = self.binder.query(self.node.this, self._body, self.scope)
        if query.refs:
            raise Unsupported("a CTE reads an outer query")
        return query

    def cte(self) -> Cte:
        """While a recursive one is being bound, it has no columns yet."""
        if self._cte:
            return self._cte
        binder, workshop = self.binder, self.binder.workshop
        header = binder.source.cut((span_of(self.name)[1], self._body[0] - 1))
        trailer = binder.source.cut(self.node.meta["trailer"])
        self._cte = cte = Cte(
            workshop.cte_name(binder.name(self.name)), header, trailer, self.is_recursive, self.is_inlined
        )
        try:
            if self.is_recursive:
                cte.query = binder.as_written(self.node.this, self._body, self.scope)
            else:
                cte.query = self.query
                cte.query.name_outputs(workshop.describe(cte.query))
            cte.columns = workshop.describe(Text.of("SELECT * FROM ", Uses(cte), workshop.quote(cte.name)))
        except Unsupported:
            self._cte = None
            raise
        return cte

    @cached_property
    def _body(self) -> Span:
        """What stands inside the parentheses that end it."""
        depth, stream = 0, self.binder.source.within(span_of(self.node))
        for token in reversed(stream):
            depth += (token.text == ")") - (token.text == "(")
            if not depth:
                return token.end, stream[-1].start
        raise Unsupported("a CTE has no parentheses")


def define(binder: "Binder", clause: exp.With, scope: Scope) -> Scope:
    """The scope in which a WITH clause's CTEs are visible."""
    if span_of(clause.expressions[-1])[1] > span_of(clause)[1]:
        raise Unsupported("one query has two WITH clauses")
    names = [binder.key(node.args["alias"].this) for node in clause.expressions]
    for position, (name, node) in enumerate(zip(names, clause.expressions, strict=True)):
        if not isinstance(node.this, exp.Query | exp.Values):
            raise Unsupported(f"a CTE is not a query ({node.this.key.upper()})")
        reads = _names_read(binder, node) if clause.args.get("recursive") else set()
        if reads.intersection(names[position + 1 :]):
            raise Unsupported("a CTE reads a later one")
        definition = Definition(binder, node, scope, is_recursive=name in reads)
        scope = scope.with_ctes({name: definition})
        if definition.is_recursive:
            definition.scope = scope
    return scope


def _names_read(binder: "Binder", node: exp.CTE) -> set[str]:
    return {binder.key(table.this) for table in node.find_all(exp.Table) if table.this and not table.db}
