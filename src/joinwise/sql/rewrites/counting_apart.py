"""Finds the COUNT(DISTINCT x)s that can each be done on their own table, before two fan-outs multiply each other.

If the group decides every column by which a table is joined, then a group meets all of the table's rows for one key,
or none of them. The count for that key is therefore the group's.
"""

from collections.abc import Collection, Iterator

from joinwise.core.catalog import Family
from joinwise.core.graph import JoinKind
from joinwise.sql.model import Aggregate, Condition, Item, Ref, Select, Text


def counted_apart(select: Select, pushed: Collection[Aggregate]) -> list[Aggregate]:
    """`pushed` are the other aggregates whose columns are not read above the joins."""
    counts = {each: ref for each in select.aggregates if (ref := each.counted_column) and _is_countable(ref)}
    if select.has_grouping_sets or len({ref.item for ref in counts.values()}) < 2:
        return []
    found = []
    for item, own in _plainly_joined(select):
        its_counts = [each for each, ref in counts.items() if ref.item is item]
        parts = (part for text in select.upper_texts for part in text.parts if part not in (*pushed, *its_counts))
        filters = [each.text for each in own if each.text.items == {item} and _is_plain(each.text)]
        read = Text.of(*parts, *(text for text in select.source.texts() if not any(text is each for each in filters)))
        decided = {*select.group_keys, *_equated(select.source.conditions + own, select.group_keys)}
        if all(ref in decided for ref in read.refs if ref.item is item):
            found += its_counts
    return found


def _plainly_joined(select: Select) -> Iterator[tuple[Item, list[Condition]]]:
    """Tables that are joined at the top, inner or alone on the right, with the conditions that choose their rows."""
    yield from ((item, select.source.conditions) for item in select.source.items if item.table)
    for each in select.source.attached:
        if each.kind is JoinKind.LEFT and len(items := each.group.all_items()) == 1 and items[0].table:
            yield items[0], each.on + each.group.conditions


def _equated(conditions: list[Condition], keys: list[Ref]) -> Iterator[Ref]:
    """The columns that have one value for each value of a key."""
    for test in (each.test for each in conditions if each.test and each.test.operator == "="):
        for own, key in ((test.left.ref, test.right.ref), (test.right.ref, test.left.ref)):
            if own and key and key in keys and own.column.exact and key.column.exact:
                a, b = own.column, key.column
                if (a.type, a.collation) == (b.type, b.collation) or a.family is b.family is Family.INTEGER:
                    yield own


def _is_countable(ref: Ref) -> bool:
    return ref.column.family is not Family.OTHER and not ref.column.is_lazy


def _is_plain(text: Text) -> bool:
    return not text.can_raise and not text.selects
