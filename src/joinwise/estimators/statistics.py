"""Adds to a block's graph what the engine knows of each relation: its size, its cost and its indexes."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from math import prod

from joinwise.core.bits import members
from joinwise.core.catalog import Catalog, Estimate, Family, Index, Table
from joinwise.core.graph import JoinGraph, Lookup, Relation
from joinwise.sql.model import Ref, Text
from joinwise.sql.scans import Scans

# A subquery can be probed if the engine expects one key to cost less than this share of the whole.
_CHEAP_PROBE = 0.2


def measured_graph(catalog: Catalog, scans: Scans, known: Mapping[int, Estimate | None] | None = None) -> JoinGraph:
    """The engine is not asked about a relation whose estimate is `known`."""
    graph = scans.block.graph
    relations = [_Measured(catalog, scans, index).relation((known or {}).get(index)) for index in graph.indexes]
    return JoinGraph(relations, graph.classes, graph.predicates, graph.hyperedges, graph.duplicates, graph.aggregated)


def _distinct(ref: Ref) -> float:
    """A subquery's column has the values of those that it passes on. 0 if that is unknown."""
    if ref.column.distinct or ref.item.table:
        return ref.column.distinct
    position = list(ref.item.columns).index(ref.name)
    outputs = (select.outputs[position].text.ref for select in ref.item.selects if position < len(select.outputs))
    return max((each.column.distinct for each in outputs if each), default=0.0)


class _Measured:
    def __init__(self, catalog: Catalog, scans: Scans, index: int) -> None:
        self.catalog, self.scans, self.index = catalog, scans, index
        self.block = scans.block
        self.item = self.block.items[index]
        self.filters = self.block.filters[self.item]
        held = members(self.block.graph.classes_of(1 << index))
        texts = {eq_class: self.block.expressions[eq_class][index] for eq_class in held}
        self.refs = {eq_class: text.ref for eq_class, text in texts.items() if text.ref}
        # An expression such as `year + 1` has no more values than its one column.
        self.sources = {eq_class: text.refs[0] for eq_class, text in texts.items() if len(text.refs) == 1}

    def relation(self, known: Estimate | None) -> Relation:
        table, estimate = self.item.table, known or self._estimate()
        is_stored = table is not None and not table.is_view
        rows = max(table.rows if table and is_stored else 0.0, estimate.rows, 1.0)
        distinct = {eq_class: min(_distinct(ref) or rows, rows) for eq_class, ref in self.sources.items()}
        if table and is_stored:
            lookups = [each for index in table.indexes for each in self._index_lookups(table, index, rows)]
        else:
            lookups = list(self._subquery_lookups(estimate))
        return replace(
            self.block.graph.relations[self.index],
            rows=rows,
            estimate=estimate.rows,
            effort=estimate.effort,
            filtered=bool(self.filters),
            lookups=tuple(sorted(lookups, key=lambda lookup: (lookup.rows, lookup.scatter))),
            distinct=distinct,
        )

    def _estimate(self, *more: Text) -> Estimate:
        outputs = [Text.of(ref) for ref in self.refs.values()]
        conditions = [*(condition.text for condition in self.filters), *more]
        return self.catalog.estimate(self.scans.query(self.index, outputs, conditions))

    def _index_lookups(self, table: Table, index: Index, rows: float) -> Iterator[Lookup]:
        """One for each prefix whose columns are all join keys or held to constants."""
        class_of = {ref.name: eq_class for eq_class, ref in self.refs.items() if self._is_key(eq_class)}
        pinned = {condition.pins.name for condition in self.filters if condition.pins}
        read = {ref.name for ref in self.refs.values()}
        read |= {ref.name for condition in self.filters for ref in condition.text.refs if ref.item is self.item}
        classes, share, values = 0, 1.0, []
        for position, name in enumerate(index.columns, 1):
            if name not in class_of and name not in pinned:
                return
            values.append(self.item.columns[name].distinct or rows**0.5)
            if name in pinned:
                share /= values[-1]
            else:
                classes |= 1 << class_of[name]
            if classes:
                is_unique = index.unique and position == len(index.columns)
                # Columns of one key are seldom independent, so each further one narrows less.
                keys = prod(count ** (0.5**rank) for rank, count in enumerate(sorted(values, reverse=True)))
                scatter = 0.0 if read <= {*index.columns} else 1 - self.item.columns[index.columns[0]].correlation ** 2
                yield Lookup(classes, 1.0 if is_unique else max(1.01, rows / keys), share, scatter)

    def _subquery_lookups(self, whole: Estimate) -> Iterator[Lookup]:
        for eq_class, ref in self.refs.items():
            if (
                self._is_key(eq_class)
                and ref.column.family is not Family.OTHER
                and self.scans.workshop.dialect.has_probes
            ):
                one = self._estimate(Text.of(ref, f" = (SELECT CAST(NULL AS {ref.column.type}))"))
                if one.effort < _CHEAP_PROBE * whole.effort:
                    yield Lookup(1 << eq_class, one.rows, scatter=0.0, effort=one.effort)

    def _is_key(self, eq_class: int) -> bool:
        graph = self.block.graph
        tests = (predicate.comparison for predicate in graph.predicates)
        return graph.holders[eq_class].bit_count() > 1 or any(
            test and test.operator == "=" and eq_class in (test.left, test.right) for test in tests
        )
