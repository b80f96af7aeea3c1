"""Which of PostgreSQL's constraints hold for every row that a query can see, at every moment."""


def table_name(table: str) -> str:
    """SQL for a relation's name with its schema, whatever the search path is."""
    return f"(SELECT relnamespace::regnamespace || '.' || quote_ident(relname) FROM pg_class WHERE oid = {table})"


def with_descendants(tables: str) -> str:
    """SQL for an array of tables together with their partitions and inheritance children, at any depth."""
    return f"""ARRAY(WITH RECURSIVE tree(member) AS (
        SELECT unnest({tables}) UNION SELECT inhrelid FROM pg_inherits JOIN tree ON inhparent = member) TABLE tree)"""


def has_children(table: str) -> str:
    return f"""EXISTS (SELECT FROM pg_inherits JOIN pg_class child ON child.oid = inhrelid
                       WHERE inhparent = {table} AND NOT child.relispartition)"""


def _enforces(table: str) -> str:
    """Constraints do not bind an inheritance child, and nothing checks those of a foreign table or partition."""
    return f"""NOT {has_children(table)} AND NOT EXISTS (
        SELECT FROM pg_class WHERE oid = ANY ({with_descendants(f"ARRAY[{table}]")})
        AND relkind NOT IN ('r', 'p', 'm'))"""


def _columns(table: str, numbers: str) -> str:
    return f"""ARRAY(SELECT attname::text FROM unnest({numbers}) WITH ORDINALITY k(number, place)
                     JOIN pg_attribute ON (attrelid, attnum) = ({table}, number) ORDER BY place)"""


def _listed(columns: str) -> str:
    return f"' (' || array_to_string(ARRAY(SELECT quote_ident(unnest({columns}))), ', ') || ')'"


# Index i has to compare each column as a query does: by the column's collation, and its type's own operator class.
# A type that has none borrows one, as varchar does from text.
_IS_KEY = """i.indisunique AND i.indimmediate AND i.indisvalid AND i.indpred IS NULL AND i.indnkeyatts = (
  SELECT count(*) FROM unnest(i.indkey::int2[], i.indclass::oid[], i.indcollation::oid[]) k(number, class, collated)
  JOIN pg_attribute a ON (a.attrelid, a.attnum, a.attcollation) = (i.indrelid, number, collated)
  JOIN pg_type t ON t.oid = a.atttypid JOIN pg_type base ON base.oid = coalesce(nullif(t.typbasetype, 0), t.oid)
  JOIN pg_opclass o ON o.oid = class JOIN pg_am m ON m.oid = o.opcmethod
  WHERE m.amname = 'btree' AND o.opcdefault AND (o.opcintype = base.oid OR base.typtype <> 'd' AND NOT EXISTS (
    SELECT FROM pg_opclass WHERE (opcmethod, opcintype) = (m.oid, base.oid) AND opcdefault)))"""

# The fields of each `Constraint` of table c. One that is NOT ENFORCED is never marked as validated.
TRUSTED = f"""
SELECT kind, columns, parent, parent_columns, kind || ' ' || {table_name("c.oid")} || {_listed("columns")}
  || CASE WHEN parent = '' THEN '' ELSE ' references ' || parent || {_listed("parent_columns")} END AS text
FROM (
  SELECT 'unique', ARRAY(SELECT unnest({_columns("c.oid", "i.indkey[0:i.indnkeyatts - 1]")}) ORDER BY 1),
    '', ARRAY[]::text[]
  FROM pg_index i WHERE i.indrelid = c.oid AND {_IS_KEY}
  UNION
  SELECT 'not null', ARRAY[attname::text], '', ARRAY[]::text[]
  FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
  WHERE attrelid = c.oid AND attnum > 0 AND attnotnull
    AND t.typcategory <> 'C'  -- a row of NULLs passes the constraint, and yet IS NULL
    AND NOT EXISTS (SELECT FROM pg_constraint
                    WHERE conrelid = c.oid AND contype = 'n' AND conkey = ARRAY[attnum] AND NOT convalidated)
  UNION
  SELECT 'foreign key', {_columns("c.oid", "f.conkey")}, {table_name("f.confrelid")},
    {_columns("f.confrelid", "f.confkey")}
  FROM pg_constraint f JOIN pg_index i ON i.indexrelid = f.conindid,
    LATERAL (SELECT {with_descendants("ARRAY[f.conrelid, f.confrelid]")} AS sides) s
  WHERE f.conrelid = c.oid AND f.contype = 'f' AND f.convalidated AND NOT f.condeferrable AND f.conparentid = 0
    AND {_IS_KEY} AND {_enforces("f.confrelid")}
    AND has_table_privilege(f.confrelid, 'SELECT') AND NOT row_security_active(f.confrelid)
    AND NOT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = ANY (sides) AND tgconstrrelid = ANY (sides)
                    AND tgisinternal AND tgenabled NOT IN ('O', 'A'))
    AND NOT EXISTS (
      SELECT FROM unnest(f.conkey, f.confkey) k(own, other)
      JOIN pg_attribute a ON (a.attrelid, a.attnum) = (f.conrelid, own)
      JOIN pg_attribute b ON (b.attrelid, b.attnum) = (f.confrelid, other) WHERE a.attcollation <> b.attcollation)
) found(kind, columns, parent, parent_columns) WHERE {_enforces("c.oid")}
"""
