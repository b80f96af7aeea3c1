"""Computes a LATERAL subquery once for all keys and joins it, so that it can be hashed, reduced or looked up.

The keys are added to its grouping, and its LIMIT becomes a rank within each key.
"""

from dataclasses import replace

from joinwise.core.graph import JoinKind
from joinwise.sql.graph.placement import filters_on
from joinwise.sql.ir import expressions as e
from joinwise.sql.ir.nodes import Expr, Ref
from joinwise.sql.ir.properties import has_one_match, may_run_anywhere, rejected_nulls
from joinwise.sql.ir.queries import Grouping, Joins, Limit, Select, TableRef
from joinwise.sql.rules.nesting import columns_of, outputs_for, split_correlation
from joinwise.sql.rules.rule import RuleContext, rule

_NULL_FOR_NO_ROWS = frozenset(
    "sum avg min max bool_and bool_or every string_agg array_agg json_agg jsonb_agg stddev_samp stddev variance".split()
)

_Keys = list[tuple[Expr, Expr]]  # the subquery's side of an equality, and the outer one


@rule(Select)
def decorrelate(select: Select, context: RuleContext) -> Select:
    for alias in select.source.by_alias:
        select = _decorrelated(select, select.source.by_alias[alias], context) or select
    return select


def _decorrelated(select: Select, table: TableRef, context: RuleContext) -> Select | None:
    source, query = select.source, table.source
    join = next((each for each in source.others if each.right.tables == (table,) and not each.right.others), None)
    inner = query.input if isinstance(query, Limit) else query
    is_placed = table in source.tables or (join and join.kind is JoinKind.LEFT)
    if not is_placed or not isinstance(inner, Select) or not table.reads & source.aliases or table.column_list:
        return None
    if table.stays_lateral:
        return None
    is_plain = not (
        inner.windows or inner.makes_rows or inner.distinct_on or (inner.grouping and inner.grouping.written)
    )
    read = {ref for child in select.children for ref in child.refs if ref.alias == table.alias}
    if not is_plain or inner.upper.reads & source.aliases or not read <= {*table.outputs}:
        return None
    if not (found := _keyed(inner.source, source, context)):
        return None
    joins, keys = found
    own: list[Expr] = list(dict.fromkeys(column for column, _ in keys))
    is_total = inner.is_grouped and not inner.grouping
    if is_total:
        functions = {each.function for each in inner.aggregates} - {"count"}
        has_more = inner.having or query is not inner or (join and (join.on or join.right.conditions))
        if has_more or not functions <= _NULL_FOR_NO_ROWS or any(each.subqueries for each in inner.values):
            return None
        keyed = Select(joins, outputs_for([*own, *inner.aggregates]), Grouping(tuple(own)))
    else:
        grouping = inner.grouping and Grouping(tuple(dict.fromkeys([*own, *inner.grouping.keys])))
        if (query is inner and inner.order) or (query is inner and not grouping and not inner.is_distinct):
            return None
        keyed = replace(inner, source=joins, outputs=outputs_for([*own, *inner.values]), grouping=grouping, order=())
    rank = e.Window("row_number", e.Text(("row_number()",)), tuple(own), inner.order)
    if isinstance(query, Limit):
        if not query.first_rows or query.with_ties or inner.is_distinct or any(k.can_raise for k in inner.order):
            return None
        context.fix(*query.bounds)
        keyed = replace(keyed, outputs=outputs_for([*keyed.values, rank]))
    if not may_run_anywhere(keyed) or any(isinstance(value, e.Literal) for value in inner.values):
        return None
    new = context.derived(f"all_{table.alias}", keyed)
    columns: dict[Expr, Expr] = {**columns_of(new, keyed.outputs)}
    on = [e.equality(columns[column], other) for column, other in keys]
    ranked = [e.Comparison("<=", columns[rank], e.Literal(str(query.first_rows)))] if isinstance(query, Limit) else []
    if is_total:
        columns |= {each: e.coalesce(columns[each], e.ZERO) for each in inner.aggregates if each.function == "count"}
    values = {ref: value.replacing(columns) for ref, value in zip(table.outputs, inner.values, strict=True)}
    if select.is_grouped and any(not isinstance(values[ref], Ref) for ref in read & _grouped(select)):
        return None
    right = Joins((new,), (*ranked, *(join.right.conditions if join else ())))
    kind = JoinKind.LEFT if join or is_total else JoinKind.INNER
    rest = source.without(join or table).join(kind, right, [*on, *(join.on if join else ())])
    if join:  # a later join may read it
        *others, last = rest.others
        others.insert(source.others.index(join), last)
        rest = replace(rest, others=tuple(others))
    return replace(select, source=rest).replacing(values)


def _grouped(select: Select) -> set[Ref]:
    """A subquery, or a written GROUP BY, can read a grouped column but not a grouped expression."""
    readers = [*select.upper.subqueries, *([select.grouping] if select.has_grouping_sets and select.grouping else [])]
    return {ref for reader in readers for ref in reader.refs}


def _keyed(joins: Joins, outer: Joins, context: RuleContext) -> tuple[Joins, _Keys] | None:
    """The joins for all outer rows at once, and the columns that say which outer row each of their rows is for."""
    if not (split := split_correlation(joins, outer.aliases)):
        return None
    rest, tying = split
    equalities = (each for each in tying if isinstance(each, e.Comparison) and each.operator == "=")
    keys = [
        (own, other)
        for each in equalities
        for own, other in (each.sides if not (each.can_raise or each.subqueries or e.has_collate(each)) else ())
        if own.refs and own.reads <= joins.aliases and other.reads.isdisjoint(joins.aliases)
        if has_one_match(context.type_of(own), Ref("", context.type_of(other)))
    ]
    if len(keys) == len(tying):
        return rest, keys
    # Other conditions need the outer values themselves, and so the distinct ones are joined in.
    refs = [ref for ref in joins.refs if ref.alias in outer.aliases]
    table, known = outer.by_alias[refs[0].alias], rejected_nulls(e.And(tying))
    if not table.stored or not all(ref.alias == table.alias and ref.column.exact and ref in known for ref in refs):
        return None
    filters = tuple(filters_on(table.alias, outer.conditions)) if table in outer.tables else ()
    outputs = outputs_for(refs)
    domain = context.derived("domain", context.copy(Select(Joins((table,), filters), outputs, is_distinct=True)))
    columns = columns_of(domain, outputs)
    return (Joins((domain,)) + joins).replacing(columns), [(columns[ref], ref) for ref in refs]
