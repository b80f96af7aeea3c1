"""The text of a statement or a view, from which expressions are cut without being respelled."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate

from joinwise.core.errors import Unsupported
from joinwise.sql.ir.expressions import Literal
from joinwise.sql.ir.nodes import Node
from joinwise.sql.text.lexer import Token
from joinwise.sql.text.limits import limited_code
from joinwise.sql.text.parser import Span

Hole = tuple[Span, Node]
Parts = tuple[str | Node, ...]


class SourceText:
    def __init__(self, pieces: Sequence[str], values: Sequence[str] = ()) -> None:
        chunks = [chunk for pair in zip(pieces, (*values, ""), strict=True) for chunk in pair]
        edges = list(accumulate(map(len, chunks)))
        self.text = "".join(chunks)
        self.tokens = limited_code(self.text)
        self._starts = [token.start for token in self.tokens]
        self._ends = [token.end for token in self.tokens]
        self._slots = {edges[2 * n]: (edges[2 * n + 1], Literal(value, n)) for n, value in enumerate(values)}

    def within(self, span: Span) -> list[Token]:
        return self.tokens[bisect_right(self._ends, span[0]) : bisect_left(self._starts, span[1])]

    def words(self, span: Span) -> list[str]:
        return [token.text.lower() for token in self.within(span)]

    def before(self, position: int) -> Token:
        return self.tokens[bisect_left(self._starts, position) - 1]

    def plain(self, span: Span) -> str:
        return self.text[span[0] : span[1]]

    def slot(self, span: Span) -> Literal | None:
        """The template's slot, if the span is nothing else."""
        end, literal = self._slots.get(span[0], (-1, None))
        return literal if end == span[1] else None

    def enclosing(self, span: Span) -> Span:
        """The nearest parentheses around a span."""
        first, last = bisect_left(self._starts, span[0]), bisect_left(self._starts, span[1])
        depths = list(
            accumulate(((each.text == "(") - (each.text == ")") for each in self.tokens[first:last]), initial=0)
        )
        unopened, unclosed = 1 - min(depths), 1 + depths[-1] - min(depths)
        while unopened and first:
            first -= 1
            unopened += (self.tokens[first].text == ")") - (self.tokens[first].text == "(")
        while unclosed and last < len(self.tokens):
            unclosed += (self.tokens[last].text == "(") - (self.tokens[last].text == ")")
            last += 1
        if unopened or unclosed:
            raise Unsupported("a subquery has no parentheses")
        return self.tokens[first].start, self.tokens[last - 1].end

    def cut(self, span: Span, holes: Sequence[Hole] = ()) -> Parts:
        """The span's tokens on one line, with nodes for its constants and in its holes."""
        fillings = {where[0]: (where[1], node) for where, node in holes}
        parts: list[str | Node] = []
        pending, position, previous = "", -1, None
        for token in self.within(span):
            if token.start < position:
                continue
            # A quoted name needs no space beside a word, but what replaces it may.
            if previous and (token.start > position or {previous.kind, token.kind} == {"word", "quoted"}):
                # Two strings are one if a line break parts them.
                pending += "\n" if previous.kind == token.kind == "string" else " "
            position, previous = token.end, token
            if filling := fillings.get(token.start) or self._slots.get(token.start):
                position, previous = filling[0], self.before(filling[0])
                parts += [pending, filling[1]]
            elif token.kind in ("string", "number"):
                parts += [pending, Literal(token.text)]
            else:
                pending += token.text
                continue
            pending = ""
        return tuple(part for part in (*parts, pending) if part != "")
