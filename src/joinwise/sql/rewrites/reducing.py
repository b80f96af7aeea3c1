"""Closes a sub-join into a subquery: as it is, behind a fence, or reduced to the values that are still needed."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from joinwise.core.bits import bits_of, members
from joinwise.core.graph import Duplicates
from joinwise.sql.flow import Flow, Measure, Partial, Weight, parenthesized
from joinwise.sql.model import WHOLE_ROW

if TYPE_CHECKING:
    from joinwise.sql.joining import Joiner


class Closed(NamedTuple):
    """A subquery, and a flow over its columns' bare names."""

    query: str
    columns: list[str]
    flow: Flow

    def under(self, alias: str, source: str, columns: "list[str] | None" = None) -> Flow:
        sql = {own: f"{alias}.{new}" for own, new in zip(self.columns, columns or self.columns, strict=True)}
        return replace(
            self.flow,
            source=source,
            values={eq_class: sql[name] for eq_class, name in self.flow.values.items()},
            weights={key: weight._replace(sql=sql[weight.sql]) for key, weight in self.flow.weights.items()},
            partials={key: partial._replace(sql=sql[partial.sql]) for key, partial in self.flow.partials.items()},
        )


class Subqueries:
    def __init__(self, joiner: "Joiner") -> None:
        self.joiner = joiner
        self.block = joiner.block
        self.graph = joiner.graph
        self.renderer = joiner.renderer

    def wrapped(self, flow: Flow, classes: int | None = None, ending: str = "") -> Flow:
        return self._placed(self.close(flow, classes, ending))

    def fenced(self, flow: Flow, classes: int | None = None) -> Flow:
        return self.wrapped(flow, classes, self.joiner.dialect.fence)

    def hinted(self, flow: Flow, hint: str) -> Flow:
        closed = self.close(flow)
        return self._placed(closed._replace(query=closed.query.replace("SELECT", f"SELECT {hint}", 1)))

    def reduced(self, flow: Flow, classes: int | None = None, more: Sequence[Measure] = ()) -> Flow:
        return self._placed(self.group(flow, classes, more=more))

    def alias_for(self, relations: int) -> str:
        """A lone relation keeps its alias. A sub-join is named after its relations."""
        aliases = self.graph.aliases(relations)
        return self.renderer.quote(aliases[0]) if len(aliases) == 1 else self._name_for(relations)

    def close(self, flow: Flow, classes: int | None = None, ending: str = "") -> Closed:
        columns = _Columns(self)
        waiting = (self.block.class_of[measure.column] for measure in self._waiting(flow))
        values = columns.values(flow, self._or_kept(flow, classes) | bits_of(waiting))
        weights = {key: weight._replace(sql=columns.add(weight.sql, "n")) for key, weight in flow.weights.items()}
        partials = {key: each._replace(sql=columns.measure(each.sql, key)) for key, each in flow.partials.items()}
        query = flow.query(columns.outputs or ["1 AS found"], ending)
        return Closed(query, columns.names, Flow(flow.relations, "", values, weights=weights, partials=partials))

    def group(self, flow: Flow, classes: int | None = None, ending: str = "", more: Sequence[Measure] = ()) -> Closed:
        """`more` are measures to compute here, beyond those that every reduction does."""
        columns, aggregation = _Columns(self), self.block.aggregation
        values = columns.values(flow, self._or_kept(flow, classes))
        keys = [flow.values[eq_class] for eq_class in values]

        def stage(measure: Measure) -> str:
            return aggregation.stage(measure, flow, lambda text: self.joiner.sql(text, flow), self.joiner.dialect)

        weights = {}
        if self.graph.duplicates_in(flow.relations) is Duplicates.COUNTED:
            weights[flow.relations] = Weight(columns.add(stage(Measure("count")), "n"), is_wide=bool(flow.weights))
        measures = [*flow.partials, *self._waiting(flow), *more]
        partials = {each: Partial(columns.measure(stage(each), each), flow.relations) for each in measures}
        if not columns.outputs:
            query = flow.query(["1 AS found"], "LIMIT 1")
        elif not weights and not partials:
            query = flow.query(columns.outputs, ending, quantifier="DISTINCT")
        else:
            # With no key, an aggregate makes a row out of none.
            query = flow.query(
                columns.outputs, f"GROUP BY {', '.join(keys)}" if keys else "HAVING count(*) > 0", ending
            )
        return Closed(query, columns.names, Flow(flow.relations, "", values, weights=weights, partials=partials))

    def _placed(self, closed: Closed) -> Flow:
        """A CTE reads better than a nested subquery, but one at the top cannot see an outer query."""
        relations = closed.flow.relations
        if self.block.select.outer_refs or self.joiner.is_probing:
            alias = self.alias_for(relations)
            return closed.under(alias, f"{parenthesized(closed.query)} AS {alias}")
        name = self._name_for(relations)
        shared, columns = self.renderer.define(name, closed.query, closed.columns)
        return closed.under(name, name if shared == name else f"{shared} AS {name}", list(columns))

    def _name_for(self, relations: int) -> str:
        aliases = self.graph.aliases(relations)
        shown = [*aliases, "rows"] if len(aliases) == 1 else aliases if len(aliases) < 5 else [*aliases[:3], "etc"]
        return self.renderer.new_name("_".join(shown))

    def _or_kept(self, flow: Flow, classes: int | None) -> int:
        return self.graph.kept(flow.relations) if classes is None else classes

    def _waiting(self, flow: Flow) -> list[Measure]:
        pushed = self.block.aggregation.pushed
        held = (each for each in pushed if flow.relations >> self.block.position[each.column.item] & 1)
        return [measure for measure in held if measure not in flow.partials]


class _Columns:
    """The select list of a new subquery."""

    def __init__(self, subqueries: Subqueries) -> None:
        self.graph, self.renderer = subqueries.graph, subqueries.renderer
        self.outputs: list[str] = []
        self.names: list[str] = []
        self._taken: set[str] = set()

    def add(self, sql: str, wanted: str) -> str:
        name = self.renderer.quote(self.renderer.workshop.unused(wanted, self._taken))
        self.outputs.append(sql if sql.endswith(f".{name}") else f"{sql} AS {name}")
        self.names.append(name)
        return name

    def measure(self, sql: str, measure: Measure) -> str:
        return self.add(sql, f"{measure.function}_{measure.column.name.lstrip('_')}")

    def values(self, flow: Flow, classes: int) -> dict[int, str]:
        found = {}
        for eq_class in members(classes):
            if eq_class in flow.values:
                holders = self.graph.classes[eq_class].columns
                relation, name = next(each for each in holders if flow.relations >> each[0] & 1)
                if name == WHOLE_ROW:
                    name = f"{self.graph.relations[relation].alias}_row"
                elif name.lower() in self._taken:
                    name = f"{self.graph.relations[relation].alias}_{name.lstrip('_')}"
                found[eq_class] = self.add(flow.values[eq_class], name)
        return found
