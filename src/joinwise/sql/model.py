"""A statement with its names resolved: the user's own text, with holes where a rewrite has to put something else."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property
from typing import NamedTuple, TypeAlias

from joinwise.core.catalog import Column, Table
from joinwise.core.errors import Unsupported
from joinwise.core.graph import JoinKind

WHOLE_ROW = "\0"  # the name of the column that is a relation's row as one value


class Ref(NamedTuple):
    item: "Item"
    name: str

    @property
    def column(self) -> Column:
        return self.item.columns[self.name]

    @property
    def leads_an_index(self) -> bool:
        return bool(self.item.table and any(index.columns[0] == self.name for index in self.item.table.indexes))


class Uses(NamedTuple):
    """Marks text that reads a CTE."""

    cte: "Cte"


class Unfolding(Enum):
    """Another way to read a statement. Each can win or lose by far, so it is raced beside the plain reading."""

    SUBQUERIES = "subqueries joined"
    CTES = "CTEs copied"


Part: TypeAlias = "str | Ref | Select | Aggregate | Uses"


@dataclass(frozen=True)
class Text:
    parts: tuple[Part, ...]
    can_raise: bool = False

    @staticmethod
    def of(*pieces: "Part | Text") -> "Text":
        parts: list[Part] = []
        can_raise = False
        for piece in pieces:
            if isinstance(piece, Text):
                parts += piece.parts
                can_raise |= piece.can_raise
            else:
                parts.append(piece)
        return Text(tuple(parts), can_raise)

    @staticmethod
    def join(separator: str, texts: Iterable["Text"]) -> "Text":
        return Text.of(*[piece for text in texts for piece in (separator, text)][1:])

    @property
    def ref(self) -> Ref | None:
        """The column, if the text is nothing else."""
        return self.parts[0] if len(self.parts) == 1 and isinstance(self.parts[0], Ref) else None

    @property
    def atom(self) -> "Text":
        """In a form that is safe beside any operator."""
        return self if self.ref else Text.of("(", self, ")")

    @cached_property
    def items(self) -> "frozenset[Item]":
        return frozenset(ref.item for ref in self.refs)

    @cached_property
    def refs(self) -> tuple[Ref, ...]:
        """Every column that it reads from outside itself."""
        found: list[Ref] = []
        for part in self.parts:
            if isinstance(part, Ref):
                found.append(part)
            elif isinstance(part, Select):
                found += part.outer_refs
            elif isinstance(part, Aggregate):
                found += part.text.refs
        return tuple(dict.fromkeys(found))

    @property
    def selects(self) -> list["Select"]:
        direct = [part for part in self.parts if isinstance(part, Select)]
        return direct + [each for part in self.parts if isinstance(part, Aggregate) for each in part.text.selects]

    @property
    def words(self) -> set[str]:
        """Those of its own text, and not of its subqueries or aggregates."""
        own = " ".join(part for part in self.parts if isinstance(part, str))
        return {*own.lower().replace("(", " ").replace(")", " ").split()}

    @property
    def only_combines(self) -> bool:
        """Whether a query is its SELECTs and set operations, with no LIMIT or other clause of its own."""
        return self.words <= {"union", "intersect", "except", "all", "distinct"}

    def name_outputs(self, columns: Sequence[Column]) -> None:
        """Spell out the names that the engine gives a query's outputs, which would change with their expressions."""
        leading = next((part for part in self.parts if not isinstance(part, str) or part.strip("( ")), None)
        if isinstance(leading, Select):
            if len(leading.outputs) != len(columns):
                raise Unsupported("an output expands to several columns")
            for output, column in zip(leading.outputs, columns, strict=True):
                output.name = column.name

    def replacing(self, old: Ref, new: Ref) -> "Text":
        return Text(tuple(new if part == old else part for part in self.parts), self.can_raise)


@dataclass(frozen=True)
class Aggregate:
    function: str  # empty if the call has a form that no rewrite understands
    text: Text
    argument: Text | None = None  # None for count(*)
    distinct: bool = False
    filter: Text | None = None

    @property
    def counted_column(self) -> Ref | None:
        """x, if it is COUNT(DISTINCT x)."""
        match self.text.parts:
            case (str(start), Ref() as ref, str(end)) if (start + end).lower().replace(" ", "") == "count(distinct)":
                return ref
        return None


@dataclass(eq=False)
class Cte:
    name: str
    header: Text  # what stands between the name and the query
    trailer: Text  # SEARCH and CYCLE
    recursive: bool
    is_inlined: bool  # it has one reader, and is no fence
    query: Text = Text(())
    columns: tuple[Column, ...] = ()


@dataclass(eq=False)
class Item:
    """One relation of a FROM clause."""

    alias: str  # unique in the statement
    source: Text
    columns: dict[str, Column]
    table: Table | None = None
    column_list: str = ""

    @property
    def selects(self) -> list["Select"]:
        """Those of its subquery or CTE."""
        queries = (part.cte.query for part in self.source.parts if isinstance(part, Uses))
        return [select for text in (self.source, *queries) for select in text.selects]


class Test(NamedTuple):
    operator: str
    left: Text
    right: Text


class Existence(NamedTuple):
    """[NOT] EXISTS, or [NOT] IN with the operands that the subquery's outputs must equal."""

    kind: JoinKind
    select: "Select"
    operands: tuple[Text, ...] = ()

    @property
    def is_not_in(self) -> bool:
        """One NULL on either side makes that something other than an anti-join."""
        return self.kind is JoinKind.ANTI and bool(self.operands)


