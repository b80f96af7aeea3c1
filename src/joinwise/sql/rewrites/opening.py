"""Opens a subquery, a CTE or a view that only joins, so that its relations are ordered with the others."""

from typing import NamedTuple

from joinwise.sql.model import Output, Select, Text

# An output is copied to each place that reads it, so a chain of subqueries could double it at each step.
_MAX_PARTS = 100


class Place(NamedTuple):
    """What the query around a relation does with its columns."""

    is_nullable: bool  # an outer join can turn them to NULL
    regroups: bool  # ROLLUP or GROUP BY ALL tells them apart by their text


def openable(query: Text, place: Place) -> Select | None:
    select = query.parts[0] if len(query.parts) == 1 else None
    if not isinstance(select, Select) or not select.only_joins or select.quantifier or select.outer_refs:
        return None
    if "order" in select.clauses:  # people rely on it, for the aggregates above
        return None
    if place.regroups and len({output.text.ref for output in select.outputs} - {None}) < len(select.outputs):
        return None
    return select if all(_can_move_up(output, place) for output in select.outputs if not output.text.ref) else None


def _can_move_up(output: Output, place: Place) -> bool:
    """Above an outer join it still has to come out NULL, and a COLLATE would gain strength."""
    text = output.text
    has_collate = any("collate" in part.lower() for part in text.parts if isinstance(part, str))
    is_plain = not text.selects and not has_collate and len(text.parts) <= _MAX_PARTS
    return is_plain and (output.is_strict or not place.is_nullable)
