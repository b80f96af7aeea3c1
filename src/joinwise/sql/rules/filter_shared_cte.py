"""Keeps from a CTE the rows that none of its readers wants. The engine computes all of one that is read twice."""

from collections import defaultdict
from dataclasses import replace

from joinwise.sql.graph.placement import filters_on
from joinwise.sql.ir.expressions import all_of, any_of
from joinwise.sql.ir.nodes import Expr, Ref
from joinwise.sql.ir.pushdown import with_filters
from joinwise.sql.ir.queries import Cte, Joins, StatementPlan, TableRef, Verbatim
from joinwise.sql.rules.rule import RuleContext, rule


@rule(StatementPlan)
def filter_shared_cte(statement: StatementPlan, context: RuleContext) -> StatementPlan | None:
    nodes = list(statement.walk())
    readers: dict[Cte, list[tuple[TableRef, Joins]]] = defaultdict(list)
    for group in (node for node in nodes if isinstance(node, Joins)):
        for table in group.tables:
            if isinstance(table.source, Cte) and not table.source.is_recursive:
                readers[table.source].append((table, group))
    read_in_text = {part for node in nodes if isinstance(node, Verbatim) for part in node.parts}
    for cte in (each for each in readers if each not in read_in_text):
        whole = TableRef("", cte.query, cte.columns)
        filters = [wanted for column in whole.outputs if (wanted := _wanted(column, whole, readers[cte]))]
        if (query := with_filters(whole, filters).query) and query != cte.query:
            filtered = replace(cte, query=query)
            return statement.transform(lambda node: filtered if node == cte else node)  # noqa: B023
    return None


def _wanted(column: Ref, whole: TableRef, readers: list[tuple[TableRef, Joins]]) -> Expr | None:
    """What some reader asks of the column, if every one asks something."""
    arms = []
    for table, group in readers:
        own = table.outputs[whole.outputs.index(column)]
        filters = [each for each in filters_on(table.alias, group.conditions) if each.refs == (own,)]
        if not filters:
            return None
        arms.append(all_of(each.replacing({own: column}) for each in filters))
    return any_of(dict.fromkeys(arms))
