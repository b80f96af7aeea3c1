"""Queries about one relation of a block on its own, which estimators ask."""

from collections.abc import Callable, Mapping, Sequence

from joinwise.core.tree import Method
from joinwise.sql.block import Block
from joinwise.sql.joining import Joiner
from joinwise.sql.model import Condition, Ref, Select, Text
from joinwise.sql.rendering import Choice, Renderer
from joinwise.sql.workshop import Workshop
from joinwise.sql.written_order import written_order

ALIAS = "scanned"


class Scans:
    """Every relation goes by one alias here, so that equal scans in different queries have equal texts."""

    def __init__(self, workshop: Workshop, block: Block, choices: Mapping[Block, Choice] | None = None) -> None:
        self.workshop = workshop
        self.block = block
        self.choices: dict[Select, Choice] = {each.select: choice for each, choice in (choices or {}).items()}

    def filters(self, relation: int) -> list[Condition]:
        """Those that read no outer query."""
        item = self.block.items[relation]
        return [each for each in self.block.filters[item] if each.text.items <= {item}]

    def query(self, relation: int, outputs: Sequence[Text], conditions: Sequence[Text], sample: str = "") -> str:
        item = self.block.items[relation]
        select = Text.of("SELECT ", Text.join(", ", outputs or [Text.of("1")]), " FROM ", item.source)
        where = Text.of(" WHERE ", Text.join(" AND ", conditions)) if conditions else Text(())
        alias = f" AS {ALIAS}{item.column_list}"
        suffix = sample + alias if self.workshop.dialect.samples_before_alias else alias + sample
        return self.sql(relation, Text.of(select, suffix, where))

    def methods(self, relation: int) -> set[Method]:
        """Those of the chosen joins inside a relation that is a subquery."""
        renderer = Renderer(self.workshop, self.choices)
        renderer.text(self.block.items[relation].source, self._resolver(renderer, relation))
        return renderer.methods

    def subjoin(self, relations: int) -> str:
        """A query with one row for each row of a sub-join."""
        renderer = Renderer(self.workshop, self.choices)
        flow = Joiner(renderer, self.block, _as_parameter).flow(written_order(self.block.graph, relations))
        return renderer.finish(flow.query(["1"])).fill(self.workshop.values)

    def sql(self, relation: int, text: Text) -> str:
        renderer = Renderer(self.workshop, self.choices)
        return renderer.finish(renderer.text(text, self._resolver(renderer, relation))).fill(self.workshop.values)

    def _resolver(self, renderer: Renderer, relation: int) -> Callable[[Ref], str]:
        item = self.block.items[relation]
        return lambda ref: renderer.column(ALIAS, ref) if ref.item is item else _as_parameter(ref)


def _as_parameter(ref: Ref) -> str:
    """A value of an outer query, which the engine can neither know nor fold away."""
    return f"(SELECT CAST(NULL AS {ref.column.type}))"
