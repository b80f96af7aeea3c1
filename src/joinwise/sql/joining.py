"""Writes one block as SQL, from the leaves of its join tree up."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from joinwise.core.bits import members, union
from joinwise.core.graph import JoinKind
from joinwise.core.tree import Join, JoinTree, Method, PartialAggregate, Scan, joins, unaggregated
from joinwise.sql.block import Block
from joinwise.sql.flow import Flow, parenthesized
from joinwise.sql.integers import as_type
from joinwise.sql.model import Aggregate, Condition, Ref, Text
from joinwise.sql.rewrites.counting_distinct import plain_counts
from joinwise.sql.rewrites.counting_early import count_early
from joinwise.sql.rewrites.passing_keys import pass_keys
from joinwise.sql.rewrites.probing import can_probe, probe
from joinwise.sql.rewrites.probing_subqueries import probed
from joinwise.sql.rewrites.reducing import Subqueries
from joinwise.sql.rewrites.sorting_early import sort_early
from joinwise.sql.rewrites.steering import steer_build
from joinwise.sql.waiting import in_turn
from joinwise.sql.written_order import written_order

if TYPE_CHECKING:
    from joinwise.sql.rendering import Choice, Renderer

_JOIN_WORDS = {JoinKind.INNER: "JOIN", JoinKind.LEFT: "LEFT JOIN", JoinKind.FULL: "FULL JOIN"}


class Joiner:
    def __init__(self, renderer: "Renderer", block: Block, outer: Callable[[Ref], str]) -> None:
        self.renderer = renderer
        self.block = block
        self.graph = block.graph
        self.dialect = renderer.workshop.dialect
        self.outer = outer
        self.subqueries = Subqueries(self)
        self.choice: Choice | None = None
        self.is_probing = False

    def select(self, choice: "Choice | None") -> str:
        select = self.block.select
        counts: dict[Aggregate, Text] = {}
        if not self.block.items:
            flow = Flow(0, "", {})
            flow = flow.filtered([self.sql(condition.text, flow) for condition in select.source.conditions])
        else:
            self.renderer.methods.update(join.method for join in (joins(choice.tree) if choice else ()))
            self.choice = choice
            flow = self.flow(choice.tree if choice else written_order(self.graph, self.graph.everything))
            if choice and choice.counts_reduced and (counts := plain_counts(self.block, flow)):
                flow = self.subqueries.reduced(flow)
            if choice and choice.sorts_last and select.is_limited:
                flow = self.subqueries.fenced(flow)

        def final(aggregate: Aggregate) -> str:
            if aggregate in counts:
                return self.sql(counts[aggregate], flow)
            return self.block.aggregation.final(aggregate, flow, lambda part: self.sql(part, flow), self.dialect)

        def upper(text: Text) -> str:
            return self.renderer.text(text, self._resolver(flow), final)

        outputs = [self.named(upper(output.text), output.name, output.text.ref) for output in select.outputs]
        quantifier = upper(select.quantifier) if select.quantifier else ""
        clauses = {name: upper(text) for name, text in select.clauses.items()}
        # The engine knows what a primary key determines only while it sees the table itself.
        if hidden := [ref for ref in select.dependent_columns if not self._is_bare(ref, flow)]:
            clauses["group"] = ", ".join([clauses["group"], *(upper(Text.of(ref)) for ref in hidden)])
        return flow.query(outputs, *clauses.values(), quantifier=quantifier)

    def named(self, sql: str, name: str | None, ref: Ref | None = None) -> str:
        quoted = self.renderer.quote(name) if name else ""
        return sql if not name or (ref and sql.endswith(f".{quoted}")) else f"{sql} AS {quoted}"

    def sql(self, text: Text, flow: Flow) -> str:
        return self.renderer.text(text, self._resolver(flow))

    def flow(self, tree: JoinTree) -> Flow:
        if isinstance(tree, Scan):
            return self.scan(tree.relation)
        if isinstance(tree, PartialAggregate):
            return self.subqueries.reduced(self.flow(tree.child))
        left = self.flow(tree.left)
        if self.graph.is_lateral(tree.right.relations):
            joined = self.join(tree, left, self._lateral(tree, left))
        elif tree.method is Method.LOOKUP and can_probe(self, tree):
            joined = probe(
                self, tree, sort_early(self, tree, left) if self.choice and self.choice.sorts_early else left
            )
        elif tree.method is Method.SEMI_JOIN_REDUCTION:
            joined = pass_keys(self, tree, left)
        else:
            joined = self.join(tree, left, self.flow(unaggregated(tree.right)))
        joined = self._after(tree, joined)
        return count_early(self, joined) if self.choice and self.choice.counts_early and not self.is_probing else joined

    def scan(self, relation: int, beside: Flow | None = None) -> Flow:
        item = self.block.items[relation]
        alias = self.renderer.quote(item.alias)
        texts = ((v, self.block.expressions[v][relation]) for v in members(self.graph.classes_of(1 << relation)))
        values = {eq_class: self.renderer.column(alias, text.ref) for eq_class, text in texts if text.ref}
        flow = Flow(1 << relation, "", values, bare=1 << relation)
        source = self.renderer.scans.source(item) or self.sql(item.source, beside or flow)
        if source != alias or item.column_list:
            source = f"{source} AS {alias}{item.column_list}"
        filters = [self.sql(each.text, flow) for each in self._as_chosen(self.block.filters[item])]
        passed = [self.renderer.passed[item]] if item in self.renderer.passed else []
        return replace(flow, source=source, where=(*filters, *passed))

    def conditions(self, tree: Join, left: Flow, right: Flow) -> list[str]:
        """What decides whether two rows match."""
        shared = self.graph.classes_of(left.relations) & self.graph.classes_of(right.relations)
        equalities = [f"{right.values[eq_class]} = {left.values[eq_class]}" for eq_class in members(shared)]

        def on_its_own_side(ref: Ref) -> str:
            is_right = ref.item in self.block.position and right.relations >> self.block.position[ref.item] & 1
            return self._resolver(right if is_right else left)(ref)

        matching = self._as_chosen(self.matching(tree))
        return equalities + [self.renderer.text(each.text, on_its_own_side) for each in matching]

    def matching(self, tree: Join) -> list[Condition]:
        """The conditions of a join's ON, but for the equalities that variables stand for."""
        return self._conditions(tree, "on")

    def read_after(self, tree: Join) -> int:
        """The variables that are still read once the rows have been matched."""
        pending = self._predicates(tree, "where") + self._predicates(tree, "late")
        return self.graph.kept(tree.relations) | union(self.graph.predicates[index].classes for index in pending)

    def join(self, tree: Join, left: Flow, right: Flow) -> Flow:
        """An ordinary join. `right` comes unaggregated, since a semi-join has no need of its reduction."""
        # DuckDB can fail on a subquery in the ON of its own semi-join.
        has_subquery = any(condition.text.selects for condition in self.matching(tree))
        kind, words = tree.kind, _JOIN_WORDS | ({} if has_subquery else dict(self.dialect.join_words))
        if isinstance(tree.right, PartialAggregate) and kind is JoinKind.INNER and JoinKind.SEMI in words:
            kind = JoinKind.SEMI if self.only_filters(tree, left, right) else kind
        right = self._as_operand(tree, right, is_reduced=isinstance(tree.right, PartialAggregate) and kind is tree.kind)
        if kind is JoinKind.FULL:
            left, right = (self.subqueries.wrapped(side) if side.where else side for side in (left, right))
            left = left.null_extended()
        elif kind is not JoinKind.INNER and right.where and self._can_lose_limit:
            right = self.subqueries.wrapped(right)  # which keeps its filters out of the ON
        on = self.conditions(tree, left, right)
        if kind not in words:
            return self._tested(tree, left, right.filtered(on))
        if kind is not JoinKind.INNER:
            on, right = [*on, *right.where], replace(right.null_extended(), where=())
        clause = f"{words[kind]} {right.operand} ON {' AND '.join(on) or 'true'}"
        if kind is JoinKind.INNER and not on:
            clause = f"CROSS JOIN {right.operand}"
        if kind in (JoinKind.SEMI, JoinKind.ANTI):
            right = Flow(right.relations, "", {})
        return replace(left.beside(right), source=f"{left.source}\n{clause}", where=left.where + right.where)

    def only_filters(self, tree: Join, left: Flow, right: Flow) -> bool:
        return self.graph.only_filters(right.relations, left.relations) and not self._predicates(tree, "late")

    @property
    def _can_lose_limit(self) -> bool:
        return self.dialect.can_lose_limit and not self.renderer.workshop.words.isdisjoint(("limit", "fetch"))

    def _as_operand(self, tree: Join, right: Flow, is_reduced: bool) -> Flow:
        """The right side, in whatever subqueries its reduction, its hint and the choice call for."""
        if is_reduced:
            right = self.subqueries.reduced(right)
        elif (
            self.choice
            and self.choice.names_subjoins
            and right.is_join
            and not isinstance(tree.right, PartialAggregate)
        ):
            right = self.subqueries.wrapped(right)
        if self.dialect.build_hint and tree.method is Method.HASH and tree.kind is not JoinKind.FULL:
            right = self.subqueries.hinted(right, self.dialect.build_hint)
        return steer_build(self, tree, right) if self.choice and self.choice.steers_builds else right

    def _tested(self, tree: Join, left: Flow, matches: Flow) -> Flow:
        """A semi or anti join as EXISTS. A WHERE follows every JOIN beside it, so a subquery gives it its place."""
        test = "EXISTS" if tree.kind is JoinKind.SEMI else "NOT EXISTS"
        flow = replace(left.filtered([f"{test} {parenthesized(matches.query(['1']))}"]), relations=tree.relations)
        return flow if tree.relations == self.graph.everything else self.subqueries.wrapped(flow, self.read_after(tree))

    def _lateral(self, tree: Join, left: Flow) -> Flow:
        flow = self.scan(tree.right.relations.bit_length() - 1, left)
        return replace(flow, source=f"LATERAL {flow.source}")

    def _after(self, tree: Join, flow: Flow) -> Flow:
        flow = flow.filtered([self.sql(each.text, flow) for each in self._as_chosen(self._conditions(tree, "where"))])
        if late := self._conditions(tree, "late"):
            flow = self.subqueries.fenced(flow, self.read_after(tree))
            flow = flow.filtered([self.sql(in_turn(late), flow)])
        return flow

    def _predicates(self, tree: Join, place: str) -> list[int]:
        # DuckDB takes no subquery in the ON of a LATERAL.
        is_plain = tree.kind is JoinKind.INNER and not self.graph.is_lateral(tree.right.relations)

        def place_of(index: int) -> str:
            predicate = self.graph.predicates[index]
            return "late" if predicate.late else "on" if predicate.matching or is_plain else "where"

        return [n for n in self.graph.predicates_at(tree.left.relations, tree.right.relations) if place_of(n) == place]

    def _conditions(self, tree: Join, place: str) -> list[Condition]:
        return [condition for index in self._predicates(tree, place) if (condition := self.block.conditions[index])]

    def _as_chosen(self, conditions: list[Condition]) -> list[Condition]:
        is_probed = self.choice and self.choice.probes_subqueries
        return [probed(each, self.renderer) for each in conditions] if is_probed else conditions

    def _is_bare(self, ref: Ref, flow: Flow) -> bool:
        return bool(flow.bare >> self.block.position[ref.item] & 1)

    def _resolver(self, flow: Flow) -> Callable[[Ref], str]:
        def resolve(ref: Ref) -> str:
            if ref.item not in self.block.position:
                return self.outer(ref)
            if self._is_bare(ref, flow):
                return self.renderer.column(self.renderer.quote(ref.item.alias), ref)
            eq_class = self.block.class_of[ref]
            return as_type(flow.values[eq_class], ref.column.type, self.block.types_of[eq_class])

        return resolve
