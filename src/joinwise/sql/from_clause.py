"""Binds the joins of a FROM clause into a group of relations, and the names that it exposes."""

from typing import TYPE_CHECKING

from sqlglot import exp

from joinwise.core.errors import Unsupported
from joinwise.core.graph import JoinKind
from joinwise.sql.conditions import bind_conditions
from joinwise.sql.limits import check_relations
from joinwise.sql.model import Attached, Condition, Group
from joinwise.sql.parser import span_of
from joinwise.sql.relations import Bound, Relations
from joinwise.sql.rewrites.opening import Place
from joinwise.sql.scope import Names, Scope
from joinwise.sql.using import merge

if TYPE_CHECKING:
    from joinwise.sql.binder import Binder

_JOIN_OPTIONS = {"this", "on", "using", "side", "kind", "method"}


class FromClause:
    def __init__(self, binder: "Binder", select: exp.Select, outer: Scope) -> None:
        self.binder, self.select, self.outer = binder, select, outer
        self.relations = Relations(binder, outer)
        grouping = select.args.get("group")
        self.regroups = bool(grouping and (grouping.args.get("all") or has_grouping_sets(grouping)))

    def bind(self) -> Bound:
        group, names = Group(), Names()
        for head, joins in self._chains():
            part, exposed = self._chain(head, joins, names, is_nullable=False)
            group.absorb(part)
            names += exposed
        return group, names

    def _chains(self) -> list[tuple[exp.Expr, list[exp.Join]]]:
        """What the commas part. A comma binds more loosely than any JOIN."""
        if not self.select.args.get("from_"):
            return []
        first = self.select.args["from_"].this
        joins = [*_joins_of(first), *_joins_of(self.select)]
        check_relations(1 + len(joins))
        chains: list[tuple[exp.Expr, list[exp.Join]]] = [(first, [])]
        for join in joins:
            if self.binder.source.text[span_of(join)[0]] == ",":
                chains.append((join.this, _joins_of(join.this)))
            else:
                chains[-1][1].append(join)
        return chains

    def _chain(self, head: exp.Expr, joins: list[exp.Join], earlier: Names, is_nullable: bool) -> Bound:
        # A RIGHT or FULL join makes everything before it nullable.
        last = max((position for position, join in enumerate(joins) if join.side in ("RIGHT", "FULL")), default=-1)
        group, names = self._element(head, earlier, is_nullable or last >= 0)
        for position, join in enumerate(joins):
            is_extended = is_nullable or position < last or join.side in ("LEFT", "FULL")
            right = self._chain(join.this, _joins_of(join.this), earlier + names, is_extended)
            group, names = self._join(join, (group, names), right)
        return group, names

    def _element(self, node: exp.Expr, earlier: Names, is_nullable: bool) -> Bound:
        if any(node.args.get(option) for option in ("pivots", "sample")):
            raise Unsupported("joinwise does not rewrite PIVOT or TABLESAMPLE")
        if not _is_parenthesized_join(node):
            return self.relations.bind(node, earlier, Place(is_nullable, self.regroups))
        group, names = self._chain(node.this, _joins_of(node.this), earlier, is_nullable)
        if node.alias:  # which hides the relations inside
            columns = names.columns
            names = self.relations.expose(node, [each.name for each in columns], [each.text for each in columns])
        return group, names

    def _join(self, join: exp.Join, left: Bound, right: Bound) -> Bound:
        has_options = any(value and name not in _JOIN_OPTIONS for name, value in join.args.items())
        if has_options or join.method not in ("", "NATURAL"):
            raise Unsupported(f"joinwise does not rewrite a {join.method or 'hinted'} join")
        names = left[1] + right[1]
        on: list[Condition] = []
        if join.method or join.args.get("using"):
            names, on = merge(self.binder, join, left[1], right[1])
        elif join.args.get("on"):
            on = bind_conditions(self.binder, join.args["on"], self.outer.inner(names))
        kept, other = (right[0], left[0]) if join.side == "RIGHT" else (left[0], right[0])
        if join.kind in ("SEMI", "ANTI"):
            if join.side == "RIGHT":
                raise Unsupported("joinwise does not rewrite a right semi or anti join")
            kept.attached.append(Attached(JoinKind[join.kind], other, on))
            return kept, left[1]
        if join.side == "FULL":
            return Group(attached=[Attached(JoinKind.FULL, other, on, kept)]), names
        if join.side:
            kept.attached.append(Attached(JoinKind.LEFT, other, on))
        else:
            kept.absorb(other)
            kept.conditions += on
        return kept, names


def has_grouping_sets(clause: exp.Group) -> bool:
    return bool(clause.find(exp.Rollup, exp.Cube, exp.GroupingSets))


def _joins_of(node: exp.Expr) -> list[exp.Join]:
    return list(node.args.get("joins") or ())


def _is_parenthesized_join(node: exp.Expr) -> bool:
    if not isinstance(node, exp.Subquery):
        return False
    inner = node.this
    is_table = not isinstance(inner, exp.Query | exp.Values)
    is_relation = isinstance(inner, exp.Subquery | exp.Values) and bool(inner.alias or _joins_of(inner))
    return is_table or is_relation or _is_parenthesized_join(inner)
