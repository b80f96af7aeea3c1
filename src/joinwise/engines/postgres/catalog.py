"""PostgreSQL's catalogue."""

from collections.abc import Collection, Mapping
from functools import cached_property
from typing import Any

from joinwise.core.catalog import Column, Estimate, Family, Function, Index, Table
from joinwise.core.dependencies import Dependencies, Fingerprint
from joinwise.core.errors import Rejected
from joinwise.engines.catalog import CachedCatalog
from joinwise.engines.postgres.session import Session

_FAMILIES = {
    Family.INTEGER: "int2 int4 int8",
    Family.DECIMAL: "numeric",
    Family.DOUBLE: "float8",
    Family.TEXT: "text varchar bpchar",
    Family.TIME: "date timestamp timestamptz time",
    Family.TOKEN: "bool uuid bytea enum",
}
_FAMILY_OF = {name: family for family, names in _FAMILIES.items() for name in names.split()}
# Definitions spell their constants by these settings. Under these, the text means the same in any session.
FOR_DEFINITIONS = {
    "DateStyle": "ISO",
    "IntervalStyle": "postgres",
    "TimeZone": "UTC",
    "bytea_output": "hex",
    "extra_float_digits": "1",
    "jit": "off",
}
_BASE = "CASE WHEN t.typtype = 'e' THEN 'enum' WHEN t.typnamespace = 'pg_catalog'::regnamespace THEN t.typname END"

