"""The way in to this package: one statement, bound to a database and ready to be rewritten."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from joinwise.core.catalog import Catalog, Column, Table
from joinwise.core.dependencies import Dependencies
from joinwise.core.errors import Rejected, Unsupported
from joinwise.core.plan import Script
from joinwise.core.tree import Method
from joinwise.sql.binder import Binder, Findings
from joinwise.sql.block import Block
from joinwise.sql.limits import limited_code
from joinwise.sql.model import Cte, Text, Unfolding, Uses
from joinwise.sql.rendering import Choice, Renderer
from joinwise.sql.safety import check_harmless
from joinwise.sql.source import Source
from joinwise.sql.template import Template
from joinwise.sql.workshop import Workshop


@dataclass(frozen=True)
class Rewrite:
    script: Script
    fixed_slots: frozenset[int]  # the constants that it is right for only as they are
    methods: frozenset[Method]


def vet(catalog: Catalog, text: str) -> tuple[Column, ...]:
    """A statement's columns. Raises `Unsupported` if it must not be run, and `Rejected` if the engine refuses it."""
    check_harmless(limited_code(text), catalog)
    return catalog.describe(text)


class Analysis:
    """Raises `Unsupported` if it must not be run or cannot be rewritten, and `Rejected` if the engine refuses it."""

    def __init__(
        self, catalog: Catalog, template: Template, values: tuple[str, ...], unfolding: Unfolding | None = None
    ) -> None:
        self.template, self.values = template, values
        self.source = Source(template.pieces, values)
        self.columns = vet(catalog, self.source.text)
        self.workshop = Workshop(catalog, values, unfolding)
        self._findings = Findings()
        self._ctes: set[Cte] = set()
        try:
            self.query = Binder(self.source, self.workshop, self._findings).statement()
            self.blocks = list(self._gather(self.query, {}))  # inner ones first
        except RecursionError as error:
            raise Unsupported("its subqueries and views are nested too deeply") from error
        if self.left_alone and not self.blocks:
            raise Unsupported(self.left_alone[0])
        if self.can_raise_early and not self.workshop.dialect.fence:
            raise Unsupported("a condition across tables can raise, and this engine has no fence to hold it back")
        self.query.name_outputs(self.columns)

    @property
    def joins(self) -> list[Block]:
        return [block for block in self.blocks if len(block.items) > 1]

    @cached_property
    def readings(self) -> list["Analysis"]:
        """Those that have a join, of its unfoldings and itself. It is last, since its sizes can be slow to count."""
        found = []
        for how in filter(self._findings.unfoldings.__contains__, Unfolding):
            with suppress(Unsupported):
                other = Analysis(self.workshop.catalog, self.template, self.values, how)
                if not other.left_alone and other._keeps_every_guard:
                    found.append(other)
        return [each for each in (*found, self) if each.joins]

    @property
    def _keeps_every_guard(self) -> bool:
        if self.workshop.unfolding is Unfolding.CTES:  # a CTE that is copied is no fence any more
            texts = (text for block in self.blocks for text in block.source.texts())
            return not any(text.can_raise for text in (*texts, *(cte.query for cte in self._ctes)))
        # A filter that now reads a joined subquery runs later, so it must not have been shielding another condition.
        return all(block.waiting_hazards <= 1 for block in self.blocks)

    @property
    def tables(self) -> Mapping[str, Table]:
        """Those that it reads, by the names that it or its views use."""
        return self._findings.tables

    @property
    def dependencies(self) -> Dependencies:
        found = self._findings
        tables = tuple(sorted({*found.tables, *found.files}))
        names = tuple(sorted(found.names))
        return Dependencies(tables, tuple(sorted(found.functions)), names, tables if found.reads_all else ())

    @property
    def allows_settings(self) -> bool:
        """False if a plan's settings would live on in a function's own cache of plans."""
        return not any(each.caches_plans for each in self.workshop.catalog.functions(self._findings.functions).values())

    @property
    def left_alone(self) -> list[str]:
        return self._findings.left_alone

    @property
    def can_raise_early(self) -> bool:
        return any(block.can_raise_early for block in self.blocks)

    def check_has_join(self) -> None:
        if not self.joins:
            raise Unsupported(self.left_alone[0] if self.left_alone else "it has no join")

    def has_same_columns(self, sql: str) -> bool:
        """The engine's word that it accepts a rewrite, with the original's names and types."""
        try:
            columns = self.workshop.catalog.describe(sql)
        except Rejected:
            return False
        return [(each.name, each.type) for each in columns] == [(each.name, each.type) for each in self.columns]

    def rewrite(self, choices: Mapping[Block, Choice]) -> Rewrite:
        renderer = Renderer(self.workshop, {block.select: choice for block, choice in choices.items()})
        script = renderer.script(self.query)
        free = (self._findings.free_slots - self._findings.fixed_slots - renderer.shared.fixed_slots) & script.slots
        return Rewrite(script, frozenset(range(len(self.values))) - free, frozenset(renderer.methods))

    def _gather(self, text: Text, found: dict[Block, None]) -> dict[Block, None]:
        for part in text.parts:
            if isinstance(part, Uses) and part.cte not in self._ctes:
                self._ctes.add(part.cte)
                self._gather(part.cte.query, found)
        for block in map(self.workshop.block, text.selects):
            if block not in found:
                for inner in (*block.source.texts(), *block.select.upper_texts):
                    self._gather(inner, found)
                found[block] = None
        return found
