"""A pin as SQL that needs no joinwise: the rewrite itself, or hints on the original text."""

import re
from collections.abc import Callable, Mapping

from joinwise.core.errors import Unsupported
from joinwise.core.hints import Order, aliases, hinted_joins
from joinwise.core.pin import Pin
from joinwise.core.plan import Plan
from joinwise.sql.text.lexer import string_literal
from joinwise.sql.pasting import comment, pasteable

_HINT_OPERATORS = {"hash": "HashJoin", "loop": "NestLoop"}
_DEFAULT_COLLAPSE_LIMIT = 8


def as_sql(pin: Pin) -> str:
    return f"{_heading(pin)}\n{pasteable(pin.plan(), pin.dialect)}\n"


def as_hint_comment(pin: Pin) -> str:
    hints = _hint_plan(pin)
    if "*/" in hints or "/*" in hints:
        raise Unsupported("a name holds /* or */, which a hint comment cannot; the hint table can")
    # pg_hint_plan reads only a comment that comes before any other text, so the notes go last.
    return f"/*+ {hints} */\n{pasteable(Plan(_original(pin)), pin.dialect)}\n{_hint_notes(pin)}\n"


def as_hint_table_row(pin: Pin) -> str:
    """A query's id depends on the server's own catalogue, so the script has the server work it out."""
    explain = string_literal(f"EXPLAIN (VERBOSE, FORMAT JSON) {_original(pin)}")
    body = f"""
DECLARE
  explained json;
  identifier bigint;
BEGIN
  EXECUTE {explain} INTO explained;
  identifier := explained -> 0 ->> 'Query Identifier';
  DELETE FROM hint_plan.hints WHERE query_id = identifier AND application_name = '';
  INSERT INTO hint_plan.hints (query_id, application_name, hints)
  VALUES (identifier, '', {string_literal(_hint_plan(pin))});
END
"""
    tag = "$pin$"
    while tag in body:
        tag = f"{tag[:-1]}_$"
    scope = "The row applies to this statement with any constants, not only those that were timed."
    return f"{_hint_notes(pin)}\n{comment(scope)}\nDO {tag}{body}{tag};\n"


def as_plan_advice(pin: Pin) -> str:
    settings = _hinted_settings(pin)
    if order := pin.hints.order:
        advice = [f"JOIN_ORDER({_chain(order)})"]
        # Advice has to pick one of three kinds of nested loop, and the race did not.
        hashed = [_grouped(aliases(join.inner)) for join in hinted_joins(order) if join.operator == "hash"]
        advice += [f"HASH_JOIN({' '.join(hashed)})"] if hashed else []
        settings["pg_plan_advice.advice"] = " ".join(advice)
    return f"{_hint_notes(pin)}\n{pasteable(Plan(_original(pin), settings), pin.dialect)}\n"


EXPORTS: Mapping[str, Callable[[Pin], str]] = {
    "sql": as_sql,
    "pg_hint_plan": as_hint_comment,
    "hint-table": as_hint_table_row,
    "pg_plan_advice": as_plan_advice,
}


def _hint_plan(pin: Pin) -> str:
    hints = [f"Leading({_pairs(pin.hints.order)})"] if pin.hints.order else []
    for join in hinted_joins(pin.hints.order):
        if operator := _HINT_OPERATORS.get(join.operator):
            hints.append(f"{operator}({' '.join(map(_name, aliases(join)))})")
    return "\n    ".join([*hints, *(f"Set({name} {value})" for name, value in _hinted_settings(pin).items())])


def _hinted_settings(pin: Pin) -> dict[str, str]:
    """The planner can follow an order only if it searches all the tables together, and exhaustively."""
    if pin.dialect != "postgresql":
        raise Unsupported("hints are for PostgreSQL only")
    if not pin.hints.order:
        if pin.script != pin.original:
            raise Unsupported(f"hints cannot express it: it {' and '.join(pin.hints.beyond) or 'is a rewrite'}")
        return dict(pin.settings)
    limit = str(max(len(aliases(pin.hints.order)), _DEFAULT_COLLAPSE_LIMIT))
    settings = {**pin.settings, "join_collapse_limit": limit, "from_collapse_limit": limit, "geqo": "off"}
    # The rewrite probes through LATERAL, whatever this setting says. The original has to be allowed to.
    if any(join.operator == "loop" for join in hinted_joins(pin.hints.order)):
        settings.pop("enable_nestloop", None)
    return settings


def _heading(pin: Pin) -> str:
    return comment(f"{pin.name}: joinwise pin {pin.id} ({pin.status})")


def _hint_notes(pin: Pin) -> str:
    note = "The rewrite was timed; these hints were not."
    if pin.hints.beyond:
        note += f"\nThe rewrite also {' and '.join(pin.hints.beyond)}.\nHints cannot, so the gain may be lost."
    return f"{_heading(pin)}\n{comment(note)}"


def _original(pin: Pin) -> str:
    return pin.original.fill(pin.values)


def _pairs(order: Order) -> str:
    return _name(order) if isinstance(order, str) else f"({_pairs(order.outer)} {_pairs(order.inner)})"


def _chain(order: Order) -> str:
    """Advice lists the outermost table first, and brackets only an inner side that is itself a join."""
    if isinstance(order, str):
        return _name(order)
    inner = _chain(order.inner)
    return f"{_chain(order.outer)} {inner if isinstance(order.inner, str) else f'({inner})'}"


def _grouped(names: list[str]) -> str:
    listed = " ".join(map(_name, names))
    return listed if len(names) == 1 else f"({listed})"


def _name(alias: str) -> str:
    return alias if re.fullmatch(r"[a-z_][a-z0-9_]*", alias) else '"' + alias.replace('"', '""') + '"'
