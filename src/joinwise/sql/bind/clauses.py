"""Binds the clauses of one SELECT."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from sqlglot import exp

from joinwise.core.errors import Unsupported
from joinwise.sql.bind.calls import sort_key
from joinwise.sql.bind.context import Binder
from joinwise.sql.bind.expressions import Expressions
from joinwise.sql.bind.from_clause import FromClause, bind_conditions
from joinwise.sql.bind.outputs import bind_outputs
from joinwise.sql.bind.scope import Scope
from joinwise.sql.bind.source import Hole
from joinwise.sql.ir.expressions import ONE, Position, SortKey, Text
from joinwise.sql.ir.nodes import Expr
from joinwise.sql.ir.queries import Grouping, Output, Select
from joinwise.sql.ir.validity import check_select
from joinwise.sql.text.parser import span_of, unwrapped

_CLAUSES = ("group", "having", "windows", "qualify", "order", "distinct")
_KNOWN = {"with_", "expressions", "from_", "joins", "where", "limit", "offset", *_CLAUSES}


def bind_select(binder: Binder, node: exp.Select, outer: Scope, is_tested: bool) -> Select:
    if unknown := [name for name, value in node.args.items() if value and name not in _KNOWN]:
        raise Unsupported(f"joinwise does not rewrite a SELECT with {unknown[0]}")
    joins, names = FromClause(binder, outer).bind(node)
    expressions = Expressions(binder, outer.inner(names))
    outputs, scope = [Output(ONE)], expressions.scope
    if not _is_idle_star(node):
        outputs, scope = bind_outputs(node.expressions, expressions)
    if where := node.args.get("where"):
        joins = joins.where(*bind_conditions(binder, where.this, scope))
    select = _Clauses(node, outputs, expressions.within(scope)).bind(Select(joins, ()))
    check_select(select)
    return replace(select, makes_rows=bool(expressions.set_returning), is_tested=is_tested)


def _is_idle_star(node: exp.Select) -> bool:
    """That of EXISTS (SELECT * ...), which reads no column and so depends on none."""
    is_star = [type(each) for each in node.expressions] == [exp.Star]
    return is_star and isinstance(node.parent, exp.Exists) and not any(map(node.args.get, _CLAUSES))


class _Clauses:
    """Those that are evaluated above the joins, and that can name an output."""

    def __init__(self, node: exp.Select, outputs: list[Output], expressions: Expressions) -> None:
        self.node, self.outputs, self.expressions = node, outputs, expressions
        self.binder, self.scope = expressions.binder, expressions.scope
        # Engines differ on whether an alias hides a column once the rows are grouped.
        doubtful = (key for key, value in self.scope.aliases.items() if self._inputs(key) not in ([], [value]))
        self.late = expressions.within(replace(self.scope, doubtful=frozenset(doubtful)))

    def bind(self, select: Select) -> Select:
        clause = self.node.args.get
        distinct, grouping, order = clause("distinct"), clause("group"), clause("order")
        keys = distinct.args["on"].expressions if distinct and distinct.args.get("on") else []
        having, qualify = (each and self.late.bind(each.this) for each in (clause("having"), clause("qualify")))
        self.binder.context.free(*filter(None, (having, qualify)))
        select = replace(
            select,
            grouping=grouping and self._grouping(grouping),
            having=having,
            named_windows=tuple(map(self._named_window, clause("windows") or ())),
            qualify=qualify,
            is_distinct=bool(distinct and not keys),
            distinct_on=tuple(map(self._sorted_by, keys)),
            order=self._order(order) if order else (),
        )
        return replace(select, outputs=tuple(self.outputs))

    def _named_window(self, node: exp.Window) -> Text:
        clauses = [each for each in node.iter_expressions() if each.arg_key not in ("this", "alias")]
        return self.expressions.text(span_of(node), clauses)

    def _order(self, clause: exp.Order) -> tuple[SortKey, ...]:
        source = self.binder.source
        if (words := source.words(span_of(clause)))[2] == "all":
            return tuple(SortKey(output.value, tuple(map(str.upper, words[3:]))) for output in self.outputs)
        return tuple(sort_key(each, self._sorted_by(each.this), source) for each in clause.expressions)

    def _sorted_by(self, key: exp.Expr) -> Expr:
        position = self._output_numbered(unwrapped(key))
        position = self._output_named(unwrapped(key)) if position is None else position
        return self.late.bind(key) if position is None else self.outputs[position].value

    def _grouping(self, clause: exp.Group) -> Grouping:
        has_sets = bool(clause.find(exp.Rollup, exp.Cube, exp.GroupingSets))
        holes: list[Hole] = []
        keys = []
        for key, is_in_every_set in _grouping_keys(clause):
            is_input = isinstance(key, exp.Column) and (key.table or self._inputs(self.binder.key(key.this)))
            position = self._output_numbered(key)
            position = self._output_named(key) if position is None and not is_input else position
            value = self.expressions.bind(key) if position is None else self.outputs[position].value
            holes.append((span_of(key), value if position is None else Position(position)))
            keys += [value] * is_in_every_set
        if keys and not has_sets and not clause.args.get("all"):
            return Grouping(tuple(keys))
        return Grouping(tuple(keys), Text(self.binder.source.cut(span_of(clause), holes)), has_sets)

    def _inputs(self, key: str) -> list[Expr]:
        return [column.value for column in self.scope.names.columns if column.key == key]

    def _output_numbered(self, key: exp.Expr) -> int | None:
        is_number = isinstance(key, exp.Literal) and key.is_int
        return int(key.name) - 1 if is_number and 0 < int(key.name) <= len(self.outputs) else None

    def _output_named(self, key: exp.Expr) -> int | None:
        """The output that a bare name in ORDER BY or GROUP BY stands for."""
        if not isinstance(key, exp.Column) or key.table:
            return None
        name = self.binder.key(key.this)
        if name.lower() in self._words_of_unnamed and not all(output.name for output in self.outputs):
            # The engine names `x::text` x, and only the engine knows all such rules.
            written = self.binder.as_written(self.node, span_of(self.node), self.scope, binds_inner=False)
            columns = self.binder.context.describe(written)
            self.outputs = [
                Output(each.value, column.name) for each, column in zip(self.outputs, columns, strict=False)
            ]
        found = [n for n, output in enumerate(self.outputs) if output.name and self.binder.key(output.name) == name]
        if len({self.outputs[n].value for n in found}) > 1:
            raise Unsupported(f"{name} names two outputs")
        return found[0] if found else None

    @cached_property
    def _words_of_unnamed(self) -> set[str]:
        if self.binder.dialect.has_lateral_aliases:  # such an engine names an output by its whole text
            return set()
        unnamed = (item for item in self.node.expressions if not isinstance(item, exp.Alias | exp.Column | exp.Star))
        return {word.strip('"') for item in unnamed for word in self.binder.source.words(span_of(item))}


def _grouping_keys(node: exp.Expr, is_in_every_set: bool = True) -> Iterator[tuple[exp.Expr, bool]]:
    for key in map(unwrapped, node.iter_expressions()):
        if isinstance(key, exp.Tuple | exp.Rollup | exp.Cube | exp.GroupingSets):
            yield from _grouping_keys(key, is_in_every_set and isinstance(key, exp.Tuple))
        else:
            yield key, is_in_every_set
