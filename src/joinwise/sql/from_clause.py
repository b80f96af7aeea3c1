"""Binds a FROM clause into a group of relations, and the names that it exposes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from sqlglot import exp

from joinwise.core.catalog import Column, Table
from joinwise.core.errors import Unsupported
from joinwise.core.graph import JoinKind
from joinwise.sql.conditions import conditions_of, equality
from joinwise.sql.expressions import Expressions
from joinwise.sql.model import Attached, Condition, Group, Item, Ref, Text, Uses
from joinwise.sql.parser import Span, span_of
from joinwise.sql.rewrites.opening import openable
from joinwise.sql.scope import Named, Names, Scope
from joinwise.sql.source import Hole

if TYPE_CHECKING:
    from joinwise.sql.binder import Binder, Definition

Bound = tuple[Group, Names]

_TABLE_OPTIONS = {"this", "db", "catalog", "alias", "joins", "only", "ordinality"}
_JOIN_OPTIONS = {"this", "on", "using", "side", "kind", "method"}


class FromClause:
    def __init__(self, binder: "Binder", outer: Scope) -> None:
        self.binder = binder
        self.outer = outer

    def bind(self, select: exp.Select) -> Bound:
        if not select.args.get("from_"):
            return Group(), Names()
        # A comma binds more loosely than any JOIN.
        chains: list[tuple[exp.Expr, list[exp.Join]]] = [(select.args["from_"].this, [])]
        for join in select.args.get("joins") or ():
            if self.binder.source.text[span_of(join)[0]] == ",":
                chains.append((join.this, []))
            else:
                chains[-1][1].append(join)
        group, names = Group(), Names()
        for head, joins in chains:
            part, exposed = self._chain(head, joins, names, nullable=False)
            group.absorb(part)
            names += exposed
        return group, names

    def conditions(self, node: exp.Expr, scope: Scope) -> list[Condition]:
        self.binder.findings.free_slots |= self.binder.source.slots_within(span_of(node)) - self._subquery_slots(node)
        return conditions_of(node, Expressions(self.binder, scope))

    def _subquery_slots(self, node: exp.Expr) -> set[int]:
        return {slot for each in node.find_all(exp.Select) for slot in self.binder.source.slots_within(span_of(each))}

    def _chain(self, head: exp.Expr, joins: list[exp.Join], earlier: Names, nullable: bool) -> Bound:
        joins = [*(head.args.get("joins") or ()), *joins]
        extended = [any(join.side in ("RIGHT", "FULL") for join in joins[n:]) for n in range(len(joins) + 1)]
        group, names = self._element(head, earlier, nullable or extended[0])
        for position, join in enumerate(joins):
            is_nullable = nullable or extended[position + 1] or join.side in ("LEFT", "FULL")
            right = self._chain(join.this, [], earlier + names, is_nullable)
            group, names = self._join(join, (group, names), right)
        return group, names

    def _join(self, join: exp.Join, left: Bound, right: Bound) -> Bound:
        if any(value and name not in _JOIN_OPTIONS for name, value in join.args.items()) or join.method not in (
            "",
            "NATURAL",
        ):
            raise Unsupported(f"joinwise does not rewrite a {join.method or 'hinted'} join")
        names = left[1] + right[1]
        on: list[Condition] = []
        if join.method or join.args.get("using"):
            names, on = self._using(join, left[1], right[1])
        elif join.args.get("on"):
            on = self.conditions(join.args["on"], self.outer.inner(names))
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

    def _using(self, join: exp.Join, left: Names, right: Names) -> tuple[Names, list[Condition]]:
        keys = [self.binder.key(name) for name in join.args.get("using") or ()]
        if join.method:
            keys = [column.key for column in left.columns if any(column.key == each.key for each in right.columns)]
        merged, on = {}, []
        for key in keys:
            a, b = left.find([key]), right.find([key])
            if not (a and b and a.ref and b.ref and a.ref.column.type == b.ref.column.type):
                raise Unsupported(f"USING merges {key} from two types, or from an expression")
            on.append(equality(a, b))
            text = {"RIGHT": b, "FULL": Text.of("COALESCE(", a, ", ", b, ")")}.get(join.side, a)
            merged[key] = next(column for column in left.columns if column.key == key)._replace(text=text)
        others = tuple(column for column in right.columns if column.key not in merged)
        if self.binder.dialect.merges_keys_in_place:
            columns = tuple(merged.get(column.key, column) for column in left.columns)
        else:
            columns = (*merged.values(), *(column for column in left.columns if column.key not in merged))
        return Names(columns + others, left.tables + right.tables), on

    def _element(self, node: exp.Expr, earlier: Names, nullable: bool) -> Bound:
        if any(node.args.get(option) for option in ("pivots", "sample")):
            raise Unsupported("joinwise does not rewrite PIVOT or TABLESAMPLE")
        inner = node.this if isinstance(node, exp.Lateral) else node
        if isinstance(inner, exp.Subquery) and not isinstance(inner.unnest(), exp.Select | exp.SetOperation):
            if not node.alias:
                return self._chain(inner.this, [], earlier, nullable)
            text, columns = self.binder.verbatim(inner, self._span(node), self.outer, "SELECT * FROM ")
            return self._item(node, Text.of("(SELECT * FROM ", text, ")"), columns)
        if isinstance(inner, exp.Subquery):
            sees_earlier = isinstance(node, exp.Lateral) or self.binder.dialect.has_lateral_aliases
            scope = self.outer.inner(earlier) if sees_earlier else self.outer
            start, end = self._span(node)
            return self._derived(node, self.binder.query(inner.this, (start + 1, end - 1), scope), nullable)
        if isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier):
            return self._named(node, nullable)
        return self._function(node, earlier)

    def _named(self, node: exp.Table, nullable: bool) -> Bound:
        binder = self.binder
        if unknown := [name for name, value in node.args.items() if value and name not in _TABLE_OPTIONS]:
            raise Unsupported(f"joinwise does not rewrite a table with {unknown[0]}")
        if definition := None if node.db else self.outer.ctes.get(binder.key(node.this)):
            return self._cte(node, definition, nullable)
        text = binder.source.cut(self._span(node))
        table = binder.tables.get(binder.table_name(node))
        if table is None:  # a file, where the engine reads those
            binder.findings.files.add(binder.table_name(node))
            return self._item(node, text, binder.workshop.describe(Text.of("SELECT * FROM ", text)))
        binder.findings.tables[binder.table_name(node)] = table
        if table.transparent:
            try:
                query = binder.for_view(table).statement()
                if any(len(select.source.all_items()) > 1 or select.only_joins for select in query.selects):
                    return self._derived(node, query, nullable, [column.name for column in table.columns])
            except Unsupported as error:
                binder.findings.left_alone.append(f"view {table.name}: {error}")
        return self._item(node, text, table.columns, table)

    def _cte(self, node: exp.Table, definition: "Definition", nullable: bool) -> Bound:
        query = definition.binder.cte_query(definition) if definition.is_inlined else None
        if query and openable(query, nullable) and not definition.node.args["alias"].columns:
            return self._derived(node, query, nullable)
        cte = definition.binder.cte(definition, query)
        return self._item(node, Text.of(Uses(cte), self.binder.catalog.quote(cte.name)), cte.columns)

    def _derived(self, node: exp.Expr, query: Text, nullable: bool, names: Sequence[str] = ()) -> Bound:
        if select := openable(query, nullable):
            given = [*names, *(output.name for output in select.outputs[len(names) :])]
            if None in given:
                given = [column.name for column in self.binder.workshop.describe(query)]
            texts = [output.text if output.text.ref else Text.of("(", output.text, ")") for output in select.outputs]
            return select.source, self._names(node, self._visible(node, list(map(str, given))), texts)
        columns = self.binder.workshop.describe(query)
        self.binder.name_outputs(query, columns)
        source = Text((*Text.of("(", query, ")").parts,), any(select.can_raise for select in query.selects))
        return self._item(node, source, columns, names=names)

    def _function(self, node: exp.Expr, earlier: Names) -> Bound:
        """A function or VALUES, which may read the relations before it without saying LATERAL."""
        holes: list[Hole] = []
        expressions = Expressions(self.binder, self.outer.inner(earlier))
        for child in node.iter_expressions():
            if child.arg_key not in ("alias", "joins", "offset"):
                expressions.collect(child, holes)
        text = self.binder.source.cut(self._span(node), holes, can_raise=True)
        if self.binder.dialect.reads_files and isinstance(node, exp.Table) and not text.refs and not text.selects:
            self.binder.findings.files.add(self.binder.source.plain(self._span(node)))
        alias = node.args.get("alias")
        written = self.binder.source.cut(span_of(alias)) if alias else Text(())
        columns = self.binder.workshop.describe(Text.of("SELECT * FROM ", text, " ", written))
        if alias and alias.find(exp.ColumnDef):
            raise Unsupported("a function in FROM has a column definition list")
        group, names = self._item(node, text, columns)
        # With no list, a function's one column is named after the alias, which may change.
        group.items[0].column_list = self._column_list(group.items[0].columns)
        return group, names

    def _item(
        self,
        node: exp.Expr,
        source: Text,
        columns: Sequence[Column],
        table: Table | None = None,
        names: Sequence[str] = (),
    ) -> Bound:
        own = [column.name for column in columns]
        visible = self._visible(node, list(names) or own)
        unique = [name if own.count(name) == 1 else f"{name}_{position}" for position, name in enumerate(own, 1)]
        alias = self.binder.workshop.alias((self._qualifier(node) or ["subquery"])[-1])
        by_name = {name: replace(column, name=name) for name, column in zip(unique, columns, strict=True)}
        item = Item(alias, source, by_name, table, self._column_list(by_name) if unique != own else "")
        return Group([item]), self._names(node, visible, [Text.of(Ref(item, name)) for name in unique])

    def _visible(self, node: exp.Expr, names: list[str]) -> list[str]:
        alias = node.args.get("alias")
        renamed = [self.binder.name(column) for column in alias.columns] if alias else []
        return renamed + names[len(renamed) :]

    def _names(self, node: exp.Expr, names: list[str], texts: list[Text]) -> Names:
        columns = tuple(Named(self.binder.key(name), name, text) for name, text in zip(names, texts, strict=True))
        return Names(columns, ((tuple(self._qualifier(node)), columns),))

    def _qualifier(self, node: exp.Expr) -> list[str]:
        alias = node.args.get("alias")
        if alias and alias.this:
            return [self.binder.key(alias.this)]
        is_named = isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier)
        return [self.binder.key(part) for part in node.parts] if isinstance(node, exp.Table) and is_named else []

    def _column_list(self, columns: dict[str, Column]) -> str:
        return f"({', '.join(map(self.binder.catalog.quote, columns))})"

    def _span(self, node: exp.Expr) -> Span:
        """Where a relation stands, without LATERAL, its alias, or the joins that sqlglot hangs on it."""
        following = filter(None, [node.args.get("alias"), *(node.args.get("joins") or ())])
        start, end = node.meta["relation"] if "relation" in node.meta else span_of(node)
        stream = self.binder.source.within((start, min([end, *(span_of(each)[0] for each in following)])))
        return stream[stream[0].text.lower() == "lateral"].start, stream[-1].end
