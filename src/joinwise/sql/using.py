"""Binds USING and NATURAL, which merge the columns that they join on."""

from typing import TYPE_CHECKING

from sqlglot import exp

from joinwise.core.errors import Unsupported
from joinwise.sql.conditions import equality
from joinwise.sql.model import Condition, Text
from joinwise.sql.scope import Named, Names

if TYPE_CHECKING:
    from joinwise.sql.binder import Binder


def merge(binder: "Binder", join: exp.Join, left: Names, right: Names) -> tuple[Names, list[Condition]]:
    keys = [binder.key(name) for name in join.args.get("using") or ()]
    if join.method == "NATURAL":
        keys = [column.key for column in left.columns if any(column.key == each.key for each in right.columns)]
    merged, on = {}, []
    for key in keys:
        a, b = _only(key, left), _only(key, right)
        on.append(equality(a.text, b.text))
        sources = (*(a.merged or [a.text]), *(b.merged or [b.text]))
        merged[key] = a._replace(text=_value(binder, join.side, a, b, sources), merged=sources)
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


def _value(binder: "Binder", side: str, a: Named, b: Named, sources: tuple[Text, ...]) -> Text:
    own, other = (b, a) if side == "RIGHT" else (a, b)
    if binder.dialect.merges_keys_in_place:
        # DuckDB takes one side's column as it is. From a FULL join on, all the merged columns decide the type.
        is_full = side == "FULL" or (own.merged and own.text not in own.merged)
        return _coalesce(*sources) if is_full else own.text
    if side == "FULL":
        return _coalesce(a.text, b.text)
    type_of = binder.workshop.type_of
    if type_of(a.text).type == type_of(b.text).type:
        return own.text
    # PostgreSQL gives it the common type, and in an inner join takes it from a side that already has that type.
    common = type_of(_coalesce(a.text, b.text)).type
    unchanged = (each.text for each in (own, *([] if side else [other])) if type_of(each.text).type == common)
    return next(unchanged, Text.of("CAST(", own.text, f" AS {common})"))


def _coalesce(*texts: Text) -> Text:
    return Text.of("COALESCE(", Text.join(", ", texts), ")")
