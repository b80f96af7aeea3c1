"""A query as a relation that another can read."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from joinwise.core.catalog import Column
from joinwise.sql.ir.names import Namespace
from joinwise.sql.ir.nodes import WHOLE_ROW, Expr, Query, Ref
from joinwise.sql.ir.queries import Joins, Limit, Output, Select

Describe = Callable[[Query], tuple[Column, ...]]


def type_of(value: Expr, describe: Describe) -> Column:
    return value.column if isinstance(value, Ref) else describe(Select(Joins(), (Output(value),)))[0]


def described(query: Query, describe: Describe) -> tuple[Column, ...]:
    """Its columns. The engine is asked only if some output is more than a column."""
    select = query.input if isinstance(query, Limit) else query
    if not isinstance(select, Select):
        return describe(query)
    passed = [
        replace(value.column, name=name, correlation=0.0, is_lazy=False)
        if isinstance(value, Ref) and value.name != WHOLE_ROW and name
        else None
        for value, name in ((output.value, output.name) for output in select.outputs)
    ]
    given = [each for each in passed if each] if all(passed) else describe(query)
    columns = [own or column for own, column in zip(passed, given, strict=False)] + [*given[len(passed) :]]
    if select is query and select.only_joins and not select.is_distinct:
        # The engine computes such a subquery's outputs only for the rows that the joins keep, and so must a rewrite.
        lazy = {position for position, value in enumerate(select.values) if value.can_raise}
        columns = [replace(each, exact=False, is_lazy=True) if n in lazy else each for n, each in enumerate(columns)]
    return tuple(columns)


def renamed_apart(columns: Sequence[Column]) -> tuple[Column, ...]:
    names = [column.name.lower() for column in columns]
    if len(set(names)) == len(names):
        return tuple(columns)
    taken = Namespace(avoided=set(names))
    return tuple(
        replace(each, name=taken.fresh(each.name)) if names.count(each.name.lower()) > 1 else each for each in columns
    )
