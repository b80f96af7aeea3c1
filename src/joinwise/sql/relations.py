"""Binds one relation of a FROM clause: a table, view, CTE, subquery, file or function."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import TYPE_CHECKING

from sqlglot import exp

from joinwise.core.catalog import Column, Table
from joinwise.core.errors import Unsupported
from joinwise.sql.expressions import Expressions
from joinwise.sql.model import WHOLE_ROW, Group, Item, Ref, Select, Text, Uses
from joinwise.sql.parser import call_name, span_of
from joinwise.sql.rewrites.opening import Place, openable
from joinwise.sql.scope import Named, Names, Qualified, Scope
from joinwise.sql.source import Hole, Span

if TYPE_CHECKING:
    from joinwise.sql.binder import Binder
    from joinwise.sql.ctes import Definition

Bound = tuple[Group, Names]

_TABLE_OPTIONS = {"this", "db", "catalog", "alias", "joins", "only", "ordinality"}


class Relations:
    def __init__(self, binder: "Binder", outer: Scope) -> None:
        self.binder, self.outer = binder, outer
        self.workshop = binder.workshop

    def bind(self, node: exp.Expr, earlier: Names, place: Place) -> Bound:
        """`earlier` are the relations before it, which a LATERAL may read."""
        inner = node.this if isinstance(node, exp.Lateral) else node
        if isinstance(inner, exp.Subquery):
            sees_earlier = isinstance(node, exp.Lateral) or self.binder.dialect.has_lateral_aliases
            start, end = self._span(node)
            scope = self.outer.inner(earlier) if sees_earlier else self.outer
            query = self.binder.query(inner.this, (start + 1, end - 1), scope)
            return self._opened(node, query, place) or self._derived(node, query)
        if isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier):
            return self._named(node, place)
        return self._function(node, earlier)

    def expose(self, node: exp.Expr, names: Sequence[str], texts: Sequence[Text]) -> Names:
        """A relation's columns, under its alias and the names that the alias gives them."""
        renamed = [self.binder.name(each.find(exp.Identifier) or each) for each in _column_aliases(node)]
        visible = zip([*renamed, *names[len(renamed) :]], texts, strict=True)
        columns = tuple(Named(self.binder.key(name), name, text) for name, text in visible)
        row = None
        # The engine names an expression by its text, which a rewrite changes.
        is_named = all(each.name.isidentifier() for each in columns)
        if self.binder.dialect.has_struct_fields and self._may_be_read_whole(node) and is_named:
            fields = (Text.of(f"{self.workshop.quote(each.name)} := ", each.text) for each in columns)
            row = Text.of("struct_pack(", Text.join(", ", fields), ")")
        return Names(columns, (Qualified(self._qualifier(node), columns, row=row),))

    def _named(self, node: exp.Table, place: Place) -> Bound:
        binder, name = self.binder, self.binder.table_name(node)
        if unknown := [option for option, value in node.args.items() if value and option not in _TABLE_OPTIONS]:
            raise Unsupported(f"joinwise does not rewrite a table with {unknown[0]}")
        if definition := None if node.db else self.outer.ctes.get(binder.key(node.this)):
            return self._cte(node, definition, place)
        text, table = binder.source.cut(self._span(node)), binder.tables.get(name)
        if table is None:  # a file, where the engine reads those
            binder.findings.files.add(name)
            return self._item(node, text, self.workshop.describe(Text.of("SELECT * FROM ", text)))
        binder.findings.tables[name] = table
        # A view's row has the view's type, which a subquery's has not.
        if table.transparent and not self._needs_its_row(node):
            try:
                query, names = binder.view(table), [column.name for column in table.columns]
                if any(len(select.source.all_items()) > 1 or select.only_joins for select in query.selects):
                    return self._opened(node, query, place, names) or self._derived(node, query, names)
            except Unsupported as error:
                binder.findings.left_alone.append(f"view {table.name}: {error}")
        return self._item(node, text, table.columns, table)

    def _cte(self, node: exp.Table, definition: "Definition", place: Place) -> Bound:
        if definition.is_inlined and (opened := self._opened(node, definition.query, place, definition.column_names)):
            return opened
        if not self._needs_its_row(node) and (copy := definition.copy()):
            names = definition.column_names
            return self._opened(node, copy, place, names) or self._derived(node, copy, names)
        cte = definition.cte()
        if not cte.columns:
            raise Unsupported("it is the recursive step of a CTE")
        columns = _with_lazy_outputs(cte.columns, cte.query) if definition.is_inlined else cte.columns
        return self._item(node, Text.of(Uses(cte), self.workshop.quote(cte.name)), columns)

    def _opened(self, node: exp.Expr, query: Text, place: Place, names: Sequence[str] = ()) -> Bound | None:
        select = None if self._needs_its_row(node) else openable(query, place)
        if not select:
            return None
        outputs = select.outputs
        columns = self.workshop.describe(query) if not all(each.name and each.text.refs for each in outputs) else ()
        own = [output.name or columns[position].name for position, output in enumerate(outputs)]
        # A bare constant would take its type from its new place, or be read there as a position.
        texts = [
            output.text.atom if output.text.refs else Text.of("CAST(", output.text, f" AS {columns[position].type})")
            for position, output in enumerate(outputs)
        ]
        return select.source.copy(), self.expose(node, [*names, *own[len(names) :]], texts)

    def _derived(self, node: exp.Expr, query: Text, names: Sequence[str] = ()) -> Bound:
        columns = self.workshop.describe(query)
        query.name_outputs(columns)
        can_raise = query.can_raise or any(select.can_raise for select in query.selects)
        source = replace(Text.of("(", query, ")"), can_raise=can_raise)
        return self._item(node, source, _with_lazy_outputs(columns, query), names=names)

    def _function(self, node: exp.Expr, earlier: Names) -> Bound:
        """A function or VALUES, which may read the relations before it without saying LATERAL."""
        source = self.binder.source
        holes: list[Hole] = []
        expressions = Expressions(self.binder, self.outer.inner(earlier))
        for child in node.iter_expressions():
            if child.arg_key not in ("alias", "joins", "offset"):
                expressions.collect(child, holes)
        text = source.cut(self._span(node), holes, can_raise=True)
        if self.binder.dialect.reads_files and isinstance(node, exp.Table) and not text.refs and not text.selects:
            self.binder.findings.files.add(source.plain(self._span(node)))
        alias = node.args.get("alias")
        written = source.cut(span_of(alias)) if alias else Text(())
        group, names = self._item(node, text, self.workshop.describe(Text.of("SELECT * FROM ", text, " ", written)))
        (item,), (exposed,) = group.items, names.relations
        # With no list, a function's one column is named after the alias, which may change.
        item.column_list = self._column_list([name for name in item.columns if name != WHOLE_ROW])
        if alias and alias.find(exp.ColumnDef):
            opening = next(token for token in source.within(span_of(alias)) if token.text == "(")
            item.column_list = "".join(map(str, source.cut((opening.start, span_of(alias)[1])).parts))
        return group, replace(names, relations=(exposed._replace(row=None),))

    def _item(
        self,
        node: exp.Expr,
        source: Text,
        columns: Sequence[Column],
        table: Table | None = None,
        names: Sequence[str] = (),
    ) -> Bound:
        own = [column.name for column in columns]
        repeats = Counter(own)
        unique = [name if repeats[name] == 1 else f"{name}_{position}" for position, name in enumerate(own, 1)]
        by_name = {n: c if n == c.name else replace(c, name=n) for n, c in zip(unique, columns, strict=True)}
        alias = self.workshop.alias((self._qualifier(node) or ("subquery",))[-1])
        item = Item(alias, source, by_name, table, self._column_list(unique) if unique != own else "")
        texts = [Text((Ref(item, name),), can_raise=by_name[name].is_lazy) for name in unique]
        (exposed,) = self.expose(node, [*names, *own[len(names) :]], texts).relations
        if table:
            exposed = self._as_stored(node, item, table, exposed)
        if self._needs_its_row(node) and unique == own and not _column_aliases(node):
            item.columns[WHOLE_ROW] = Column(WHOLE_ROW, table.name if table else "record")
            exposed = exposed._replace(row=Text.of(Ref(item, WHOLE_ROW)))
        return Group([item]), Names(exposed.columns, (exposed,))

    def _as_stored(self, node: exp.Expr, item: Item, table: Table, exposed: Qualified) -> Qualified:
        """A table also answers to its schema, and has the system columns that the statement mentions."""
        if not node.alias and not node.args.get("db"):
            exposed = exposed._replace(path=(table.name.rpartition(".")[0].strip('"'), *exposed.path))
        system = {} if table.is_view else self.binder.dialect.system_columns
        names = [name for name in system if name in self.workshop.words and name not in item.columns]
        item.columns |= {name: Column(name, system[name]) for name in names}
        return exposed._replace(hidden=tuple(Named(name, name, Text.of(Ref(item, name))) for name in names))

    def _may_be_read_whole(self, node: exp.Expr) -> bool:
        return not self.binder.whole_rows.isdisjoint(self._qualifier(node)[-1:])

    def _needs_its_row(self, node: exp.Expr) -> bool:
        """Whether its row may be read as a value that cannot be put together from its columns."""
        return not self.binder.dialect.has_struct_fields and self._may_be_read_whole(node)

    def _qualifier(self, node: exp.Expr) -> tuple[str, ...]:
        alias, key = node.args.get("alias"), self.binder.key
        if alias and alias.this:
            return (key(alias.this),)
        if isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier):
            is_file = self.binder.table_name(node) in self.binder.findings.files
            return (key(PurePath(node.name).name.partition(".")[0]),) if is_file else tuple(map(key, node.parts))
        name = "unnest" if isinstance(node, exp.Unnest) else call_name(node.this) if node.this else None
        return (name,) if name else ()

    def _column_list(self, names: Sequence[str]) -> str:
        return f"({', '.join(map(self.workshop.quote, names))})"

    def _span(self, node: exp.Expr) -> Span:
        """Where a relation stands, without LATERAL, its alias, or the joins that sqlglot hangs on it."""
        if "relation" not in node.meta and isinstance(node, exp.Table):
            raise Unsupported("joinwise does not rewrite TABLE")
        start, end = node.meta["relation"] if "relation" in node.meta else span_of(node)
        following = [span_of(each)[0] for each in (node.args.get("alias"), *(node.args.get("joins") or ())) if each]
        if start in following:
            raise Unsupported("an alias stands before its relation")
        stream = self.binder.source.within((start, min([end, *following])))
        return stream[stream[0].text.lower() == "lateral"].start, stream[-1].end


def _column_aliases(node: exp.Expr) -> list[exp.Expr]:
    alias = node.args.get("alias")
    return alias.columns if alias else []


def _with_lazy_outputs(columns: Sequence[Column], query: Text) -> Sequence[Column]:
    """The engine computes a plain subquery's outputs only for the rows that the joins keep, and so must a rewrite."""
    select = query.parts[0]
    if len(query.parts) > 1 or not isinstance(select, Select) or not select.only_joins or select.quantifier:
        return columns
    return [
        replace(column, exact=False, is_lazy=True) if output.text.can_raise else column
        for column, output in zip(columns, select.outputs, strict=True)
    ]
