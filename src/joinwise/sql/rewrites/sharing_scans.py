"""Reads a table once for all the relations that filter it, where each would otherwise scan it whole."""

from collections import defaultdict
from collections.abc import Mapping
from typing import TYPE_CHECKING

from joinwise.core.tree import JoinTree, Method, joins
from joinwise.sql.block import Block
from joinwise.sql.flow import Flow
from joinwise.sql.model import Item, Ref, Text

if TYPE_CHECKING:
    from joinwise.sql.rendering import Renderer


class SharedScans:
    def __init__(self, renderer: "Renderer", trees: Mapping[Block, JoinTree]) -> None:
        self.renderer = renderer
        readers: dict[Text, list[tuple[Block, Item]]] = defaultdict(list)
        for block, tree in trees.items():
            looked_up = {
                join.right.relations
                for join in joins(tree)
                if join.method in (Method.LOOKUP, Method.SEMI_JOIN_REDUCTION)
            }
            for index, item in enumerate(block.items):
                if not any(relations >> index & 1 for relations in looked_up) and _is_shareable(block, item):
                    readers[item.source].append((block, item))
        self._readers = {item: group for group in readers.values() if len(group) > 1 for _, item in group}
        self._names: dict[Text, str] = {}

    def source(self, item: Item) -> str | None:
        """The CTE that stands in for a relation's table. The relation keeps its own filters."""
        if item in self._readers and item.source not in self._names:
            self._names[item.source] = self._define(item, self._readers[item])
        return self._names[item.source] if item in self._readers else None

    def _define(self, item: Item, readers: list[tuple[Block, Item]]) -> str:
        renderer = self.renderer

        def sql(text: Text) -> str:
            return renderer.text(text, lambda ref: renderer.quote(ref.name))

        arms = (" AND ".join(sql(each.text) for each in block.filters[reader]) for block, reader in readers)
        names = dict.fromkeys(ref.name for block, reader in readers for ref in _read(block, reader))
        columns = list(map(renderer.quote, names))
        scan = Flow(0, sql(item.source), {}, ("\n  OR ".join(f"({arm})" for arm in dict.fromkeys(arms)),))
        assert item.table
        name = renderer.new_name(f"wanted_{item.table.name.rpartition('.')[2].strip(chr(34))}")
        return renderer.define(name, scan.query(columns), columns)[0]


def _read(block: Block, item: Item) -> list[Ref]:
    filtered = (ref for condition in block.filters[item] for ref in condition.text.refs)
    return [*(ref for ref in block.class_of if ref.item is item), *filtered]


def _is_shareable(block: Block, item: Item) -> bool:
    """A table whose filters no index serves. In a CTE it has no primary key, system columns or row type."""
    table, filters = item.table, block.filters[item]
    if not table or table.is_view or not filters or block.select.dependent_columns:
        return False
    return all(
        not each.text.selects
        and not each.text.can_raise
        and all(ref.item is item and not ref.leads_an_index for ref in each.text.refs)
        for each in filters
    ) and {ref.name for ref in _read(block, item)} <= {column.name for column in table.columns}
