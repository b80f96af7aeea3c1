"""Binds a parsed statement to the catalogue, query by query.

Every CTE moves to the top of the statement and every relation gets an alias that is unique in it, so that text can be
moved later without any name changing its meaning.
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

from sqlglot import exp

from joinwise.core.catalog import Table
from joinwise.core.errors import Unsupported
from joinwise.sql.ctes import define
from joinwise.sql.expressions import Expressions
from joinwise.sql.model import Group, Select, Text, Unfolding, Uses
from joinwise.sql.parser import parse, span_of
from joinwise.sql.rewrites.decorrelating import correlation_keys, decorrelate
from joinwise.sql.safety import _operators, called_names
from joinwise.sql.scope import Scope
from joinwise.sql.select_clauses import bind_select
from joinwise.sql.source import Hole, Source, Span
from joinwise.sql.workshop import Workshop

_ASCII_LOWER = str.maketrans("ABCDEFGHIJKLMNOPQRSTUVWXYZ", "abcdefghijklmnopqrstuvwxyz")
_QUERIES = (exp.Select, exp.SetOperation)


@dataclass
class Findings:
    """What binding a statement, and the views in it, finds out."""

    tables: dict[str, Table] = field(default_factory=dict)
    files: set[str] = field(default_factory=set)  # relations that are not in the catalogue, as SQL
    functions: set[str] = field(default_factory=set)
    names: set[str] = field(default_factory=set)
    reads_all: bool = False
    free_slots: set[int] = field(default_factory=set)  # constants on whose values no rewrite depends
    fixed_slots: set[int] = field(default_factory=set)
    unfoldings: set[Unfolding] = field(default_factory=set)  # those that would change something
    left_alone: list[str] = field(default_factory=list)  # why some queries stay as written


class Binder:
    def __init__(self, source: Source, workshop: Workshop, findings: Findings) -> None:
        self.source, self.workshop, self.findings = source, workshop, findings
        self.dialect = workshop.dialect
        self.tree = parse(source.text, self.dialect)
        self.functions = workshop.catalog.functions(called_names(source.tokens))
        findings.functions.update(self.functions)
        findings.names.update(self.key(node) for node in self.tree.find_all(exp.Identifier))
        findings.names.update(token.text.lower() for token in source.tokens if token.kind == "word")
        findings.names.update(_operators(source.tokens))
        findings.reads_all |= any(
            isinstance(star.parent, exp.Select | exp.Column) for star in self.tree.find_all(exp.Star)
        )
        findings.reads_all |= "natural" in findings.names
        named = list(_named_tables(self.tree))
        self.readers = Counter(self.key(node.this) for node in named if not node.db)
        self.tables = workshop.catalog.tables({self.table_name(node) for node in named})
        workshop.reserve(
            words=(token.text.strip('"`') for token in source.tokens if token.kind in ("word", "quoted")),
            tables=(node.name for node in named if self.table_name(node) in self.tables),
        )
        if self.dialect.has_struct_fields:  # there, `a.b` reads a column named a before a relation named a
            workshop.bar_aliases(column.name for table in self.tables.values() for column in table.columns)
        # Without this, each query that is left as written would bind those inside it again.
        self._refused: dict[int, Text | Unsupported] = {}

    def key(self, name: exp.Expr | str) -> str:
        """A name as the engine compares it. A plain string is a name from the catalogue."""
        if isinstance(name, exp.Expr) and not name.args.get("quoted"):
            return name.name.translate(_ASCII_LOWER)
        text = name if isinstance(name, str) else name.name
        return text.translate(_ASCII_LOWER) if self.dialect.folds_quoted_names else text

    def name(self, identifier: exp.Expr) -> str:
        """A name as the engine shows it."""
        return identifier.name if self.dialect.folds_quoted_names else self.key(identifier)

    def table_name(self, node: exp.Table) -> str:
        return ".".join(self.source.plain(span_of(part)) for part in node.parts)

    @cached_property
    def whole_rows(self) -> set[str]:
        """The names that may stand for a relation's row as one value."""
        return {
            self.key(node.parts[-2] if node.is_star else node.this)
            for node in self.tree.find_all(exp.Column)
            if (not isinstance(node.parent, exp.Select) if node.is_star else not node.table)
        }

    def fix_slots(self, node: exp.Expr) -> None:
        """The rewrite will be right only for these constants."""
        self.findings.fixed_slots |= self.source.slots_within(span_of(node))

    def free_slots(self, node: exp.Expr) -> None:
        """These constants are only copied. Those in a subquery are judged with it."""
        if slots := self.source.slots_within(span_of(node)):
            inner = (each for each in node.walk(prune=_is_select) if _is_select(each))
            self.findings.free_slots |= slots.difference(*(self.source.slots_within(span_of(each)) for each in inner))

    def unfolds(self, how: Unfolding) -> bool:
        """Notes a place where the statement can be unfolded, and tells whether this is the reading that does it."""
        self.findings.unfoldings.add(how)
        return self.workshop.unfolding is how

    def joined(self, scalar: list[Hole], host: Group) -> Hole | None:
        """What stands for a scalar subquery and its parentheses, if it is joined to the host's relations."""
        match scalar:
            case [((start, end), Text(parts=(Select() as select,)))]:
                if (keys := correlation_keys(select, host.all_items())) and self.unfolds(Unfolding.SUBQUERIES):
                    attached, value = decorrelate(select, keys, self.workshop)
                    host.attached.append(attached)
                    return (self.source.before(start).start, self.source.after(end).end), value
        return None

    def view(self, table: Table) -> Text:
        return Binder(Source([table.definition]), self.workshop, self.findings).statement()

    def statement(self) -> Text:
        return self.query(self.tree, (0, len(self.source.text.rstrip().rstrip(";"))), Scope())

    def query(self, node: exp.Expr, span: Span, scope: Scope) -> Text:
        text = self.source.cut(span, self.query_holes(node, scope))
        return replace(text, parts=tuple(part for part in text.parts if part != " "))

    def query_holes(self, root: exp.Expr, outer: Scope, is_tested: bool = False) -> list[Hole]:
        """The SELECTs of a query. What joins them, a set operation or parentheses, stays as written."""
        holes: list[Hole] = []
        pending = [(root, outer, is_tested)]
        while pending:
            node, scope, only_tested = pending.pop()
            if with_clause := node.args.get("with_"):
                scope = define(self, with_clause, scope)
                holes.append((span_of(with_clause), Text(())))
            if isinstance(node, exp.Select):
                holes.append((span_of(node), self._select(node, scope, only_tested)))
            elif isinstance(node, exp.Values):
                _check_modifiers(node)
                for row in node.expressions:
                    Expressions(self, scope).collect(row, holes)
            elif isinstance(node, exp.SetOperation | exp.Subquery):
                counts_duplicates = _check_modifiers(node) or isinstance(node, exp.Except | exp.Intersect)
                only_tested = bool(node.args.get("distinct")) or (only_tested and not counts_duplicates)
                pending += [(each, scope, only_tested) for each in (node.args.get("expression"), node.this) if each]
            else:
                raise Unsupported(f"joinwise does not rewrite {node.key.upper()}")
        return holes

    def as_written(self, node: exp.Expr, span: Span, scope: Scope, binds_inner: bool = True) -> Text:
        """A query's own text. The subqueries in it that read nothing from it can still be rewritten."""
        holes = list(self._independent_queries(node, Scope(ctes=scope.ctes))) if binds_inner else []
        uses = []
        for table in _named_tables(node):
            start = span_of(table.this)[0]
            if not span[0] <= start < span[1] or any(a <= start < b for (a, b), _ in holes):
                continue
            if definition := None if table.db else scope.ctes.get(self.key(table.this)):
                uses.append(Uses(definition.cte()))
                if self.key(uses[-1].cte.name) != self.key(table.this):
                    raise Unsupported(f"{table.name} names both a CTE and something else")
            elif found := self.tables.get(self.table_name(table)):
                self.findings.tables[self.table_name(table)] = found
        return Text.of(*uses, self.source.cut(span, holes, can_raise=True))

    def _independent_queries(self, root: exp.Expr, scope: Scope) -> Iterator[Hole]:
        """Those in a select list are passed over, since their text can decide a column's name."""
        clauses = (each for each in root.iter_expressions() if each.arg_key in ("from_", "joins", "where", "this"))
        for clause in clauses:
            for node in clause.walk(prune=lambda each: isinstance(each, _QUERIES) or "with_" in each.args):
                with suppress(Unsupported):
                    holes = self.query_holes(node, scope) if isinstance(node, _QUERIES) else []
                    if all(output.name for _, text in holes for each in text.selects for output in each.outputs):
                        yield from holes

    def _select(self, node: exp.Select, scope: Scope, only_tested: bool) -> Text:
        if id(node) not in self._refused:
            try:
                select = bind_select(self, node, scope)
                select.only_tested = only_tested
                self.workshop.block(select)  # a join that no graph can hold is refused here
                return Text.of(select)
            except Unsupported as reason:
                self._refused[id(node)] = self._left_alone(node, scope, reason)
        outcome = self._refused[id(node)]
        if isinstance(outcome, Unsupported):
            raise outcome
        return outcome

    def _left_alone(self, node: exp.Select, scope: Scope, reason: Unsupported) -> Text | Unsupported:
        """Leaving a query as written is safe only if it means the same on its own."""
        try:
            text = self.as_written(node, span_of(node), scope)
            self.workshop.describe(text)
        except Unsupported:
            return reason
        self.findings.left_alone.append(str(reason))
        return text


def _is_select(node: exp.Expr) -> bool:
    return isinstance(node, exp.Select)


def _named_tables(node: exp.Expr) -> Iterator[exp.Table]:
    return (table for table in node.find_all(exp.Table) if isinstance(table.this, exp.Identifier))


def _check_modifiers(node: exp.Expr) -> bool:
    """Whether an ORDER BY, LIMIT or OFFSET follows. They are copied, so they may name nothing but outputs."""
    order, *counts = (node.args.get(name) for name in ("order", "limit", "offset"))
    sees_inputs = isinstance(node.unnest(), exp.Select)
    if (order and (sees_inputs or order.find(exp.Select))) or any(each and each.find(exp.Column) for each in counts):
        raise Unsupported("ORDER BY or LIMIT stands outside its query")
    if any(each and each.find(exp.Select) for each in counts):
        raise Unsupported("the LIMIT of a set operation is a subquery")
    return any((order, *counts))
