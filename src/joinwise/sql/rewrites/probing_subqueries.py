"""Makes a subquery test that could not become a join look its rows up, where the engine would read them all first.

That is an IN or EXISTS under an OR, a grouped IN, and NOT IN. A condition only ever has to be true, so it does not
matter that the new form is false where the old one is NULL.
"""

from dataclasses import replace
from typing import TYPE_CHECKING

from joinwise.core.catalog import Family
from joinwise.core.graph import JoinKind
from joinwise.sql.conditions import any_of, equality
from joinwise.sql.model import Condition, Existence, Text

if TYPE_CHECKING:
    from joinwise.sql.rendering import Renderer


def probed(condition: Condition, renderer: "Renderer") -> Condition:
    dialect, existence = renderer.workshop.dialect, condition.existence
    if not dialect.has_probes or condition.text.can_raise or not condition.text.selects:
        return condition
    if condition.arms:
        return any_of([[probed(each, renderer) for each in arm] for arm in condition.arms])
    if not existence or not _can_be_rewritten(existence):
        return condition
    fence = f" {dialect.fence}" if _has_lookup(existence) else ""
    # With no index, NOT IN still gains: an anti-join can spill to disk, and a hashed subquery cannot.
    if not fence and not existence.is_not_in:
        return condition
    return replace(condition, text=_as_exists(existence, renderer.new_name("tested"), fence))


def _as_exists(existence: Existence, alias: str, fence: str) -> Text:
    kind, select, operands = existence
    names = [f"c{number}" for number in range(len(operands))]
    source = Text.of("(", select, f") AS {alias}", f"({', '.join(names)})" if names else "")

    def exists(*tests: Text, ending: str = "") -> Text:
        where = Text.of(" WHERE ", Text.join(" AND ", tests)) if tests else ""
        return Text.of("EXISTS (SELECT 1 FROM ", source, where, ending, ")")

    keys = (Text.of(operand, f" = {alias}.{name}") for operand, name in zip(operands, names, strict=True))
    match = Text.of("NOT " if kind is JoinKind.ANTI else "", exists(*keys, ending=fence))
    if not existence.is_not_in:
        return match
    # NOT IN is never true if the subquery has a NULL, and is true of a NULL only if the subquery is empty.
    has_null = exists(Text.of(f"{alias}.{names[0]} IS NULL"))
    return Text.of(match, " AND NOT ", has_null, " AND (", operands[0], " IS NOT NULL OR NOT ", exists(), ")")


def _can_be_rewritten(existence: Existence) -> bool:
    _, select, operands = existence
    pairs = [(operand, output.text) for operand, output in zip(operands, select.outputs, strict=False)]
    return (
        select.is_repeatable
        and all(side.ref and side.ref.column.family is not Family.OTHER for pair in pairs for side in pair)
        and not any(equality(*pair).text.can_raise for pair in pairs)
    )


def _has_lookup(existence: Existence) -> bool:
    _, select, operands = existence
    inside = set(select.source.all_items())
    tests = (each.test for each in select.source.conditions if each.test and not each.text.items <= inside)
    keys = [side.ref for test in tests if test.operator == "=" for side in (test.left, test.right)]
    keys += [output.text.ref for output in select.outputs[: len(operands)]]
    return any(key and key.item in inside and key.leads_an_index for key in keys)
