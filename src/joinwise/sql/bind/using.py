"""Binds USING and NATURAL, which merge the columns that they join on."""

from sqlglot import exp

from joinwise.core.errors import Unsupported
from joinwise.sql.bind.context import Binder
from joinwise.sql.bind.scope import Named, Names
from joinwise.sql.ir.expressions import Cast, coalesce, equality
from joinwise.sql.ir.nodes import Expr


def merge(binder: Binder, join: exp.Join, left: Names, right: Names) -> tuple[Names, list[Expr]]:
    keys = [binder.key(name) for name in join.args.get("using") or ()]
    if join.method == "NATURAL":
        keys = [column.key for column in left.columns if any(column.key == each.key for each in right.columns)]
        binder.read_whole(column.value for column in left.columns + right.columns)
    merged = {}
    on: list[Expr] = []
    for key in keys:
        a, b = _only(key, left), _only(key, right)
        on.append(equality(a.value, b.value))
        sources = (*(a.merged or [a.value]), *(b.merged or [b.value]))
        merged[key] = a._replace(value=_value(binder, join.side, a, b, sources), merged=sources)
    if binder.dialect.merges_keys_in_place:
        first = [merged.get(column.key, column) for column in left.columns]
    else:
        first = [*merged.values(), *(column for column in left.columns if column.key not in merged)]
    others = (column for column in right.columns if column.key not in merged)
    return Names((*first, *others), left.relations + right.relations), on


def _only(key: str, names: Names) -> Named:
    found = [column for column in names.columns if column.key == key]
    if len(found) != 1:
        raise Unsupported(f"USING names {key}, which is not one plain column")
    return found[0]


def _value(binder: Binder, side: str, a: Named, b: Named, sources: tuple[Expr, ...]) -> Expr:
    own, other = (b, a) if side == "RIGHT" else (a, b)
    if binder.dialect.merges_keys_in_place:
        # DuckDB takes one side's column as it is. From a FULL join on, all the merged columns decide the type.
        is_full = side == "FULL" or (own.merged and own.value not in own.merged)
        return coalesce(*sources) if is_full else own.value
    if side == "FULL":
        return coalesce(a.value, b.value)
    type_of = binder.context.type_of
    if type_of(a.value).type == type_of(b.value).type:
        return own.value
    # PostgreSQL gives it the common type, and in an inner join takes it from a side that already has that type.
    common = type_of(coalesce(a.value, b.value)).type
    unchanged = (each.value for each in (own, *([] if side else [other])) if type_of(each.value).type == common)
    return next(unchanged, Cast(own.value, common))
