"""The tables, joins and columns that have a place in an encoding."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from joinwise.core.bits import members
from joinwise.core.errors import Unsupported
from joinwise.core.graph import JoinGraph

Schema = Mapping[str, Sequence[str]]  # each table's columns


@dataclass(frozen=True)
class Vocabulary:
    slots: tuple[str, ...]  # a table's name, once for each occurrence that a query may hold
    edges: tuple[tuple[int, int], ...]  # the pairs of slots that queries join
    columns: tuple[tuple[str, str], ...]

    @classmethod
    def of(cls, graphs: Iterable[JoinGraph], schema: Schema | None = None) -> "Vocabulary":
        """All that the graphs mention. Without a schema, a table's columns are those that its queries join or read."""
        graphs = list(graphs)
        occurrences: Counter[str] = Counter()
        for graph in graphs:
            occurrences |= Counter(relation.table for relation in graph.relations)
        if schema is None:
            columns = {(g.relations[r].table, name) for g in graphs for c in g.classes for r, name in c.columns}
        else:
            columns = {(table, name) for table in occurrences for name in schema.get(table, ())}
        tables = cls(tuple(sorted(occurrences.elements())), (), tuple(sorted(columns)))
        return replace(tables, edges=tuple(sorted({pair for graph in graphs for pair in tables._pairs(graph)})))

    @cached_property
    def tables(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.slots))

    def tables_of(self, graph: JoinGraph) -> list[int]:
        """Each relation's place in `tables`."""
        if unknown := {relation.table for relation in graph.relations} - set(self.tables):
            raise Unsupported(f"the model does not know {', '.join(sorted(name or 'subqueries' for name in unknown))}")
        return [self.tables.index(relation.table) for relation in graph.relations]

    def slots_of(self, graph: JoinGraph) -> list[int]:
        """Each relation's slot. Occurrences of a table are ranked by what they join, so that a slot keeps its role."""

        def role(index: int) -> tuple[list[int], str]:
            return sorted(tables[other] for other in members(graph.adjacent[index])), graph.relations[index].alias

        tables = self.tables_of(graph)
        slots: dict[int, int] = {}
        for index in sorted(graph.indexes, key=role):
            table = graph.relations[index].table
            free = [slot for slot, name in enumerate(self.slots) if name == table and slot not in slots.values()]
            if not free:
                raise Unsupported(f"the model has room for {table} only {self.slots.count(table)} times in a query")
            slots[index] = free[0]
        return [slots[index] for index in graph.indexes]

    def edges_of(self, graph: JoinGraph) -> list[int]:
        """For each of `edges`, the two relations that it joins in this graph, or none."""
        pairs = self._pairs(graph)
        return [pairs.get(edge, 0) for edge in self.edges]

    def missing_from(self, schema: Schema) -> list[str]:
        tables = [table for table in self.tables if table and table not in schema]
        return tables + [f"{table}.{name}" for table, name in self.columns if name not in schema.get(table, [name])]

    def _pairs(self, graph: JoinGraph) -> dict[tuple[int, int], int]:
        slots = self.slots_of(graph)
        return {
            (slots[a], slots[b]): 1 << a | 1 << b
            for a in graph.indexes
            for b in members(graph.adjacent[a])
            if slots[a] < slots[b]
        }
