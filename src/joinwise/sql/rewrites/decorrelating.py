"""Turns a correlated scalar aggregate into a LEFT JOIN to its groups, which can then be probed, hashed or moved.

The engine runs such a subquery once for each row, even where no index serves it.
"""

from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, NamedTuple

from joinwise.core.graph import JoinKind
from joinwise.sql.conditions import equality
from joinwise.sql.model import Aggregate, Attached, Condition, Group, Item, Output, Ref, Select, Text

if TYPE_CHECKING:
    from joinwise.sql.workshop import Workshop

_NULL_OF_NO_ROWS = frozenset({"sum", "avg", "min", "max"})


class Key(NamedTuple):
    inner: Ref
    outer: Ref


def correlation_keys(select: Select, outer: Collection[Item]) -> list[Key]:
    """The equalities that tie it to those relations. Empty unless it is an aggregate that can be decorrelated."""
    inside = set(select.source.all_items())
    tying = [each for each in select.source.conditions if not each.text.items <= inside]
    keys = [key for each in tying if (key := _key(each, inside, outer))]
    others = [text for text in select.source.texts() if not any(text is each.text for each in tying)]
    # These will run on the rows of every key, and not only of those that the outer query asks for.
    is_independent = all(
        text.items <= inside and not text.can_raise for text in (*others, *(each.text for each in select.aggregates))
    )
    is_safe = is_independent and not any(map(_hides_expressions, inside))
    return keys if len(keys) == len(tying) and is_safe and _gives_one_value(select, keys) else []


def decorrelate(select: Select, keys: list[Key], workshop: "Workshop") -> tuple[Attached, Text]:
    """The join, and what takes the subquery's place."""
    source, inside = select.source.copy(), set(select.source.all_items())
    source.conditions = [each for each in source.conditions if each.text.items <= inside]
    key_names = {ref: f"key{n}" for n, ref in enumerate(dict.fromkeys(key.inner for key in keys), 1)}
    value_names = {each: f"value{n}" for n, each in enumerate(select.aggregates, 1)}
    outputs = [Output(Text.of(ref), name) for ref, name in key_names.items()]
    outputs += [Output(Text.of(aggregate), name) for aggregate, name in value_names.items()]
    grouping = Text.of("GROUP BY ", Text.join(", ", map(Text.of, key_names)))
    groups = Text.of(Select(source, outputs, select.start, clauses={"group": grouping}, group_keys=list(key_names)))
    item = Item(workshop.alias("totals"), groups.atom, {each.name: each for each in workshop.describe(groups)})
    on = [equality(Text.of(Ref(item, key_names[key.inner])), Text.of(key.outer)) for key in keys]
    return Attached(JoinKind.LEFT, Group([item]), on), _value(select, lambda each: Ref(item, value_names[each]))


def _key(condition: Condition, inside: Collection[Item], outer: Collection[Item]) -> Key | None:
    if (test := condition.test) and test.operator == "=" and not condition.text.can_raise:
        for a, b in ((test.left.ref, test.right.ref), (test.right.ref, test.left.ref)):
            if a and b and a.item in inside and b.item in outer and a.column.equates_with(b.column):
                return Key(a, b)
    return None


def _hides_expressions(item: Item) -> bool:
    return bool(item.table and item.table.is_view) or any(select.can_raise for select in item.selects)


def _gives_one_value(select: Select, keys: list[Key]) -> bool:
    if len(select.outputs) != 1 or select.quantifier or select.counts_rows or select.makes_rows:
        return False
    output, functions = select.outputs[0].text, {each.function for each in select.aggregates}
    # Outside its subquery, a COLLATE would gain strength.
    is_plain = all(isinstance(part, str | Aggregate) for part in output.parts) and "collate" not in output.words
    if not is_plain or not functions or not functions <= {"count", *_NULL_OF_NO_ROWS}:
        return False
    if not select.clauses:
        return True
    # Django groups by the key. There is then one row or none, and none gives NULL even for a count.
    is_by_key = select.clauses.keys() == {"group"} and {*select.clauses["group"].refs} <= {key.inner for key in keys}
    return is_by_key and bool(select.group_keys) and not select.has_grouping_sets and len(output.parts) == 1


def _value(select: Select, column_of: Callable[[Aggregate], Ref]) -> Text:
    def joined(aggregate: Aggregate) -> Text:
        is_zero_of_no_rows = aggregate.function == "count" and not select.clauses
        return (
            Text.of("COALESCE(", column_of(aggregate), ", 0)") if is_zero_of_no_rows else Text.of(column_of(aggregate))
        )

    output = select.outputs[0].text
    text = Text.of(*(joined(part) if isinstance(part, Aggregate) else part for part in output.parts))
    return Text(text.parts, output.can_raise).atom
