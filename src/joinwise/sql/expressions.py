"""Binds one expression: cuts its text, and leaves holes for its columns, aggregates and subqueries."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from sqlglot import exp

from joinwise.core.catalog import Function
from joinwise.core.errors import Unsupported
from joinwise.sql.aggregates import SYNTACTIC_AGGREGATES, bind_aggregate
from joinwise.sql.hazards import COMPARISONS, is_constant, raises
from joinwise.sql.model import WHOLE_ROW, Group, Ref, Text
from joinwise.sql.parser import call_name, span_of, unwrapped
from joinwise.sql.scope import Named, Names, Scope
from joinwise.sql.source import Hole

if TYPE_CHECKING:
    from joinwise.sql.binder import Binder

_KEYWORD_VALUES = frozenset(
    {"user", "current_role", "current_schema", "current_catalog", "session_user", "system_user"}
)
_KEYWORD_CALLS = (
    *(exp.CurrentDate, exp.CurrentTime, exp.CurrentTimestamp, exp.Localtime, exp.Localtimestamp),
    *(exp.CurrentUser, exp.SessionUser, exp.CurrentRole, exp.CurrentSchema, exp.CurrentCatalog),
)
# A rewrite may rename a column, and these put their arguments' names into their result.
_NAMING_CALLS = frozenset({"struct_pack", "struct_insert", "struct_update", "xmlattributes", "xmlforest"})
_VALUE_READERS = (*COMPARISONS, exp.Alias, exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Between, exp.Is)
_UNBOUND = (exp.Columns, exp.PositionalColumn, exp.Placeholder, exp.Parameter)


@dataclass
class Sightings:
    """What the expressions of one query have been seen to hold."""

    partitions: list[set[Ref]] = field(default_factory=list)  # for each window, the plain columns that part its rows
    returns_sets: bool = False
    # By node, so that each is bound once. With its holes stands whether it can raise.
    subqueries: dict[int, tuple[list[Hole], bool]] = field(default_factory=dict)


@dataclass
class Expressions:
    binder: "Binder"
    scope: Scope
    seen: Sightings = field(default_factory=Sightings)
    host: Group | None = None  # to which a scalar subquery may be joined
    _columns: dict[int, tuple[exp.Column, Text]] = field(default_factory=dict, init=False)  # by the node's identity

    def within(self, scope: Scope) -> "Expressions":
        return replace(self, scope=scope)

    def text(self, node: exp.Expr) -> Text:
        holes: list[Hole] = []
        can_raise = self.collect(node, holes)
        return self.binder.source.cut(span_of(node), holes, can_raise)

    def column(self, node: exp.Column) -> Text:
        if id(node) not in self._columns:
            self._columns[id(node)] = node, self._column(node)
        return self._columns[id(node)][1]

    def _column(self, node: exp.Column) -> Text:
        is_bare = not node.table and not node.this.args.get("quoted")
        if is_bare and node.name.lower() in _KEYWORD_VALUES and not self._is_taken(node.name.lower()):
            return Text.of(node.name)
        found = None if node.is_star else self._path(node.parts)
        if found := found or self._row(node):
            return found
        raise Unsupported(f"{self.binder.source.plain(span_of(node))} is not a plain column")

    def _is_taken(self, keyword: str) -> bool:
        """Whether a column hides a keyword such as `user`, or could once a subquery is opened."""
        if not self.binder.dialect.columns_hide_keywords:
            return False
        return self.binder.workshop.is_barred(keyword) or bool(self.scope.find([keyword]))

    def collect(self, root: exp.Expr, holes: list[Hole]) -> bool:
        """Gather the node's holes, and tell whether the rest of it can raise on some row."""
        can_raise, pending = False, [(root, False)]
        while pending:
            node, is_fixed = pending.pop()
            if isinstance(node, exp.Column):
                holes.append((span_of(node), self.column(node)))
            elif isinstance(node, exp.Select | exp.SetOperation | exp.Subquery):
                can_raise |= self._subquery(node, holes)
            elif isinstance(node, exp.Lambda | exp.Comprehension):
                self._lambda(node, holes)
                can_raise = True
            elif isinstance(node, exp.Dot) and (hole := self._dotted(node)):
                holes.append(hole)
                pending += [(node.expression, False)] * isinstance(node.expression, exp.Func)
                can_raise = can_raise or isinstance(node.expression, exp.Func)
            elif hole := self._aggregate(node):
                holes.append(hole)
            elif operands := self._operands(node):
                # What reads no column gives the same for every row, whatever the order of the joins.
                if not can_raise and not is_fixed and raises(node, self.column):
                    is_fixed = is_constant(node)
                    can_raise = not is_fixed
                pending += [(operand, is_fixed) for operand in operands]
        return can_raise

    def _path(self, parts: Sequence[exp.Expr]) -> Text | None:
        found = self.scope.find([self.binder.key(part) for part in parts], self.binder.dialect.has_struct_fields)
        if not found:
            return None
        text, length = found
        fields = [f".{self.binder.workshop.quote(part.name)}" for part in parts[length:]]
        return Text.of("((", text, ")", *fields, ")") if fields else text

    def _row(self, node: exp.Column) -> Text | None:
        expands = isinstance(node.parent, exp.Tuple | exp.Paren) or (node.parent and call_name(node.parent) == "row")
        if node.is_star and (expands or self.binder.dialect.has_struct_fields):
            return None
        relation = self.scope.relation([self.binder.key(part) for part in node.parts[: -1 if node.is_star else None]])
        return relation.row if relation else None

    def _dotted(self, node: exp.Dot) -> Hole | None:
        """`(t).x` is a column of t. In DuckDB, `t.x.f()` calls f on one."""
        subject = unwrapped(node.this)
        if isinstance(node.expression, exp.Func):
            parts = list(subject.flatten()) if isinstance(subject, exp.Dot) else [subject]
            is_path = self.binder.dialect.has_struct_fields and all(isinstance(p, exp.Identifier) for p in parts)
            if is_path and (text := self._path(parts)):
                return (span_of(parts[0])[0], span_of(parts[-1])[1]), Text.of("(", text, ")")
        elif subject is not node.this and isinstance(subject, exp.Column) and not subject.is_star and not node.is_star:
            ref = self.column(subject).ref
            if ref and ref.name == WHOLE_ROW and isinstance(node.this.this, exp.Column):
                start = self.binder.source.before(span_of(subject)[0]).start
                if text := self._path([*subject.parts, node.expression]):
                    return (start, span_of(node.expression)[1]), text
        return None

    def _lambda(self, node: exp.Lambda | exp.Comprehension, holes: list[Hole]) -> None:
        declared = [
            each for each in node.iter_expressions() if each.arg_key in ("expression", "expressions", "position")
        ]
        names = [name.name for each in declared for name in each.find_all(exp.Identifier)]
        self.binder.workshop.bar_aliases(names, strictly=True)
        parameters = (Named(self.binder.key(name), name, Text.of(self.binder.workshop.quote(name))) for name in names)
        inside = self.within(self.scope.inner(Names(tuple(parameters))))
        for child in node.iter_expressions():
            if child.arg_key in ("this", "condition", "iterator"):
                (self if child.arg_key == "iterator" else inside).collect(child, holes)

    def _subquery(self, node: exp.Expr, holes: list[Hole]) -> bool:
        is_tested = node.arg_key == "query" or isinstance(node.parent, exp.Exists | exp.Any | exp.All)
        if id(node) not in self.seen.subqueries:
            found = self.binder.query_holes(node, self.scope, is_tested)
            # A scalar subquery raises if it finds two rows.
            can_raise = not is_tested or any(select.can_raise for _, text in found for select in text.selects)
            joined = self.host and not is_tested and _is_value(node) and self.binder.joined(found, self.host)
            self.seen.subqueries[id(node)] = ([joined], False) if joined else (found, can_raise)
        found, can_raise = self.seen.subqueries[id(node)]
        holes += found
        return can_raise

    def _aggregate(self, node: exp.Expr) -> Hole | None:
        if isinstance(node, exp.Window):
            columns = (each for each in node.args.get("partition_by") or () if isinstance(each, exp.Column))
            self.seen.partitions.append({ref for each in columns if (ref := self.column(each).ref)})
        name = call_name(node)
        if name is None or isinstance(node, exp.Window):
            return None
        function = self.binder.functions.get(name, Function())
        self.seen.returns_sets |= function.returns_set
        if not (function.aggregate or name in SYNTACTIC_AGGREGATES or isinstance(node, exp.Filter | exp.WithinGroup)):
            return None
        # Within an aggregate, a name is a column before it is an alias.
        aggregate = bind_aggregate(node, name, self.within(replace(self.scope, doubtful=frozenset())))
        return span_of(node), Text((aggregate,), aggregate.text.can_raise)

    def _operands(self, node: exp.Expr) -> list[exp.Expr]:
        """Its children, but for those that sqlglot takes for columns and are names of something else."""
        name = call_name(node)
        is_count = isinstance(node.parent, exp.Func) and node.parent.name.lower() == "count"
        if isinstance(node, _UNBOUND) or name == "columns" or (isinstance(node, exp.Star) and not is_count):
            raise Unsupported(f"it has a {name or node.key} expression")
        if name in _NAMING_CALLS and any(isinstance(each, exp.Column) for each in node.iter_expressions()):
            raise Unsupported(f"{name} takes names from its arguments")
        if isinstance(node, _KEYWORD_CALLS) and not name and self._is_taken(keyword := node.sql_name().lower()):
            raise Unsupported(f"{keyword} is both a column and a keyword")
        if isinstance(node, exp.Collate):
            return [node.this]
        if isinstance(node, exp.EQ) and node.parent and isinstance(node.parent.parent, exp.Table):
            is_option = self.binder.dialect.reads_files and isinstance(node.this, exp.Column) and not node.this.table
            return [node.expression] if is_option else [node.this, node.expression]
        return list(node.iter_expressions())


def _is_value(node: exp.Expr) -> bool:
    """Whether it is a scalar subquery, in a place where its text does not decide a column's name."""
    is_read = isinstance(node.parent, _VALUE_READERS) or (node.parent and call_name(node.parent) == "coalesce")
    return bool(is_read and isinstance(node, exp.Subquery) and isinstance(node.this, exp.Select))
