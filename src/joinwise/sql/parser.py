"""sqlglot's parser, made to record where in the text each node stands.

sqlglot's printer respells expressions and sometimes changes their meaning, so the tree is only ever used to find the
user's own text.
"""

import logging
from collections.abc import Callable
from functools import cache
from typing import Any

from sqlglot import TokenType, exp
from sqlglot.dialects.dialect import Dialect as SqlglotDialect
from sqlglot.errors import ParseError, SqlglotError
from sqlglot.parser import Parser

from joinwise.core.errors import Unsupported
from joinwise.sql.dialects import Dialect
from joinwise.sql.lexer import Token

MAX_TOKENS = 50_000
MAX_NESTING = 30
# sqlglot backtracks, on some texts exponentially.
_STEPS_PER_TOKEN = 20

_SPANNED = (
    "assignment disjunction conjunction equality bitwise expression table_alias from join where "
    "group having qualify named_window order limit offset with cte"
)

Span = tuple[int, int]

logging.getLogger("sqlglot").setLevel(logging.ERROR)


def check_size(stream: list[Token]) -> None:
    if len(stream) > MAX_TOKENS:
        raise Unsupported(f"it has more than {MAX_TOKENS:,} tokens")
    depth = 0
    for token in stream:
        if token.kind == "symbol":
            depth += (token.text in "([") - (token.text in ")]")
            if depth > MAX_NESTING:
                raise Unsupported(f"it is nested more than {MAX_NESTING} deep")


def parse(text: str, dialect: Dialect) -> exp.Expr:
    grammar = SqlglotDialect.get_or_raise(dialect.parser)
    try:
        tokens = grammar.tokenize(text)
        parser: Any = _recording(grammar.parser_class)(dialect=grammar)
        parser.steps_left = 100 + _STEPS_PER_TOKEN * len(tokens)
        trees: list[exp.Expr | None] = parser.parse(tokens, text)
    except ParseError as error:
        where = error.errors[0] if error.errors else {}
        raise Unsupported(f"joinwise cannot parse it near {where.get('highlight', '')!r}") from error
    except (SqlglotError, RecursionError) as error:
        raise Unsupported("joinwise cannot parse it") from error
    if len(trees) != 1 or trees[0] is None:
        raise Unsupported("it is not one statement")
    return trees[0]


def span_of(node: exp.Expr) -> Span:
    if isinstance(node, exp.Identifier) and "start" in node.meta:
        return node.meta["start"], node.meta["end"] + 1
    if isinstance(node, exp.Column) and not node.is_star:
        return span_of(node.parts[0])[0], span_of(node.parts[-1])[1]
    if isinstance(node, exp.Select):
        if "select" not in node.meta:
            raise Unsupported("a query does not start with SELECT")
        clauses = (child for child in node.iter_expressions() if "span" in child.meta)
        return node.meta["select"], max((child.meta["span"][1] for child in clauses), default=node.meta["select"] + 6)
    if "span" not in node.meta:
        raise Unsupported(f"joinwise cannot place a {node.key} in the text")
    span: Span = node.meta["span"]
    return span


def call_name(node: exp.Expr) -> str | None:
    """The function's name, if this node is a whole call with any FILTER or OVER that follows it."""
    return node.meta_get("call")  # type: ignore[no-any-return]


@cache
def _recording(base: type[Parser]) -> type[Parser]:
    def spanned(method: Callable[..., Any]) -> Callable[..., Any]:
        def record(self: Any, *args: Any, **kwargs: Any) -> Any:
            self.steps_left -= 1
            if self.steps_left < 0:
                raise Unsupported("it is too hard to parse")
            index, token = self._index, self._curr
            node = method(self, *args, **kwargs)
            if node is not None and self._index > index:
                node.meta.setdefault("span", (token.start, self._prev.end + 1))
            return node

        return record

    def select(self: Any, *args: Any, **kwargs: Any) -> Any:
        token = self._curr
        leftmost = node = base._parse_select_query(self, *args, **kwargs)
        if token.token_type == TokenType.SELECT:
            while isinstance(leftmost, exp.SetOperation | exp.Subquery):
                leftmost = leftmost.this
            if leftmost is not None:
                leftmost.meta.setdefault("select", token.start)
        return node

    def call(self: Any, *args: Any, **kwargs: Any) -> Any:
        token, following = self._curr, self._next
        node = base._parse_function_call(self, *args, **kwargs)
        if node is not None and following.token_type == TokenType.L_PAREN:
            node.meta.update(call=token.text.lower(), span=(token.start, self._prev.end + 1))
        return node

    def relation(self: Any, *args: Any, **kwargs: Any) -> Any:
        # A function in FROM already has the span of its call, which lacks WITH ORDINALITY.
        token = self._curr
        node = base._parse_table(self, *args, **kwargs)
        if node is not None:
            node.meta["relation"] = (token.start, self._prev.end + 1)
        return node

    methods = {f"_parse_{name}": spanned(getattr(base, f"_parse_{name}")) for name in _SPANNED.split()}
    overrides = {
        "_parse_select_query": select,
        "_parse_function_call": call,
        "_parse_table": relation,
        "FUNCTIONS": {},  # every call keeps its arguments as they were written
        "JOINS_HAVE_EQUAL_PRECEDENCE": False,
    }
    return type("RecordingParser", (base,), methods | overrides)
