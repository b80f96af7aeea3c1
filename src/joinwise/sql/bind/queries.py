"""Binds a parsed statement to the catalogue, query by query.

Every relation gets an alias that is unique in the statement, so that a rule can move it without any name changing
its meaning.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from sqlglot import exp

from joinwise.core.catalog import Table
from joinwise.core.errors import Unsupported
from joinwise.sql.bind.calls import sort_key
from joinwise.sql.bind.clauses import bind_select
from joinwise.sql.bind.context import BindContext, Binder, named_tables
from joinwise.sql.bind.ctes import define
from joinwise.sql.bind.expressions import Expressions
from joinwise.sql.bind.scope import Scope
from joinwise.sql.bind.source import Hole, SourceText
from joinwise.sql.ir.expressions import ONE, Position, Text
from joinwise.sql.ir.nodes import Expr, Precedence, Query
from joinwise.sql.ir.queries import Limit, Select, SetOperation, Verbatim, leading_select
from joinwise.sql.text.parser import Span, extent_of, span_of

_QUERIES = (exp.Select, exp.SetOperation)


class QueryBinder(Binder):
    def __init__(self, source: SourceText, context: BindContext) -> None:
        super().__init__(source, context)
        self._misread = {id(node): reason for node, reason in self.dialect.misread_selects(self.tree, source.text)}
        # Without this, each query that is left as written would bind those inside it again.
        self._refused: dict[int, Verbatim | Unsupported] = {}

    def statement(self) -> Query:
        return self.query(self.tree, Scope())

    def view(self, table: Table) -> Query:
        return QueryBinder(SourceText([table.definition]), self.context).statement()

    def query(self, node: exp.Expr, scope: Scope, is_tested: bool = False) -> Query:
        if with_clause := node.args.get("with_"):
            scope = define(self, with_clause, scope)
        is_tested = is_tested and not (node.args.get("limit") or node.args.get("offset"))
        match node:
            case exp.Select():
                return self._select(node, scope, is_tested)
            case exp.Subquery():
                query = self.query(node.this, scope, is_tested)
            case exp.SetOperation():
                query = self._set_operation(node, scope, is_tested)
            case exp.Values():
                query = self._values(node, scope)
            case _:
                raise Unsupported(f"joinwise does not rewrite {node.key.upper()}")
        return self._limited(self._ordered(query, node), node, scope)

    def as_written(self, node: exp.Expr, span: Span, scope: Scope, binds_inner: bool = True) -> Verbatim:
        holes = list(self._independent_queries(node, Scope(ctes=scope.ctes))) if binds_inner else []
        ctes = []
        for table in named_tables(node):
            start, name = span_of(table.this)[0], self.table_name(table)
            if not span[0] <= start < span[1] or any(a <= start < b for (a, b), _ in holes):
                continue
            if definition := None if table.db else scope.ctes.get(self.key(table.this)):
                cte = definition.cte()
                if self.key(cte.name) != self.key(table.this):
                    raise Unsupported(f"{table.name} names both a CTE and something else")
                ctes += [cte] if cte.columns else []
            elif found := self.tables.get(name):
                self.context.tables[name] = found
                self.context.read_whole.add(name)
        return Verbatim((*dict.fromkeys(ctes), *self.source.cut(span, holes)))

    def _independent_queries(self, root: exp.Expr, scope: Scope) -> Iterator[Hole]:
        """Those in a select list are passed over, since their text can decide a column's name."""
        clauses = (each for each in root.iter_expressions() if each.arg_key in ("from_", "joins", "where", "this"))
        for clause in clauses:
            for node in clause.walk(prune=lambda each: isinstance(each, _QUERIES) or "with_" in each.args):
                with suppress(Unsupported):
                    if isinstance(node, exp.Select) and not node.args.get("with_"):
                        select = leading_select(query := self.query(node, scope))
                        if select and all(output.name for output in select.outputs):
                            yield span_of(node), query

    def _select(self, node: exp.Select, scope: Scope, is_tested: bool) -> Query:
        if id(node) not in self._refused:
            try:
                if reason := self._misread.get(id(node)):
                    raise Unsupported(f"joinwise does not rewrite a SELECT with {reason}")
                return self._limited(bind_select(self, node, scope, is_tested), node, scope)
            except Unsupported as reason:
                self._refused[id(node)] = self._left_alone(node, scope, reason)
        outcome = self._refused[id(node)]
        if isinstance(outcome, Unsupported):
            raise outcome
        return outcome

    def _left_alone(self, node: exp.Select, scope: Scope, reason: Unsupported) -> Verbatim | Unsupported:
        """Leaving a query as written is safe only if it means the same on its own."""
        try:
            query = self.as_written(node, span_of(node), scope)
            self.context.describe(query)
        except Unsupported:
            return reason
        self.context.left_alone.append(str(reason))
        return query

    def _set_operation(self, root: exp.SetOperation, scope: Scope, is_tested: bool) -> Query:
        """sqlglot reads a chain of them from left to right, where INTERSECT binds more tightly."""
        chain: list[exp.Expr] = [root]
        while isinstance(chain[0].this, exp.SetOperation) and not chain[0].this.args.get("with_"):
            chain.insert(0, chain[0].this)
        if any(each.args.get(option) for each in chain for option in ("by_name", "side", "kind", "on")):
            raise Unsupported("joinwise does not rewrite a set operation that matches columns by name")
        operators = [each.key.upper() + " ALL" * (not each.args.get("distinct")) for each in chain]
        counts = any(each in ("EXCEPT ALL", "INTERSECT ALL") for each in operators)
        is_tested = not counts and (is_tested or all(each.args.get("distinct") for each in chain))
        terms: list[tuple[str, Query]] = [("", self.query(chain[0].this, scope, is_tested))]
        for operator, each in zip(operators, chain, strict=True):
            branch = self.query(each.expression, scope, is_tested)
            if operator.startswith("INTERSECT"):
                terms[-1] = terms[-1][0], _combined(operator, terms[-1][1], branch)
            else:
                terms.append((operator, branch))
        query = terms[0][1]
        for operator, branch in terms[1:]:
            query = _combined(operator, query, branch)
        return query

    def _values(self, node: exp.Values, scope: Scope) -> Query:
        first, last = (self.source.enclosing(extent_of(row)) for row in (node.expressions[0], node.expressions[-1]))
        keyword = self.source.before(first[0])
        if keyword.text.lower() != "values":
            raise Unsupported("a row of VALUES has no parentheses")
        text = Expressions(self, scope).text((keyword.start, last[1]), node.expressions)
        return Verbatim(text.parts, text.raises)

    def _ordered(self, query: Query, node: exp.Expr) -> Query:
        if not (order := node.args.get("order")):
            return query
        if not isinstance(query, SetOperation) or query.order or order.find(exp.Select):
            raise Unsupported("an ORDER BY stands outside its query")
        first = leading_select(query)
        names = [self.key(output.name or "") for output in first.outputs] if first else []

        def output(key: exp.Expr) -> Expr:
            if isinstance(key, exp.Literal) and key.is_int:
                return Position(int(key.name) - 1)
            if isinstance(key, exp.Column) and not key.table and names.count(self.key(key.this)) == 1:
                return Position(names.index(self.key(key.this)))
            return Text(self.source.cut(span_of(key)))

        return replace(query, order=tuple(sort_key(each, output(each.this), self.source) for each in order.expressions))

    def _limited(self, query: Query, node: exp.Expr, scope: Scope) -> Query:
        limit, offset = node.args.get("limit"), node.args.get("offset")
        if not limit and not offset:
            return query
        options = limit.args.get("limit_options") if limit else None
        if not isinstance(query, Select | SetOperation) or (options and options.args.get("percent")):
            raise Unsupported("joinwise does not rewrite a LIMIT that is a percentage, or stands outside its query")
        count = limit and (self._row_count(limit, scope) or (ONE if isinstance(limit, exp.Fetch) else None))
        return Limit(
            query, count, offset and self._row_count(offset, scope), bool(options and options.args.get("with_ties"))
        )

    def _row_count(self, clause: exp.Expr, scope: Scope) -> Expr | None:
        stream = self.source.within(span_of(clause))[1 + isinstance(clause, exp.Fetch) :]
        while stream and stream[-1].text.lower() in ("row", "rows", "only", "with", "ties", "all"):
            stream.pop()
        if not stream:
            return None
        nodes = [each for each in clause.iter_expressions() if each.arg_key in ("expression", "count")]
        text = Expressions(self, scope).text((stream[0].start, stream[-1].end), nodes)
        self.context.free(text)
        only = text.parts[0]
        return only if len(text.parts) == 1 and isinstance(only, Expr) else replace(text, binding=Precedence.OPERAND)


def _combined(operator: str, left: Query, right: Query) -> SetOperation:
    if isinstance(left, SetOperation) and left.operator == operator and not left.order:
        return SetOperation(operator, (*left.inputs, right))
    return SetOperation(operator, (left, right))
