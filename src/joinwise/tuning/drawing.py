"""Draws common and rare values for a template's slots from the data itself."""

import re
from collections.abc import Iterator
from contextlib import suppress

from joinwise.core.bits import members
from joinwise.core.catalog import Family
from joinwise.core.engine import Row
from joinwise.core.errors import Rejected, Unsupported
from joinwise.core.plan import Plan
from joinwise.measure.runner import Runner
from joinwise.sql.analysis import Analysis
from joinwise.sql.graph.block import Block
from joinwise.sql.text.lexer import string_literal
from joinwise.sql.model import Condition, Ref, Text
from joinwise.sql.scans import ALIAS, Scans
from joinwise.sql.source import SLOT_MARK
from joinwise.sql.text.template import CAST, Template

_LIMIT_SECONDS = 3.0
# Drivers say each value's type, as in '2024-01-01'::timestamptz. A drawn literal can stand in the same place.
_TYPING = re.compile(rf"{CAST.pattern}|\b(?:date|timestamp|timestamptz)\b")
_ANY_TEXT = "'%'"
_ROW_COUNTS = {"limit": "20", "offset": "0"}


def draw_values(runner: Runner, analysis: Analysis) -> dict[int, list[str]]:
    """Literals for each slot that a column is compared with, from the one that keeps most rows to the fewest."""
    drawn: dict[int, list[str]] = {}
    for block in analysis.blocks:
        for item, conditions in block.filters.items():
            for condition in conditions if not item.source.refs else ():
                slots, refs = _slots(condition), condition.text.refs
                if slots and len(refs) == 1 and refs[0].item is item and not {*slots} <= drawn.keys():
                    with suppress(Rejected):
                        found = _Column(runner, analysis, block, refs[0]).values_for(condition, len(slots))
                        drawn |= {slot: values for slot, values in zip(slots, found, strict=False) if values}
    return drawn


def drawn_sample(runner: Runner, template: Template) -> tuple[str, ...]:
    """Values for a template that comes with none, as those of pg_stat_statements do: the most common of each."""
    blank = template.values(dict.fromkeys(template.parameters, "NULL"))
    try:
        drawn = draw_values(runner, Analysis(runner.engine, template, blank))
    except Rejected as error:
        raise Unsupported(f"its parameters need sample values ({error})") from error
    sample: dict[str, str] = {}
    for slot, constants in enumerate(template.slots):
        default = _ROW_COUNTS.get("".join(template.pieces[slot].lower().split()[-1:]))
        value = next((each for each in drawn.get(slot, ()) if each != _ANY_TEXT), default)
        for constant in constants:
            if constant.parameter and value:
                sample.setdefault(constant.parameter, value)
    return template.values(sample)


def _slots(condition: Condition) -> list[int]:
    pieces = "".join(part for part in condition.text.parts if isinstance(part, str)).split(SLOT_MARK)
    return [] if condition.text.selects else [int(piece) for piece in pieces[1::2] if piece.isdigit()]


class _Column:
    def __init__(self, runner: Runner, analysis: Analysis, block: Block, ref: Ref) -> None:
        self.runner, self.block, self.ref = runner, block, ref
        self.scans = Scans(analysis.workshop, block)
        self.relation = block.position[ref.item]
        self.value = self._as_text(Text.of(ref))

    def values_for(self, condition: Condition, slots: int) -> list[list[str]]:
        words = [part.strip().lower() for part in condition.text.parts if isinstance(part, str)]
        shape = _TYPING.sub(" ", " ".join(" ".join(words).split(SLOT_MARK)[::2])).split()
        if shape in (["="], ["<>"], ["!="], ["in", "(", ")"]):
            return [list(dict.fromkeys(self._by_frequency()))]
        if shape in (["like"], ["ilike"]):
            return [[_ANY_TEXT, *list(self._by_frequency())[-1:]]]
        ends = self._literals(self.scans.query(self.relation, [self._end("min"), self._end("max")], []))
        if shape in (["<"], ["<="]):
            return [ends[::-1]]
        return [ends] if shape in ([">"], [">="]) else [ends[:1], ends[1:]] if shape == ["between", "and"] else []

    def _end(self, function: str) -> Text:
        return self._as_text(Text.of(f"{function}(", self.ref, ")"))

    def _as_text(self, value: Text) -> Text:
        return Text.of("CAST(", value, f" AS {self.scans.workshop.dialect.text})")

    def _by_frequency(self) -> Iterator[str]:
        """A value is common in its own table, or in the table that it is joined to, as the largest tenant is."""
        known = [Text.of(self.ref, " IS NOT NULL")]
        own = self.scans.query(self.relation, [Text.of(self.value, " AS drawn")], known)
        yield from self._literals(f"SELECT drawn FROM ({own}) AS own GROUP BY 1 ORDER BY count(*) DESC LIMIT 1")
        graph = self.block.graph
        for eq_class in members(graph.classes_of(1 << self.relation)):
            texts = self.block.expressions[eq_class]
            for other in [each for each in texts if each != self.relation and not self.block.items[each].source.refs][
                :1
            ]:
                keyed = self.scans.query(
                    self.relation, [Text.of(self.value, " AS drawn"), Text.of(texts[self.relation], " AS k")], known
                )
                keys = self.scans.query(other, [Text.of(texts[other], " AS k")], [])
                yield from self._literals(
                    f"SELECT drawn FROM ({keyed}) AS own "
                    f"JOIN (SELECT k, count(*) AS n FROM ({keys}) AS {ALIAS} GROUP BY k) "
                    "AS other USING (k) GROUP BY 1 ORDER BY sum(n) DESC LIMIT 1"
                )
        yield from self._literals(f"SELECT drawn FROM ({own}) AS own GROUP BY 1 ORDER BY count(*), 1 DESC LIMIT 1")

    def _literals(self, sql: str) -> list[str]:
        rows: list[Row] = []
        self.runner.run(Plan(sql), _LIMIT_SECONDS, rows.extend)
        is_number = self.ref.column.family is Family.INTEGER
        texts = (str(value) for row in rows for value in row if value is not None)
        return [text if is_number and text.isdigit() else string_literal(text) for text in texts]
