"""Binds the clauses of one SELECT."""

from dataclasses import replace
from itertools import takewhile
from typing import TYPE_CHECKING

from sqlglot import exp

from joinwise.core.errors import Unsupported
from joinwise.sql.expressions import Expressions, is_constant
from joinwise.sql.model import Output, Ref, Select, Text
from joinwise.sql.parser import Span, span_of
from joinwise.sql.scope import Scope
from joinwise.sql.source import Hole

if TYPE_CHECKING:
    from joinwise.sql.binder import Binder
    from joinwise.sql.from_clause import FromClause

_CLAUSES = ("group", "having", "windows", "qualify", "order", "limit", "offset")
_KNOWN = {"with_", "distinct", "expressions", "from_", "joins", "where", *_CLAUSES}


def bind_select(binder: "Binder", node: exp.Select, outer: Scope, from_clause: "FromClause") -> Select:
    if unknown := [name for name, value in node.args.items() if value and name not in _KNOWN]:
        raise Unsupported(f"joinwise does not rewrite a SELECT with {unknown[0]}")
    group, names = from_clause.bind(node)
    clauses = _Clauses(binder, node, outer.inner(names))
    if where := node.args.get("where"):
        group.conditions += from_clause.conditions(where.this, clauses.scope)
    select = Select(group, clauses.outputs)
    clauses.finish(select)
    return select


