"""Binds the clauses of one SELECT."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import takewhile
from typing import TYPE_CHECKING

from sqlglot import exp

from joinwise.core.errors import Unsupported
from joinwise.sql.conditions import bind_conditions
from joinwise.sql.expressions import Expressions
from joinwise.sql.from_clause import FromClause, has_grouping_sets
from joinwise.sql.model import Select, Text
from joinwise.sql.outputs import bind_outputs
from joinwise.sql.parser import span_of, unwrapped
from joinwise.sql.scope import Scope
from joinwise.sql.source import Hole, Span

if TYPE_CHECKING:
    from joinwise.sql.binder import Binder

_CLAUSES = ("group", "having", "windows", "qualify", "order", "limit", "offset")
_KNOWN = {"with_", "distinct", "expressions", "from_", "joins", "where", *_CLAUSES}


def bind_select(binder: "Binder", node: exp.Select, outer: Scope) -> Select:
    if unknown := [name for name, value in node.args.items() if value and name not in _KNOWN]:
        raise Unsupported(f"joinwise does not rewrite a SELECT with {unknown[0]}")
    group, names = FromClause(binder, node, outer).bind()
    # A column that a join adds could not be read above a GROUP BY.
    expressions = Expressions(binder, outer.inner(names), host=None if node.args.get("group") else group)
    outputs, scope = bind_outputs(node.expressions, expressions)
    if where := node.args.get("where"):
        group.conditions += bind_conditions(binder, where.this, scope, group)
    select = Select(group, outputs, span_of(node)[0])
    _Clauses(node, select, replace(expressions, scope=scope, host=None)).bind()
    partitions = expressions.seen.partitions
    select.counts_rows, select.makes_rows = bool(partitions), expressions.seen.returns_sets
    select.partition_keys = set.intersection(*partitions) if partitions else set()
    return select


class _Clauses:
    """Those that are evaluated above the joins, and that can name an output."""

    def __init__(self, node: exp.Select, select: Select, expressions: Expressions) -> None:
        self.node, self.select, self.outputs = node, select, select.outputs
        self.binder, self.scope = expressions.binder, expressions.scope
        self.expressions = expressions
        # Engines differ on whether an alias hides a column once the rows are grouped.
        doubtful = (key for key, text in self.scope.aliases.items() if self._inputs(key) not in ([], [text]))
        self.late = expressions.within(replace(self.scope, doubtful=frozenset(doubtful)))

    def bind(self) -> None:
        if distinct := self.node.args.get("distinct"):
            self._distinct(distinct)
        for name in _CLAUSES:
            clause = self.node.args.get(name)
            if not clause or (name == "limit" and self._is_idle(clause)):
                continue
            if name == "group":
                text = self._grouping(clause)
            elif name == "windows":
                text = Text.of("WINDOW ", Text.join(", ", map(self.expressions.text, clause)))
            elif name == "order":
                text = self._ordering(clause)
            else:
                text = self.late.text(clause)
                self.binder.free_slots(clause)
            self.select.clauses[name] = text

    def _is_idle(self, limit: exp.Expr) -> bool:
        """Django ends each EXISTS with LIMIT 1, which would keep it from becoming a join."""
        is_one = isinstance(limit, exp.Limit) and limit.expression.is_int and limit.expression.name == "1"
        is_plain = not limit.args.get("limit_options") and not self.node.args.get("offset")
        return is_one and is_plain and isinstance(self.node.parent, exp.Exists)

    def _distinct(self, clause: exp.Distinct) -> None:
        keys = clause.args["on"].expressions if clause.args.get("on") else []
        self.select.quantifier, self.select.is_distinct = Text.of("DISTINCT"), not keys
        if keys:
            span = span_of(keys[0])[0], span_of(keys[-1])[1]
            self.select.quantifier = Text.of("DISTINCT ON (", self._sorting(keys, span), ")")
            self.select.distinct_keys = {text.ref for text in map(self._sorted_by, keys) if text and text.ref}

    def _ordering(self, clause: exp.Order) -> Text:
        keys = [ordered.this for ordered in clause.expressions]
        text = self._sorting(keys, span_of(clause))
        columns = [each for each in takewhile(bool, map(self._sorted_by, keys)) if each]
        texts = [output.text for output in self.outputs]
        self.select.sort_key = columns[0].ref if columns else None
        self.select.sorted_outputs = tuple(map(texts.index, takewhile(texts.__contains__, columns)))
        return text

    def _sorting(self, keys: list[exp.Expr], span: Span) -> Text:
        holes: list[Hole] = []
        can_raise = [self.late.collect(key, holes) for key in keys if self._output_named(unwrapped(key)) is None]
        return self.binder.source.cut(span, holes, any(can_raise))

    def _sorted_by(self, key: exp.Expr) -> Text | None:
        position = self._output_numbered(key) if key.is_int else self._output_named(key)
        if position is not None:
            return self.outputs[position].text
        return self.expressions.column(key) if isinstance(key, exp.Column) else None

    def _grouping(self, clause: exp.Group) -> Text:
        holes: list[Hole] = []
        self.select.has_grouping_sets = has_grouping_sets(clause)
        for key, is_in_every_set in _grouping_keys(clause):
            is_input = isinstance(key, exp.Column) and (key.table or self._inputs(self.binder.key(key.this)))
            position = None if is_input else self._output_named(key)
            if position is not None:
                holes.append((span_of(key), Text.of(str(position + 1))))
            elif key.is_int:
                position = self._output_numbered(key)
            else:
                self.expressions.collect(key, holes)
            text = holes[-1][1] if is_input else None if position is None else self.outputs[position].text
            if text and text.ref and is_in_every_set:
                self.select.group_keys.append(text.ref)
        return self.binder.source.cut(span_of(clause), holes)

    def _inputs(self, key: str) -> list[Text]:
        return [column.text for column in self.scope.names.columns if column.key == key]

    def _output_numbered(self, key: exp.Expr) -> int | None:
        return int(key.name) - 1 if isinstance(key, exp.Literal) and 0 < int(key.name) <= len(self.outputs) else None

    def _output_named(self, key: exp.Expr) -> int | None:
        """The output that a bare name in ORDER BY or GROUP BY stands for."""
        if not isinstance(key, exp.Column) or key.table:
            return None
        name = self.binder.key(key.this)
        if name.lower() in self._words_of_unnamed and not all(output.name for output in self.outputs):
            # The engine names `x::text` x, and only the engine knows all such rules.
            written = self.binder.as_written(self.node, span_of(self.node), self.scope, binds_inner=False)
            Text.of(self.select).name_outputs(self.binder.workshop.describe(written))
        found = [n for n, output in enumerate(self.outputs) if output.name and self.binder.key(output.name) == name]
        if len({self.outputs[n].text for n in found}) > 1:
            raise Unsupported(f"{name} names two outputs")
        return found[0] if found else None

    @cached_property
    def _words_of_unnamed(self) -> set[str]:
        if self.binder.dialect.has_lateral_aliases:  # such an engine names an output by its whole text
            return set()
        unnamed = (item for item in self.node.expressions if not isinstance(item, exp.Alias | exp.Column | exp.Star))
        return {token.text.strip('"').lower() for item in unnamed for token in self.binder.source.within(span_of(item))}


def _grouping_keys(node: exp.Expr, is_in_every_set: bool = True) -> Iterator[tuple[exp.Expr, bool]]:
    for key in map(unwrapped, node.iter_expressions()):
        if isinstance(key, exp.Tuple | exp.Rollup | exp.Cube | exp.GroupingSets):
            yield from _grouping_keys(key, is_in_every_set and isinstance(key, exp.Tuple))
        else:
            yield key, is_in_every_set