_ANY_EXISTS = "SELECT to_json(count(to_regclass(given)) > 0) FROM json_array_elements_text(%s::json) given"
_TABLES = f"""
SELECT json_object_agg(given, json_build_object(
  'name', c.relnamespace::regnamespace || '.' || quote_ident(c.relname),
  'rows', (SELECT sum(greatest(p.reltuples, 0)) FROM pg_class p WHERE p.relkind <> 'p' AND (p.oid = c.oid
           OR c.relkind = 'p' AND p.oid = ANY (ARRAY(SELECT relid FROM pg_partition_tree(c.oid))))),
  'changed', pg_stat_get_mod_since_analyze(c.oid),
  'columns', (
    SELECT json_agg(json_build_array(
      a.attname, format_type(a.atttypid, a.atttypmod), {_BASE}, a.atttypmod,
      CASE WHEN o.collname <> 'default' THEN o.oid::text ELSE '' END, o.collisdeterministic IS NOT false,
      s.n_distinct, s.correlation) ORDER BY a.attnum)
    FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid LEFT JOIN pg_collation o ON o.oid = a.attcollation
    LEFT JOIN LATERAL (SELECT n_distinct, correlation FROM pg_stats
      WHERE (schemaname, tablename, attname) = (n.nspname, c.relname, a.attname) LIMIT 1) s ON true
    WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped),
  'indexes', (
    SELECT json_agg(json_build_array(
      ARRAY(SELECT coalesce(a.attname, '') FROM unnest(i.indkey) WITH ORDINALITY k(number, place)
            LEFT JOIN pg_attribute a ON (a.attrelid, a.attnum) = (c.oid, k.number)
            WHERE place <= i.indnkeyatts ORDER BY place),
      i.indisunique, i.indisprimary AND i.indimmediate))
    FROM pg_index i JOIN pg_class x ON x.oid = i.indexrelid JOIN pg_am m ON m.oid = x.relam
    WHERE i.indrelid = c.oid AND i.indisvalid AND i.indpred IS NULL AND m.amname IN ('btree', 'hash')),
  'definition', CASE WHEN c.relkind = 'v' THEN pg_get_viewdef(c.oid) END,
  'transparent', c.relkind = 'v' AND has_table_privilege(c.oid, 'SELECT')
    AND NOT EXISTS (SELECT FROM pg_options_to_table(c.reloptions)
                    WHERE option_name = 'security_barrier' AND option_value::boolean)
    AND NOT EXISTS (
      SELECT FROM pg_rewrite r JOIN pg_depend d ON d.classid = 'pg_rewrite'::regclass AND d.objid = r.oid
      JOIN pg_class u ON d.refclassid = 'pg_class'::regclass AND u.oid = d.refobjid
      WHERE r.ev_class = c.oid AND (u.relrowsecurity OR u.relkind = 'f' OR NOT has_table_privilege(u.oid, 'SELECT'))),
  'policies', ARRAY(SELECT pg_get_expr(polqual, polrelid) FROM pg_policy
                    WHERE polrelid = c.oid AND polqual IS NOT NULL AND polcmd IN ('r', '*'))))
FROM json_array_elements_text(%s::json) given
JOIN pg_class c ON c.oid = to_regclass(given) JOIN pg_namespace n ON n.oid = c.relnamespace
"""
# Functions with an `internal` argument cannot be called from SQL, so their names are free for other uses.
_FUNCTIONS = """
SELECT json_object_agg(name, facts) FROM (
  SELECT name, json_build_array(bool_or(provolatile = 'v'), bool_or(prokind = 'a'), bool_or(proretset)) AS facts
  FROM (SELECT lower(proname) AS name, oid FROM pg_proc WHERE NOT 'internal'::regtype = ANY (proargtypes)
        UNION ALL SELECT '.' || lower(proname), p.oid FROM pg_proc p JOIN pg_type t ON t.oid = proargtypes[0]
          WHERE provolatile = 'v' AND (typtype = 'c' OR typname ~ '^(any|record)') AND pronargs - pronargdefaults <= 1
        UNION ALL SELECT lower(proname), unnest(ARRAY[aggtransfn, aggfinalfn]) FROM pg_aggregate
          JOIN pg_proc p ON p.oid = aggfnoid WHERE pronamespace <> 'pg_catalog'::regnamespace
        UNION ALL SELECT '::' || lower(name), castfunc FROM pg_cast JOIN pg_type t ON t.oid = casttarget,
          unnest(ARRAY[typname::text, split_part(format_type(t.oid, NULL), ' ', 1), replace(typname, '4', '')]) name
          WHERE castfunc >= 16384  -- not built in
        UNION ALL SELECT oprname, oprcode FROM pg_operator WHERE oprnamespace <> 'pg_catalog'::regnamespace) named
  JOIN pg_proc USING (oid) GROUP BY name) every_name
"""
_TYPES = f"""
SELECT json_agg(json_build_array(format_type(t.oid, (given ->> 1)::int), {_BASE}) ORDER BY place)
FROM json_array_elements(%s::json) WITH ORDINALITY g(given, place) JOIN pg_type t ON t.oid = (given ->> 0)::oid
"""
_HAS_COLLATIONS = """
SELECT to_json(EXISTS (
  SELECT FROM pg_attribute a JOIN pg_class c ON c.oid = a.attrelid JOIN pg_collation o ON o.oid = a.attcollation
  WHERE o.collname <> 'default' AND c.relkind IN ('r', 'p', 'v', 'm', 'f', 'c')
    AND c.relnamespace NOT IN ('pg_catalog'::regnamespace, 'information_schema'::regnamespace)))
"""
# It holds no object identifiers, so it is the same after a dump and a restore.
FINGERPRINT = """
SELECT to_json(md5(concat_ws('|', current_user, current_schemas(false), (
  SELECT string_agg(concat_ws(',', given, c.relnamespace::regnamespace, c.relkind, c.relrowsecurity,
    c.relforcerowsecurity, has_table_privilege(c.oid, 'SELECT'),
    CASE WHEN c.relkind = 'v' THEN concat(c.reloptions, pg_get_viewdef(c.oid)) END,
    (SELECT string_agg(concat_ws(' ', attname, format_type(atttypid, atttypmod), attcollation::regcollation), ','
                       ORDER BY attnum) FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped),
    (SELECT string_agg(concat_ws(' ', polname, polcmd, polpermissive, polroles::regrole[],
                                 pg_get_expr(polqual, polrelid)), ',' ORDER BY polname)
     FROM pg_policy WHERE polrelid = c.oid),
    (SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = c.oid AND contype = 'p')), ';' ORDER BY given)
  FROM json_array_elements_text(%s::json) given LEFT JOIN pg_class c ON c.oid = to_regclass(given)), (
  SELECT string_agg(concat_ws(',', oid::regprocedure, prokind, provolatile, proretset, prorettype::regtype, prosrc,
                              pg_get_function_sqlbody(oid)), ';' ORDER BY oid::regprocedure::text)
  FROM pg_proc WHERE pronamespace <> 'pg_catalog'::regnamespace
    AND proname = ANY (ARRAY(SELECT json_array_elements_text(%s::json))::name[])))))
"""


