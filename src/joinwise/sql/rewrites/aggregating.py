"""Pushes aggregation down the join tree: a reduced row carries its count as a weight, and its partial aggregates."""

from collections.abc import Callable

from joinwise.core.catalog import Column, Family
from joinwise.core.graph import Duplicates
from joinwise.sql.dialects import Dialect
from joinwise.sql.flow import Flow, Measure, Weight
from joinwise.sql.model import Aggregate, Ref, Select, Text
from joinwise.sql.rewrites.counting_apart import counted_apart

_EXTREMES = frozenset({"min", "max"})
_IGNORE_DUPLICATES = _EXTREMES | {"bool_and", "bool_or", "every", "bit_and", "bit_or"}
_SUMMABLE = (Family.INTEGER, Family.DECIMAL, Family.DOUBLE)


class Aggregation:
    """What one SELECT's aggregates allow below them."""

    def __init__(self, select: Select, type_of: Callable[[Text], Column]) -> None:
        self.type_of = type_of
        aggregates = select.aggregates
        if not select.is_grouped:
            is_deduplicated = select.is_distinct or (select.only_tested and not select.is_limited)
            self.duplicates = Duplicates.IGNORED if is_deduplicated and not select.counts_rows else Duplicates.KEPT
        elif all(map(_ignores_duplicates, aggregates)):
            self.duplicates = Duplicates.IGNORED
        elif all(_ignores_duplicates(each) or self._can_be_weighted(each) for each in aggregates):
            self.duplicates = Duplicates.COUNTED
        else:
            self.duplicates = Duplicates.KEPT

        own = set(select.source.all_items())
        may_push = self.duplicates is not Duplicates.KEPT
        pushed = {each: None for each in aggregates if may_push and _is_pushable(each) and each.text.items <= own}
        pushed |= dict.fromkeys(counted_apart(select, pushed) if may_push else ())
        self.pushed = list({measure: None for each in pushed for measure in _measures(each)})
        self.pushed_columns: list[Ref] = [each.text.refs[0] for each in pushed]
        above = (Text.of(part) for text in select.upper_texts for part in text.parts if part not in pushed)
        self.outputs: list[Ref] = list({ref: None for text in above for ref in text.refs})

    def final(self, aggregate: Aggregate, flow: Flow, sql: Callable[[Text], str], dialect: Dialect) -> str:
        """An aggregate of the original query, over rows that may have been reduced."""
        measures = _measures(aggregate)
        is_staged = any(measure in flow.partials for measure in measures)
        if not is_staged and (_ignores_duplicates(aggregate) or not flow.weights):
            return sql(aggregate.text)
        total, *count = (self.stage(measure, flow, sql, dialect) for measure in measures)
        if aggregate.function in _EXTREMES:
            return total
        if aggregate.function == "count":
            return f"CAST(COALESCE({total}, 0) AS bigint)"
        assert aggregate.argument
        result = self.type_of(Text.of(f"{aggregate.function}(", aggregate.argument, ")")).type
        return f"(CAST({total} AS {result}) / {count[0]})" if count else f"CAST({total} AS {result})"

    def stage(self, measure: Measure, flow: Flow, sql: Callable[[Text], str], dialect: Dialect) -> str:
        """One more stage of a measure: from the partial result if there is one, else from the argument."""
        function, argument, condition = measure
        partial = flow.partials.get(measure)
        value = partial.sql if partial else sql(argument) if argument else "*"
        weights = [weight for key, weight in flow.weights.items() if not partial or key != partial.weight]
        if function == "distinct":  # the rows of a group all carry the same count, or none
            call = f"max({value})" if partial else f"count(DISTINCT {value})"
        elif function in _EXTREMES or not (weights or partial):
            call = f"{function}({value})"
        elif function == "count" and not partial:
            weight = _product(weights, dialect)
            call = f"sum(CASE WHEN ({value}) IS NOT NULL THEN {weight} END)" if argument else f"sum({weight})"
        elif not weights:
            call = f"sum({value})"
        else:
            assert argument
            call = f"sum({self._weighted(value, function, argument, weights, dialect)})"
        return f"{call} FILTER (WHERE {sql(condition)})" if condition else call

    def _weighted(self, value: str, function: str, argument: Text, weights: list[Weight], dialect: Dialect) -> str:
        family = Family.INTEGER if function == "count" else self.type_of(argument).family
        weight = _product(weights, dialect)
        if family is Family.INTEGER:
            return f"CAST({value} AS {dialect.wide_integer}) * {weight}"
        return f"({value}) * ({dialect.decimal_weight.format(weight) if family is Family.DECIMAL else weight})"

    def _can_be_weighted(self, aggregate: Aggregate) -> bool:
        if aggregate.function == "count":  # of a row value, IS NOT NULL asks something else than count() does
            return not aggregate.argument or self.type_of(aggregate.argument).family is not Family.OTHER
        return (
            aggregate.function in ("sum", "avg")
            and aggregate.argument is not None
            and self.type_of(aggregate.argument).family in _SUMMABLE
        )


def _product(weights: list[Weight], dialect: Dialect) -> str:
    """Two counts of rows that were really read fit a bigint when multiplied. More may not."""
    first, *others = sorted(weights, key=lambda weight: not weight.is_wide)
    start = f"CAST({first.sql} AS {dialect.wide_integer})" if len(others) > 1 and not first.is_wide else first.sql
    return " * ".join([start, *(weight.sql for weight in others)])


def _ignores_duplicates(aggregate: Aggregate) -> bool:
    return aggregate.distinct or aggregate.function in _IGNORE_DUPLICATES


def _is_pushable(aggregate: Aggregate) -> bool:
    """Only a plain column is: an expression could raise on rows that later joins drop, or miss their NULLs."""
    ref = aggregate.argument.ref if aggregate.argument else None
    return (
        aggregate.function in ("count", "sum", "avg", *_EXTREMES)
        and not aggregate.filter
        and not aggregate.text.can_raise
        and ref is not None
        and ref.column.family is not Family.OTHER
    )


def _measures(aggregate: Aggregate) -> list[Measure]:
    if ref := aggregate.counted_column:
        return [Measure("distinct", Text.of(ref))]
    functions = ("sum", "count") if aggregate.function == "avg" else (aggregate.function,)
    return [Measure(function, aggregate.argument, aggregate.filter) for function in functions]
