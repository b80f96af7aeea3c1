"""Opens a subquery, a CTE or a view that only joins, so that its relations are ordered with the others."""

from joinwise.sql.model import Select, Text


def openable(query: Text, nullable: bool) -> Select | None:
    select = query.parts[0] if len(query.parts) == 1 else None
    if not isinstance(select, Select) or not select.only_joins or select.quantifier or select.outer_refs:
        return None
    if "order" in select.clauses:  # people rely on it, for the aggregates above
        return None
    computed = [output.text for output in select.outputs if not output.text.ref]
    # An expression has to be evaluated below an outer join, which then turns it to NULL.
    if computed and nullable:
        return None
    return select if all(map(_keeps_its_meaning, computed)) else None


def _keeps_its_meaning(expression: Text) -> bool:
    """A constant could be read as a position or change its type, and a COLLATE would gain strength."""
    words = " ".join(part for part in expression.parts if isinstance(part, str)).lower()
    return bool(expression.refs) and not expression.selects and "collate" not in words