class PostgresCatalog(CachedCatalog):
    def __init__(self, url: str) -> None:
        super().__init__()
        self.session = Session(url)
        self._types: dict[tuple[int, int], tuple[str, str | None]] = {}

    def fingerprint(self, dependencies: Dependencies) -> Fingerprint:
        return {"the catalogue": str(self.session.json(FINGERPRINT, dependencies[:2], settings=FOR_DEFINITIONS))}

    def read_keywords(self) -> Collection[str]:
        return list(self.session.json("SELECT json_agg(word) FROM pg_get_keywords() WHERE catcode IN ('R', 'T')"))

    def read_tables(self, names: list[str]) -> Mapping[str, Table]:
        try:
            # Planning the long query takes milliseconds, and a name that is new is often only a CTE's.
            if not self.session.json(_ANY_EXISTS, [names]):
                return {}
            found = self.session.json(_TABLES, [names], settings=FOR_DEFINITIONS) or {}
        except Rejected:  # one name is in another database, or in a schema that is closed to this role
            return {} if len(names) == 1 else {k: v for name in names for k, v in self.read_tables([name]).items()}
        return {given: _table(facts) for given, facts in found.items()}

    def read_functions(self, names: list[str]) -> Mapping[str, Function]:
        return {name: Function(*self._all_functions[name]) for name in names if name in self._all_functions}

    def read_description(self, sql: str) -> tuple[Column, ...]:
        outputs = self.session.result_of(sql)
        if missing := list({(oid, modifier) for _, oid, modifier in outputs} - self._types.keys()):
            self._types.update(zip(missing, self.session.json(_TYPES, [missing]), strict=True))
        # The protocol does not give collations. They are all the default one unless something names another.
        is_default = not self._has_collations and "collate" not in sql.lower()
        return tuple(
            _column(0.0, name, *self._types[oid, modifier], modifier, "", is_default) for name, oid, modifier in outputs
        )

    def read_estimate(self, sql: str) -> Estimate:
        plan = self.session.json(f"EXPLAIN (FORMAT JSON) {sql}", settings={"jit": "off"})[0]["Plan"]
        return Estimate(plan["Plan Rows"], plan["Total Cost"])

    @cached_property
    def _all_functions(self) -> Any:
        return self.session.json(_FUNCTIONS)

    @cached_property
    def _has_collations(self) -> bool:
        return bool(self.session.json(_HAS_COLLATIONS))


def _table(facts: Any) -> Table:
    rows = float(facts["rows"] or 0)
    return Table(
        facts["name"],
        tuple(_column(rows, *column) for column in facts["columns"] or ()),
        rows,
        tuple(Index(tuple(columns), unique, primary) for columns, unique, primary in facts["indexes"] or ()),
        facts["definition"] or "",
        facts["transparent"],
        facts["changed"],
        tuple(facts["policies"]),
    )


def _column(
    rows: float,
    name: str,
    type_name: str,
    base: str | None,
    modifier: int,
    collation: str,
    is_deterministic: bool,
    distinct: float | None = None,
    correlation: float | None = None,
) -> Column:
    family = _FAMILY_OF.get(base or "", Family.OTHER)
    exact = (
        family not in (Family.OTHER, Family.DOUBLE)  # 0 equals -0
        and (base not in ("numeric", "bpchar") or modifier >= 0)
        and (family is not Family.TEXT or is_deterministic)
    )
    distinct = distinct or 0.0
    # A negative count is a share of the rows.
    return Column(
        name, type_name, family, exact, collation, -distinct * rows if distinct < 0 else distinct, correlation or 0.0
    )
