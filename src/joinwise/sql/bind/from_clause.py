"""Binds the joins of a FROM clause, and the names that it exposes."""

from sqlglot import exp

from joinwise.core.errors import Unsupported
from joinwise.core.graph import JoinKind
from joinwise.sql.bind.context import Binder
from joinwise.sql.bind.expressions import Expressions
from joinwise.sql.bind.relations import Bound, Relations
from joinwise.sql.bind.scope import Names, Scope
from joinwise.sql.bind.using import merge
from joinwise.sql.ir.expressions import conjuncts
from joinwise.sql.ir.nodes import Expr
from joinwise.sql.ir.queries import Joins, NonInnerJoin
from joinwise.sql.text.limits import check_relations
from joinwise.sql.text.parser import span_of

_JOIN_OPTIONS = {"this", "on", "using", "side", "kind", "method"}


def bind_conditions(binder: Binder, node: exp.Expr, scope: Scope) -> list[Expr]:
    condition = Expressions(binder, scope).bind(node)
    binder.context.free(condition)
    return list(conjuncts(condition))


class FromClause:
    def __init__(self, binder: Binder, outer: Scope) -> None:
        self.binder, self.outer = binder, outer
        self.relations = Relations(binder, outer)

    def bind(self, select: exp.Select) -> Bound:
        joins, names = Joins(), Names()
        for head, following in self._chains(select):
            part, exposed = self._chain(head, following, names)
            joins, names = joins + part, names + exposed
        return joins, names

    def _chains(self, select: exp.Select) -> list[tuple[exp.Expr, list[exp.Join]]]:
        """What the commas part. A comma binds more loosely than any JOIN."""
        if not select.args.get("from_"):
            return []
        first = select.args["from_"].this
        joins = [*_joins_of(first), *_joins_of(select)]
        check_relations(1 + len(joins))
        chains: list[tuple[exp.Expr, list[exp.Join]]] = [(first, [])]
        for join in joins:
            if self.binder.source.text[span_of(join)[0]] == ",":
                chains.append((join.this, _joins_of(join.this)))
            else:
                chains[-1][1].append(join)
        return chains

    def _chain(self, head: exp.Expr, joins: list[exp.Join], earlier: Names) -> Bound:
        bound = self._element(head, earlier)
        for join in joins:
            bound = self._join(join, bound, self._chain(join.this, _joins_of(join.this), earlier + bound[1]))
        return bound

    def _element(self, node: exp.Expr, earlier: Names) -> Bound:
        if any(node.args.get(option) for option in ("pivots", "sample")):
            raise Unsupported("joinwise does not rewrite PIVOT or TABLESAMPLE")
        if not _is_parenthesized_join(node):
            return self.relations.bind(node, earlier)
        joins, names = self._chain(node.this, _joins_of(node.this), earlier)
        if node.alias:  # which hides the relations inside
            columns = names.columns
            names = self.relations.expose(node, [each.name for each in columns], [each.value for each in columns])
        return joins, names

    def _join(self, join: exp.Join, left: Bound, right: Bound) -> Bound:
        has_options = any(value and name not in _JOIN_OPTIONS for name, value in join.args.items())
        if has_options or join.method not in ("", "NATURAL"):
            raise Unsupported(f"joinwise does not rewrite a {join.method or 'hinted'} join")
        names = left[1] + right[1]
        on: list[Expr] = []
        if join.method or join.args.get("using"):
            names, on = merge(self.binder, join, left[1], right[1])
        elif join.args.get("on"):
            on = bind_conditions(self.binder, join.args["on"], self.outer.inner(names))
        kept, other = (right[0], left[0]) if join.side == "RIGHT" else (left[0], right[0])
        if join.kind in ("SEMI", "ANTI"):
            if join.side == "RIGHT":
                raise Unsupported("joinwise does not rewrite a right semi or anti join")
            return kept.join(JoinKind[join.kind], other, on), left[1]
        if join.side == "FULL":
            return Joins(others=(NonInnerJoin(JoinKind.FULL, other, tuple(on), kept),)), names
        return kept.join(JoinKind.LEFT if join.side else JoinKind.INNER, other, on), names


def _joins_of(node: exp.Expr) -> list[exp.Join]:
    return list(node.args.get("joins") or ())


def _is_parenthesized_join(node: exp.Expr) -> bool:
    if not isinstance(node, exp.Subquery):
        return False
    inner = node.this
    is_table = not isinstance(inner, exp.Query | exp.Values)
    is_relation = isinstance(inner, exp.Subquery | exp.Values) and bool(inner.alias or _joins_of(inner))
    return is_table or is_relation or _is_parenthesized_join(inner)
