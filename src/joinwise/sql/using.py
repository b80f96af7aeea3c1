"""Binds USING and NATURAL, which merge the columns that they join on."""

from typing import TYPE_CHECKING

from sqlglot import exp

from joinwise.core.errors import Unsupported
from joinwise.sql.conditions import equality
from joinwise.sql.model import Condition, Text
from joinwise.sql.scope import Names

if TYPE_CHECKING:
    from joinwise.sql.binder import Binder


def merge(binder: "Binder", join: exp.Join, left: Names, right: Names) -> tuple[Names, list[Condition]]:
    keys = [binder.key(name) for name in join.args.get("using") or ()]
    if join.method == "NATURAL":
        keys = [column.key for column in left.columns if any(column.key == each.key for each in right.columns)]
    merged, on = {}, []
    for key in keys:
        a, b = left.find([key]), right.find([key])
        if not (a and b):
            raise Unsupported(f"USING names {key}, which is not a plain column")
        on.append(equality(a, b))
        named = next(column for column in left.columns if column.key == key)
        merged[key] = named._replace(text=_merged(binder, join.side, a, b))
    if binder.dialect.merges_keys_in_place:
        first = [merged.get(column.key, column) for column in left.columns]
    else:
        first = [*merged.values(), *(column for column in left.columns if column.key not in merged)]
    others = (column for column in right.columns if column.key not in merged)
    return Names((*first, *others), left.relations + right.relations), on


def _merged(binder: "Binder", side: str, a: Text, b: Text) -> Text:
    if side == "FULL":
        return Text.of("COALESCE(", a, ", ", b, ")")
    own, other = (b, a) if side == "RIGHT" else (a, b)
    type_of = binder.workshop.type_of
    if binder.dialect.merges_keys_in_place or type_of(a).type == type_of(b).type:
        return own
    # PostgreSQL gives it the common type, and in an inner join takes it from a side that already has that type.
    common = type_of(Text.of("COALESCE(", a, ", ", b, ")")).type
    sources = (each for each in (own, *([] if side else [other])) if type_of(each).type == common)
    return next(sources, Text.of("CAST(", own, f" AS {common})"))