class _Clauses:
    def __init__(self, binder: "Binder", node: exp.Select, scope: Scope) -> None:
        self.binder, self.node, self.scope = binder, node, scope
        self.expressions = Expressions(binder, scope)
        self.outputs: list[Output] = []
        self.unnamed: list[exp.Expr] = []
        for item in node.expressions:
            self._add_output(item)

    def finish(self, select: Select) -> None:
        node, source = self.node, self.binder.source
        if distinct := node.args.get("distinct"):
            keys = distinct.args["on"].expressions if distinct.args.get("on") else []
            span = (span_of(node)[0] + len("select"), span_of(node.expressions[0])[0])
            select.quantifier, select.is_distinct = self._sorting(keys, span), not keys
        for name in _CLAUSES:
            clause = node.args.get(name)
            if not clause:
                continue
            if name == "group":
                select.clauses[name] = self._grouping(clause, select)
            elif name == "windows":
                select.clauses[name] = Text.of("WINDOW ", Text.join(", ", map(self.expressions.text, clause)))
            elif name == "order":
                keys = [ordered.this for ordered in clause.expressions]
                select.clauses[name] = self._sorting(keys, span_of(clause))
                columns = list(takewhile(bool, map(self._sorted_by, keys)))
                texts = [output.text for output in self.outputs]
                select.sort_key = columns[0].ref if columns and columns[0] else None
                select.sorted_outputs = tuple(
                    texts.index(each) for each in takewhile(texts.__contains__, columns) if each
                )
            else:
                select.clauses[name] = self._late().text(clause)
                self.binder.findings.free_slots |= source.slots_within(span_of(clause))
        select.counts_rows = self.expressions.counts_rows or any(
            window.find_ancestor(exp.Select) is node for window in node.find_all(exp.Window)
        )
        select.makes_rows = self.expressions.makes_rows

    def _add_output(self, item: exp.Expr) -> None:
        binder = self.binder
        if isinstance(item, exp.Star) or (isinstance(item, exp.Column) and item.is_star):
            star, qualifier = (item, []) if isinstance(item, exp.Star) else (item.this, item.parts[:-1])
            columns = self.scope.names.of([binder.key(part) for part in qualifier])
            if columns is None or any(star.args.values()):
                raise Unsupported("a * is not a plain list of columns")
            self.outputs += [Output(column.text, column.name) for column in columns]
            return
        if isinstance(item, exp.Dot) and item.is_star:
            raise Unsupported("a * is not a plain list of columns")
        text = self.expressions.text(item.unalias())
        if isinstance(item, exp.Alias):
            self.outputs.append(Output(text, binder.name(item.args["alias"])))
            if binder.dialect.has_lateral_aliases:
                alias = {binder.key(item.args["alias"]): _atom(text)}
                self.scope = self.expressions.scope = replace(self.scope, aliases={**self.scope.aliases, **alias})
        elif isinstance(item, exp.Column):
            self.outputs.append(Output(text, binder.name(item.this)))
        else:
            self.outputs.append(Output(text, None))
            self.unnamed.append(item)
            # Some engines name such a column by its text, constants included.
            binder.findings.fixed_slots |= binder.source.slots_within(span_of(item))

    def _late(self) -> Expressions:
        """For the clauses where engines differ on whether an alias hides a column."""
        doubtful = frozenset(
            key for key, text in self.scope.aliases.items() if self._input(key) not in (None, text, False)
        )
        return Expressions(self.binder, replace(self.scope, doubtful=doubtful))

    def _input(self, key: str) -> Text | bool | None:
        found = [column.text for column in self.scope.names.columns if column.key == key]
        return found[0] if len(found) == 1 else bool(found) or None

    def _position(self, key: exp.Expr) -> int | None:
        """The output that a bare name in ORDER BY or GROUP BY stands for."""
        if not isinstance(key, exp.Column) or key.table:
            return None
        name, source = self.binder.key(key.this), self.binder.source
        words = {token.text.strip('"').lower() for item in self.unnamed for token in source.within(span_of(item))}
        if name.lower() in words and not self.binder.dialect.has_lateral_aliases:
            # The engine names `x::text` x, and only the engine knows all such rules.
            _, columns = self.binder.verbatim(self.node, span_of(self.node), self.scope)
            for output, column in zip(self.outputs, columns, strict=True):
                output.name = column.name
        found = [n for n, output in enumerate(self.outputs) if output.name and self.binder.key(output.name) == name]
        if len({self.outputs[n].text for n in found}) > 1:
            raise Unsupported(f"{name} names two outputs")
        return found[0] if found else None

    def _sorting(self, keys: list[exp.Expr], span: Span) -> Text:
        holes: list[Hole] = []
        late = self._late()
        can_raise = [late.collect(key, holes) for key in keys if self._position(_bare(key)) is None]
        return self.binder.source.cut(span, holes, any(can_raise))

    def _sorted_by(self, key: exp.Expr) -> Text | None:
        position = int(key.name) - 1 if key.is_int else self._position(key)
        if position is not None:
            return self.outputs[position].text
        return self.expressions.column(key) if isinstance(key, exp.Column) else None

    def _grouping(self, clause: exp.Group, select: Select) -> Text:
        holes: list[Hole] = []
        keys: list[Text] = []
        select.has_grouping_sets = bool(clause.find(exp.Rollup, exp.Cube, exp.GroupingSets))
        for key in clause.iter_expressions():
            is_input = isinstance(key, exp.Column) and (key.table or self._input(self.binder.key(key.this)))
            position = None if is_input else self._position(key)
            if position is not None:
                holes.append((span_of(key), Text.of(str(position + 1))))
            elif key.is_int and 0 < int(key.name) <= len(self.outputs):
                position = int(key.name) - 1
            elif not is_constant(key):
                self.expressions.collect(key, holes)
                keys += [holes[-1][1]] if isinstance(key, exp.Column) else []
            keys += [] if position is None else [self.outputs[position].text]
        text = self.binder.source.cut(span_of(clause), holes)
        return Text.join(", ", [text, *map(Text.of, self._dependent_columns([key.ref for key in keys if key.ref]))])

    def _dependent_columns(self, keys: list[Ref]) -> list[Ref]:
        """Grouping by a primary key lets a query read the table's other columns, but not once it is in a subquery."""
        whole = {
            key.item
            for key in keys
            for index in (key.item.table.indexes if key.item.table else ())
            if index.primary and all(Ref(key.item, name) in keys for name in index.columns)
        }
        if not whole:
            return []
        texts = [output.text for output in self.outputs]
        for name in ("having", "order", "windows"):
            for clause in _as_list(self.node.args.get(name)):
                for key in clause.expressions if name == "order" else [clause]:
                    if name != "order" or self._position(key.this) is None:
                        holes: list[Hole] = []
                        self.expressions.collect(key, holes)
                        texts += [text for _, text in holes]
        read = (part for text in texts for part in text.parts if isinstance(part, Ref | Select))
        refs = (ref for part in read for ref in Text.of(part).refs)
        return list({ref: None for ref in refs if ref.item in whole and ref not in keys})


def _as_list(value: exp.Expr | list[exp.Expr] | None) -> list[exp.Expr]:
    return value if isinstance(value, list) else [value] if value else []


def _bare(node: exp.Expr) -> exp.Expr:
    return node.unnest() if isinstance(node, exp.Paren) else node


def _atom(text: Text) -> Text:
    return text if text.ref else Text.of("(", text, ")")
