"""Binds WITH clauses. Each CTE that something reads moves to the top of the statement, under a name of its own."""

from dataclasses import dataclass, replace
from functools import cached_property

from sqlglot import exp

from joinwise.core.errors import Unsupported
from joinwise.sql.bind.context import Binder
from joinwise.sql.bind.scope import Scope
from joinwise.sql.ir.derived import described
from joinwise.sql.ir.expressions import Text
from joinwise.sql.ir.nodes import Query
from joinwise.sql.ir.queries import Cte, Verbatim, named
from joinwise.sql.text.parser import span_of

_MATERIALIZATION = {True: "MATERIALIZED", False: "NOT MATERIALIZED", None: ""}


@dataclass
class _Definition:
    binder: Binder
    node: exp.CTE
    scope: Scope
    is_recursive: bool
    _cte: Cte | None = None

    @property
    def column_names(self) -> tuple[str, ...]:
        return tuple(self.binder.name(column) for column in self.node.args["alias"].columns)

    def subquery(self) -> tuple[Query, str] | None:
        is_read_once = self.binder.readers[self.binder.key(self.node.args["alias"].this)] == 1
        is_fence = self.is_recursive or self.node.args.get("materialized")
        return (self._query, self._name) if is_read_once and not is_fence else None

    def cte(self) -> Cte:
        """While a recursive one is being bound, it has no query and no columns yet."""
        if not self._cte:
            trailer = self.binder.source.cut(self.node.meta["trailer"])
            hint = _MATERIALIZATION[self.node.args.get("materialized")]
            self._cte = Cte(self._name, Verbatim(()), self.column_names, hint, self.is_recursive)
            try:
                self._cte = self._bound(replace(self._cte, trailer=Text(trailer) if trailer else None))
            except Unsupported:
                self._cte = None
                raise
        return self._cte

    def _bound(self, cte: Cte) -> Cte:
        binder, context = self.binder, self.binder.context
        if self.is_recursive:
            start, end = binder.source.enclosing((span_of(self.node)[1] - 1,) * 2)
            cte = replace(cte, query=binder.as_written(self.node.this, (start + 1, end - 1), self.scope))
            everything = Verbatim((cte, f"SELECT * FROM {context.catalog.quote(cte.name)}"))
            return replace(cte, columns=context.describe(everything))
        if self._query.refs:
            raise Unsupported("a CTE reads an outer query")
        own = described(self._query, context.describe)
        names = [*cte.column_names, *(column.name for column in own[len(cte.column_names) :])]
        columns = tuple(replace(each, name=name, is_lazy=False) for each, name in zip(own, names, strict=True))
        return replace(cte, query=named(self._query, names), columns=columns)

    @cached_property
    def _name(self) -> str:
        return self.binder.context.cte_name(self.binder.name(self.node.args["alias"].this))

    @cached_property
    def _query(self) -> Query:
        return self.binder.query(self.node.this, self.scope)


def define(binder: Binder, clause: exp.With, scope: Scope) -> Scope:
    """The scope in which a WITH clause's CTEs are visible."""
    if span_of(clause.expressions[-1])[1] > span_of(clause)[1]:
        raise Unsupported("one query has two WITH clauses")
    names = [binder.key(node.args["alias"].this) for node in clause.expressions]
    for position, (name, node) in enumerate(zip(names, clause.expressions, strict=True)):
        if not isinstance(node.this, exp.Query | exp.Values):
            raise Unsupported(f"a CTE is not a query ({node.this.key.upper()})")
        tables = node.find_all(exp.Table) if clause.args.get("recursive") else ()
        reads = {binder.key(table.this) for table in tables if table.this and not table.db}
        if reads.intersection(names[position + 1 :]):
            raise Unsupported("a CTE reads a later one")
        definition = _Definition(binder, node, scope, is_recursive=name in reads)
        scope = scope.with_ctes({name: definition})
        if definition.is_recursive:
            definition.scope = scope
    return scope
