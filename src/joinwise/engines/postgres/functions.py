"""What a name may call in PostgreSQL: its overloads, and whatever stands behind an aggregate, a cast or an operator."""

import re
from typing import NamedTuple

from joinwise.core.catalog import Function
from joinwise.core.errors import Rejected, Unsupported
from joinwise.engines.postgres.dependencies import FOR_DEFINITIONS, NOT_BUILT_IN
from joinwise.engines.postgres.session import Session
from joinwise.sql.text.lexer import code


def _by_operand(types: str) -> str:
    """Any statement may have a value of a built-in type, or a table's row."""
    return f"""CASE WHEN EXISTS (
        SELECT FROM pg_type o LEFT JOIN pg_class c ON c.oid = o.typrelid
        WHERE o.oid IN ({types}) AND o.oid {NOT_BUILT_IN} AND coalesce(relkind, 'c') = 'c'
    ) THEN 'operand' ELSE 'always' END"""


# Functions with an `internal` argument cannot be called from SQL, so their names are free for other uses. As the steps
# of an aggregate they are written in C, and often marked volatile only because they update its state in place.
_OVERLOADS = f"""
SELECT json_object_agg(name, overloads) FROM (
  SELECT name, json_agg(DISTINCT jsonb_build_array(
    route, provolatile = 'v', prokind = 'a', proretset, lanname NOT IN ('internal', 'c', 'sql'),
    CASE WHEN lanname = 'sql' AND p.oid {NOT_BUILT_IN} THEN coalesce(pg_get_function_sqlbody(p.oid), prosrc) END
  )) AS overloads
  FROM (
    SELECT lower(proname), oid, CASE WHEN oid {NOT_BUILT_IN} THEN 'call' ELSE 'built in' END FROM pg_proc
      WHERE NOT 'internal'::regtype = ANY (proargtypes)
    UNION ALL SELECT '.' || lower(proname), p.oid, {_by_operand("t.oid")}
      FROM pg_proc p JOIN pg_type t ON t.oid = proargtypes[0]
      WHERE (provolatile = 'v' OR p.oid {NOT_BUILT_IN}) AND (typtype = 'c' OR typname ~ '^(any|record)')
      AND pronargs - pronargdefaults <= 1
    UNION ALL SELECT '::' || lower(name), castfunc, {_by_operand("castsource")}
      FROM pg_cast JOIN pg_type t ON t.oid = casttarget,
      unnest(ARRAY[typname::text, split_part(format_type(t.oid, NULL), ' ', 1), replace(typname, '4', '')]) name
      WHERE castfunc {NOT_BUILT_IN}
    UNION ALL SELECT oprname, oprcode, {_by_operand("oprleft, oprright")} FROM pg_operator WHERE oid {NOT_BUILT_IN}
    UNION ALL SELECT lower(a.proname), step.oid, 'always' FROM pg_aggregate JOIN pg_proc a ON a.oid = aggfnoid,
      unnest(ARRAY[aggtransfn, aggfinalfn, aggcombinefn, aggmtransfn, aggminvtransfn, aggmfinalfn]) id
      JOIN pg_proc step ON step.oid = id WHERE a.oid {NOT_BUILT_IN} AND NOT 'internal'::regtype = ANY (step.proargtypes)
    UNION ALL SELECT '::' || lower(typname), refobjid, 'always' FROM pg_constraint k JOIN pg_type t ON t.oid = contypid
      JOIN pg_depend ON (classid, objid, refclassid) = (k.tableoid, k.oid, 'pg_proc'::regclass)
  ) named(name, id, route)
  JOIN pg_proc p ON p.oid = id JOIN pg_language l ON l.oid = prolang GROUP BY name) every_name
"""
# The planner inlines a CTE unless it calls a volatile function, directly or through a view or a policy.
_PROBE = "EXPLAIN (FORMAT JSON) WITH probed AS NOT MATERIALIZED ({}) SELECT FROM probed WHERE false"
_WORD = re.compile(r"\w+|[-+*/<>=~!@#%^&|`?]+")


class _Overload(NamedTuple):
    # How the name leads to it: as a "call" of a user's function or of a "built in" one, only for an "operand" of a
    # user's type, or "always", as an aggregate leads to its steps.
    route: str
    volatile: bool
    aggregate: bool
    returns_set: bool
    is_procedural: bool
    sql_body: str | None


class Functions:
    def __init__(self, session: Session) -> None:
        self._session = session
        found = session.json(_OVERLOADS, settings=FOR_DEFINITIONS)
        self._overloads = {name: [_Overload(*each) for each in overloads] for name, overloads in found.items()}
        # Whether these are volatile depends on the types of their operands, which only the server can resolve.
        self._undecided = {
            name.lstrip(".:")
            for name, overloads in self._overloads.items()
            if any(each.volatile for each in overloads) and not _is_surely_volatile(overloads)
        }

    def named(self, name: str) -> Function | None:
        if not (overloads := self._overloads.get(name)):
            return None
        calls = [each for each in overloads if each.route in ("call", "built in")]
        return Function(
            volatile=_is_surely_volatile(overloads),
            aggregate=any(each.aggregate for each in calls),
            returns_set=any(each.returns_set for each in calls),
            caches_plans=self._caches_plans({name}),
        )

    def check_overloads(self, sql: str) -> None:
        """Raises `Unsupported` if a query resolves to a volatile function that its names alone do not give away."""
        if not self._undecided:
            return
        end = next(token.end for token in reversed(code(sql)) if token.text != ";")
        suspects = sorted(self._undecided.intersection(_WORD.findall(sql.lower())))
        try:
            plan = self._session.json(_PROBE.format(sql[:end]), settings={"jit": "off"})[0]["Plan"]
        except Rejected:  # it cannot be planned, or not as it stands
            if suspects:
                raise
            return
        if any(child.get("Subplan Name") == "CTE probed" for child in plan.get("Plans", ())):
            raise Unsupported(f"it calls a volatile function ({' or '.join(suspects) or 'behind a view or a cast'})")

    def _caches_plans(self, names: set[str]) -> bool:
        """A SQL function that reads tables keeps its plans from PostgreSQL 18 on, and a view may call one for it."""
        overloads = [each for name in names for each in self._reachable(name)]
        words = {word for each in overloads for word in _WORD.findall((each.sql_body or "").lower())}
        if any(each.is_procedural for each in overloads) or words & {"from", "table"}:
            return True
        called = {name for word in words for name in (word, f"::{word}") if name in self._overloads}
        return not called <= names and self._caches_plans(names | called)

    def _reachable(self, name: str) -> list[_Overload]:
        """A query that resolves to one of the overloads left out here is refused by `check_overloads`."""
        overloads = self._overloads[name]
        return overloads if _is_surely_volatile(overloads) else [each for each in overloads if not each.volatile]


def _is_surely_volatile(overloads: list[_Overload]) -> bool:
    return all(each.volatile and each.route == "call" for each in overloads) or any(
        each.volatile and each.route in ("built in", "always") for each in overloads
    )
