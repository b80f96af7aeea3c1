"""Where SQL leaves a statement's answer open, and how two answers can be compared all the same."""

from joinwise.core.catalog import Family
from joinwise.sql.analysis import Analysis
from joinwise.sql.lexer import Token, code
from joinwise.sql.model import Aggregate, Select

_COLLECTING = ("agg", "list", "concat")
_ARBITRARY = frozenset({"any_value", "arbitrary", "first", "last", "mode", "arg_min", "arg_max", "min_by", "max_by"})


class Answer:
    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis
        self.width = len(analysis.columns)
        top = analysis.query.selects
        self.sort_keys = top[0].sorted_outputs if len(analysis.query.parts) == 1 and top else ()
        selects = [block.select for block in analysis.blocks]
        collects = any(_collects(each) for select in selects for each in select.aggregates)
        # A list can pass through any number of subqueries on its way to a column.
        self.unordered = (
            {n for n, column in enumerate(analysis.columns) if column.family in (Family.TEXT, Family.OTHER)}
            if collects
            else set()
        )
        self.is_open = collects or bool(analysis.left_alone) or any(map(_picks_rows, selects)) or self.is_limited

    @property
    def is_limited(self) -> bool:
        return _tail(self.analysis.source.tokens)[1] is not None

    def untied(self, sql: str) -> str:
        """The statement with its ties broken, so that its LIMIT keeps the same rows under any plan."""
        is_ordered, limit = _tail(code(sql))
        assert limit is not None
        positions = ", ".join(str(n) for n in range(1, self.width + 1))
        return f"{sql[:limit]}\n{',' if is_ordered else 'ORDER BY'} {positions} {sql[limit:]}"


def _tail(stream: list[Token]) -> tuple[bool, int | None]:
    """Whether the outermost query has an ORDER BY, and where its LIMIT, OFFSET or FETCH begins."""
    depth, is_ordered, before = 0, False, ""
    for token in stream:
        word = token.text.lower()
        depth += (word == "(") - (word == ")")
        if not depth and before not in (".", "as"):
            is_ordered |= (before, word) == ("order", "by")
            if word in ("limit", "offset", "fetch"):
                return is_ordered, token.start
        before = word
    return is_ordered, None


def _name(aggregate: Aggregate) -> str:
    return str(aggregate.text.parts[0]).partition("(")[0].strip().lower()


def _collects(aggregate: Aggregate) -> bool:
    return any(word in _name(aggregate) for word in _COLLECTING)


def _picks_rows(select: Select) -> bool:
    is_inexact = select.is_grouped and any(not ref.column.exact for text in select.upper_texts for ref in text.refs)
    return (
        select.is_limited
        or select.counts_rows
        or select.is_distinct_on
        or any(_name(each) in _ARBITRARY for each in select.aggregates)
        or is_inexact
    )
