"""Binds a parsed statement to the catalogue, query by query.

Every CTE moves to the top of the statement and every relation gets an alias that is unique in it, so that text can be
moved later without any name changing its meaning.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from sqlglot import exp

from joinwise.core.catalog import Catalog, Column, Function, Table
from joinwise.core.errors import Unsupported
from joinwise.sql.dialects import DIALECTS
from joinwise.sql.from_clause import FromClause
from joinwise.sql.model import Cte, Select, Text, Uses
from joinwise.sql.parser import Span, parse, span_of
from joinwise.sql.safety import called_names
from joinwise.sql.scope import Scope
from joinwise.sql.select_clauses import bind_select
from joinwise.sql.source import Hole, Source
from joinwise.sql.workshop import Workshop

_ASCII_LOWER = str.maketrans("ABCDEFGHIJKLMNOPQRSTUVWXYZ", "abcdefghijklmnopqrstuvwxyz")


@dataclass
class Definition:
    """A CTE as written. It is bound when something reads it."""

    binder: "Binder"
    node: exp.CTE
    scope: Scope
    readers: int
    recursive: bool
    bound: Cte | None = None

    @property
    def is_inlined(self) -> bool:
        """Whether the engine itself would treat it as a subquery, and not as a fence."""
        return self.readers == 1 and not self.recursive and not self.node.args.get("materialized")


@dataclass
class Findings:
    """What binding a statement, and the views in it, finds out."""

    workshop: Workshop
    tables: dict[str, Table] = field(default_factory=dict)
    files: set[str] = field(default_factory=set)  # relations that are not in the catalogue, as SQL
    functions: set[str] = field(default_factory=set)
    free_slots: set[int] = field(default_factory=set)  # constants on whose values no rewrite depends
    fixed_slots: set[int] = field(default_factory=set)
    left_alone: list[str] = field(default_factory=list)  # why some queries stay as written


class Binder:
    def __init__(self, source: Source, findings: Findings) -> None:
        self.source = source
        self.findings = findings
        self.workshop = findings.workshop
        self.catalog: Catalog = self.workshop.catalog
        self.dialect = DIALECTS[self.catalog.dialect]
        self.tree = parse(source.text, self.dialect)
        self.functions: Mapping[str, Function] = self.catalog.functions(called_names(source.tokens))
        findings.functions.update(self.functions)
        named = [node for node in self.tree.find_all(exp.Table) if isinstance(node.this, exp.Identifier)]
        self.readers = Counter(self.key(node.this) for node in named if not node.db)
        self.tables = self.catalog.tables({self.table_name(node) for node in named})
        self.workshop.reserve(
            words=(token.text.strip('"`') for token in source.tokens if token.kind in ("word", "quoted")),
            tables=(node.name for node in named if self.table_name(node) in self.tables),
        )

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

    def for_view(self, table: Table) -> "Binder":
        return Binder(Source([table.definition]), self.findings)

    def statement(self) -> Text:
        span = (0, len(self.source.text.rstrip().rstrip(";")))
        return self.query(self.tree, span, Scope())

    def query(self, node: exp.Expr, span: Span, scope: Scope) -> Text:
        text = self.source.cut(span, self.query_holes(node, scope))
        return replace(text, parts=tuple(part for part in text.parts if part != " "))

    def query_holes(self, node: exp.Expr, scope: Scope, only_tested: bool = False) -> list[Hole]:
        """The SELECTs of a query. What joins them, a set operation or parentheses, stays as written."""
        holes: list[Hole] = []
        if with_clause := node.args.get("with_"):
            scope = self._define(with_clause, scope)
            holes.append((span_of(with_clause), Text(())))
        if isinstance(node, exp.Select):
            return [*holes, (span_of(node), self._select(node, scope, only_tested))]
        if not isinstance(node, exp.SetOperation | exp.Subquery):
            if node.find(exp.Column, exp.Select) or not isinstance(node, exp.Values):
                raise Unsupported(f"joinwise does not rewrite {node.key.upper()}")
            return holes
        modifiers = [node.args[name] for name in ("order", "limit", "offset") if node.args.get(name)]
        if any(modifier.find(exp.Select) for modifier in modifiers) or (isinstance(node, exp.Subquery) and modifiers):
            raise Unsupported("ORDER BY or LIMIT stands outside its query")
        keeps_duplicates = bool(modifiers) or isinstance(node, exp.Except | exp.Intersect)
        only_tested = bool(node.args.get("distinct")) or (only_tested and not keeps_duplicates)
        for branch in filter(None, (node.this, node.args.get("expression"))):
            holes += self.query_holes(branch, scope, only_tested)
        return holes

    def name_outputs(self, query: Text, columns: tuple[Column, ...]) -> None:
        """Spell out the names that the engine gives a query's outputs, which would change with their expressions."""
        leading = next((part for part in query.parts if not isinstance(part, str) or part.strip("( ")), None)
        if isinstance(leading, Select):
            if len(leading.outputs) != len(columns):
                raise Unsupported("an output expands to several columns")
            for output, column in zip(leading.outputs, columns, strict=True):
                output.name = column.name

    def cte(self, definition: Definition, query: Text | None = None) -> Cte:
        if definition.bound is None:
            node = definition.node
            header = self.source.cut((span_of(node.args["alias"].this)[1], self._body(node)[0] - 1))
            cte = Cte(self.workshop.cte_name(self.name(node.args["alias"].this)), Text(()), (), _spaced(header))
            if definition.recursive:
                definition.bound, cte.recursive = cte, True
                cte.query = self._verbatim(node.this, self._body(node), definition.scope)
            else:
                cte.query = query or self.cte_query(definition)
                self.name_outputs(cte.query, self.workshop.describe(cte.query))
            cte.columns = self.workshop.describe(Text.of("SELECT * FROM ", Uses(cte), self.catalog.quote(cte.name)))
            definition.bound = cte
        return definition.bound

    def cte_query(self, definition: Definition) -> Text:
        query = self.query(definition.node.this, self._body(definition.node), definition.scope)
        if query.refs:
            raise Unsupported("a CTE reads an outer query")
        return query

    def verbatim(self, node: exp.Expr, span: Span, scope: Scope, prefix: str = "") -> tuple[Text, tuple[Column, ...]]:
        """Text that is left as written, which is safe only if it means the same on its own."""
        text = self._verbatim(node, span, scope)
        return text, self.workshop.describe(Text.of(prefix, text))

    def _verbatim(self, node: exp.Expr, span: Span, scope: Scope) -> Text:
        uses = []
        for table in self._named_tables(node, span):
            if definition := None if table.db else scope.ctes.get(self.key(table.this)):
                uses.append(Uses(self.cte(definition)))
                if self.key(uses[-1].cte.name) != self.key(table.this):
                    raise Unsupported(f"{table.name} names both a CTE and something else")
            elif found := self.tables.get(self.table_name(table)):
                self.findings.tables[self.table_name(table)] = found
        return Text.of(*uses, self.source.cut(span, can_raise=True))

    def _named_tables(self, node: exp.Expr, span: Span) -> Iterator[exp.Table]:
        for table in node.find_all(exp.Table):
            if isinstance(table.this, exp.Identifier) and span[0] <= span_of(table.this)[0] < span[1]:
                yield table

    def _select(self, node: exp.Select, scope: Scope, only_tested: bool) -> Text:
        try:
            select = bind_select(self, node, scope, FromClause(self, scope))
            select.only_tested = only_tested
            self.workshop.block(select)  # a join that no graph can hold is refused here
            return Text.of(select)
        except Unsupported as error:
            if node is self.tree:
                raise
            try:
                text, _ = self.verbatim(node, span_of(node), scope)
            except Unsupported:
                raise error from None
            self.findings.left_alone.append(str(error))
            return text

    def _define(self, clause: exp.With, scope: Scope) -> Scope:
        if clause.args.get("search"):
            raise Unsupported("it has a SEARCH or CYCLE clause")
        names = [self.key(node.args["alias"].this) for node in clause.expressions]
        for position, node in enumerate(clause.expressions):
            if not isinstance(node.this, exp.Query):
                raise Unsupported("a CTE writes")
            reads = {self.key(table.this) for table in self._named_tables(node, span_of(node)) if not table.db}
            sees_all = bool(clause.args.get("recursive"))
            if sees_all and reads & set(names[position + 1 :]):
                raise Unsupported("a CTE reads a later one")
            name = names[position]
            definition = Definition(self, node, scope, self.readers[name], sees_all and name in reads)
            scope = scope.with_ctes({name: definition})
            if definition.recursive:
                definition.scope = scope
        return scope

    def _body(self, cte: exp.CTE) -> Span:
        """What stands inside the parentheses that end a CTE."""
        depth, stream = 0, self.source.within(span_of(cte))
        for token in reversed(stream):
            depth += (token.text == ")") - (token.text == "(")
            if not depth:
                return token.end, stream[-1].start
        raise Unsupported("a CTE has no parentheses")


def _spaced(header: Text) -> str:
    return f" {''.join(map(str, header.parts))} "