@dataclass(frozen=True)
class Condition:
    """One conjunct of a WHERE or an ON. Its text is safe to put beside an AND."""

    text: Text
    strict: frozenset[Item] = frozenset()  # it is never true of a row in which one of these is null-extended
    test: Test | None = None
    arms: tuple[tuple["Condition", ...], ...] = ()  # of an OR, each a conjunction
    existence: Existence | None = None
    pins: Ref | None = None  # the column that it holds to one constant, or to a few


@dataclass(eq=False)
class Attached:
    """The right side of a join that cannot be reordered freely. For FULL, `partner` is the left side."""

    kind: JoinKind
    group: "Group"
    on: list[Condition]
    partner: "Group | None" = None


@dataclass(eq=False)
class Group:
    """Relations that inner joins combine, and what hangs from them."""

    items: list[Item] = field(default_factory=list)
    conditions: list[Condition] = field(default_factory=list)
    attached: list[Attached] = field(default_factory=list)

    def absorb(self, other: "Group") -> None:
        self.items += other.items
        self.conditions += other.conditions
        self.attached += other.attached

    def copy(self) -> "Group":
        attached = [
            Attached(each.kind, each.group.copy(), list(each.on), each.partner and each.partner.copy())
            for each in self.attached
        ]
        return Group(list(self.items), list(self.conditions), attached)

    def groups(self) -> Iterator["Group"]:
        yield self
        for each in self.attached:
            if each.partner:
                yield from each.partner.groups()
            yield from each.group.groups()

    def all_items(self) -> list[Item]:
        return [item for group in self.groups() for item in group.items]

    def all_conditions(self) -> list[Condition]:
        own = [condition for group in self.groups() for condition in group.conditions]
        return own + [condition for group in self.groups() for each in group.attached for condition in each.on]

    def texts(self) -> list[Text]:
        return [item.source for item in self.all_items()] + [condition.text for condition in self.all_conditions()]


@dataclass
class Output:
    text: Text
    name: str | None
    is_strict: bool = False  # an expression that is NULL when its columns are


@dataclass(eq=False)
class Select:
    source: Group
    outputs: list[Output]
    start: int  # in the text that it was bound from
    quantifier: Text | None = None  # DISTINCT, or DISTINCT ON (...)
    clauses: dict[str, Text] = field(default_factory=dict)  # those after WHERE, in order, with their keywords
    is_distinct: bool = False
    has_grouping_sets: bool = False
    group_keys: list[Ref] = field(default_factory=list)  # the plain columns that every grouping set has
    counts_rows: bool = False  # it has a window function
    partition_keys: set[Ref] = field(default_factory=set)  # the plain columns that partition every window
    distinct_keys: set[Ref] = field(default_factory=set)  # those of DISTINCT ON
    makes_rows: bool = False  # it has a set-returning function in its select list
    only_tested: bool = False  # what reads it ignores duplicates
    sort_key: Ref | None = None  # the first
    sorted_outputs: tuple[int, ...] = ()  # the sort keys, as far as they are outputs

    @property
    def upper_texts(self) -> list[Text]:
        """All that is evaluated above the joins."""
        return [*filter(None, [self.quantifier]), *(output.text for output in self.outputs), *self.clauses.values()]

    @property
    def aggregates(self) -> list[Aggregate]:
        return list({part: None for text in self.upper_texts for part in text.parts if isinstance(part, Aggregate)})

    @cached_property
    def dependent_columns(self) -> list[Ref]:
        """Those that it reads without grouping by them, as grouping by their table's primary key allows."""
        keys = self.group_keys
        whole = {
            key.item
            for key in keys
            for index in (key.item.table.indexes if key.item.table else ())
            if index.primary and all(Ref(key.item, name) in keys for name in index.columns)
        }
        texts = self.upper_texts if whole else []
        refs = (
            ref for text in texts for part in text.parts if isinstance(part, Ref | Select) for ref in Text.of(part).refs
        )
        return list({ref: None for ref in refs if ref.item in whole and ref not in keys})

    @property
    def is_grouped(self) -> bool:
        return bool(self.aggregates) or "group" in self.clauses or "having" in self.clauses

    @property
    def is_limited(self) -> bool:
        return "limit" in self.clauses or "offset" in self.clauses

    @property
    def is_distinct_on(self) -> bool:
        return bool(self.quantifier) and not self.is_distinct

    @property
    def is_repeatable(self) -> bool:
        """Whether every run of it, under any plan, has to give the same rows."""
        merges_rows = self.is_grouped or self.is_distinct or self.only_tested
        return not (
            self.is_limited
            or self.counts_rows
            or self.is_distinct_on
            or (merges_rows and not all(ref.column.exact for text in self.upper_texts for ref in text.refs))
            or not all(each.function in ("count", "sum", "avg", "min", "max") for each in self.aggregates)
            or not all(item.table and not item.table.is_view for item in self.source.all_items())
            or any(text.selects for text in (*self.upper_texts, *self.source.texts()))
        )

    @property
    def only_joins(self) -> bool:
        """Whether each joined row gives one output row, DISTINCT aside."""
        return bool(self.source.all_items()) and not (
            self.is_grouped or self.is_limited or self.counts_rows or self.makes_rows or self.is_distinct_on
        )

    @property
    def can_raise(self) -> bool:
        return any(text.can_raise for text in (*self.upper_texts, *self.source.texts()))

    @cached_property
    def outer_refs(self) -> tuple[Ref, ...]:
        own = set(self.source.all_items())
        texts = (*self.upper_texts, *self.source.texts())
        return tuple({ref: None for text in texts for ref in text.refs if ref.item not in own})
