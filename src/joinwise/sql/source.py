"""The text of a statement or a view, from which expressions are cut without being respelled."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate

from joinwise.sql.lexer import Token
from joinwise.sql.limits import limited_code
from joinwise.sql.model import Part, Text

# SQL cannot hold a NUL, so a pair of them can stand around the number of a template's slot.
SLOT_MARK = "\0"
# A line break inside a string or a name, which indenting must leave alone. SQL cannot hold a lone surrogate either.
HARD_BREAK = "\ud800"

Span = tuple[int, int]
Hole = tuple[Span, Text]


class Source:
    def __init__(self, pieces: Sequence[str], values: Sequence[str] = ()) -> None:
        chunks = [chunk for pair in zip(pieces, (*values, ""), strict=True) for chunk in pair]
        edges = list(accumulate(map(len, chunks)))
        self.text = "".join(chunks)
        self.slots = [(edges[2 * slot], edges[2 * slot + 1]) for slot in range(len(values))]
        self.tokens = limited_code(self.text)
        self._starts = [token.start for token in self.tokens]
        self._ends = [token.end for token in self.tokens]
        self._slot_at = {start: slot for slot, (start, _) in enumerate(self.slots)}

    def within(self, span: Span) -> list[Token]:
        return self.tokens[bisect_right(self._ends, span[0]) : bisect_left(self._starts, span[1])]

    def before(self, position: int) -> Token:
        return self.tokens[bisect_left(self._starts, position) - 1]

    def after(self, position: int) -> Token:
        return self.tokens[bisect_left(self._starts, position)]

    def plain(self, span: Span) -> str:
        return self.text[span[0] : span[1]]

    def slots_within(self, span: Span) -> set[int]:
        return {self._slot_at[token.start] for token in self.within(span) if token.start in self._slot_at}

    def cut(self, span: Span, holes: Sequence[Hole] = (), can_raise: bool = False) -> Text:
        """The span's tokens on one line, with marks for the slots, and other text in the holes."""
        fillings = {where[0]: (where[1], text) for where, text in holes}
        parts: list[Part] = []
        pending, position, previous = "", -1, None
        for token in self.within(span):
            if token.start < position:
                continue
            # A quoted name needs no space beside a word, but what replaces it may.
            if previous and (token.start > position or {previous.kind, token.kind} == {"word", "quoted"}):
                # Two strings are one if a line break parts them.
                pending += "\n" if previous.kind == token.kind == "string" else " "
            position, previous = token.end, token
            if token.start in fillings:
                position, text = fillings[token.start]
                previous = self.before(position)
                parts += [pending, *text.parts]
                pending, can_raise = "", can_raise or text.can_raise
            elif token.start in self._slot_at:
                slot = self._slot_at[token.start]
                pending += f"{SLOT_MARK}{slot}{SLOT_MARK}"
                position = self.slots[slot][1]
            else:
                pending += token.text.replace("\n", HARD_BREAK)
        return Text(tuple(part for part in (*parts, pending) if part != ""), can_raise)
