"""A check that nothing under a pin has changed, cheap enough to go with every statement.

The fingerprint takes milliseconds. So the query that computes it also notes where the catalogue rows behind it lie.
From then on it is enough to see that the same versions still lie there, and that names still resolve as they did.
"""

import json
from typing import NamedTuple

from joinwise.core.dependencies import Dependencies, Fingerprint
from joinwise.engines.postgres.catalog import FINGERPRINT
from joinwise.sql.text.lexer import string_literal

_PG_CATALOG = 11
_VERSION = "ARRAY[xmin, xmax]"
# An old snapshot still sees a row that has since been replaced, while queries are parsed against the new one.
# Such a row has an xmax that did not abort. `txid_status` wants it with its epoch.
_IS_SETTLED = """xmax = 0 OR coalesce(txid_status(
  (SELECT txid_snapshot_xmax(txid_current_snapshot()) + age(xid(pg_snapshot_xmax(pg_current_snapshot())))) - age(xmax)
) = 'aborted', true)"""


class CatalogVersion(NamedTuple):
    expression: str
    value: str


class Survey:
    """The full check of some dependencies, as one expression."""

    def __init__(self, dependencies: Dependencies) -> None:
        # Unlike a cast to regclass, this is worked out anew each time that a prepared statement runs.
        oids = [f"to_regclass({string_literal(name)})::oid" for name in dependencies.tables]
        tables = f"ARRAY[{', '.join(oids)}]::oid[]"
        are_ours = f"= ANY ({tables})"
        functions = string_literal("{" + json.dumps(dependencies.functions, ensure_ascii=False)[1:-1] + "}")
        self._names = f"concat(current_user, current_schemas(false), {tables})"
        keys = f"ARRAY(SELECT indexrelid FROM pg_index WHERE indrelid {are_ours} AND indisprimary)"
        self._rows = {
            "pg_class": f"oid = ANY ({tables} || {keys})",
            "pg_attribute": f"attrelid {are_ours} AND attnum > 0",
            "pg_rewrite": f"ev_class {are_ours}",
            "pg_policy": f"polrelid {are_ours}",
            "pg_proc": f"proname = ANY ({functions}) AND pronamespace <> {_PG_CATALOG}",
        }
        self._has_functions = bool(dependencies.functions)
        fingerprint = FINGERPRINT % tuple(string_literal(json.dumps(names)) for names in dependencies[:2])
        catalogs = ", ".join(
            f"""'{catalog}', (SELECT json_build_array(array_agg(ctid)::text, array_agg({_VERSION} ORDER BY ctid)::text,
                bool_and({_IS_SETTLED})) FROM pg_catalog.{catalog} WHERE {condition})"""
            for catalog, condition in self._rows.items()
        )
        self.expression = f"""json_build_array(({fingerprint}), {self._names},
            json_build_object({catalogs}),
            ARRAY(SELECT oid FROM pg_class WHERE oid {are_ours} AND relkind = 'v'
                  AND has_table_privilege(oid, 'SELECT')),
            EXISTS (SELECT FROM pg_class WHERE oid {are_ours} AND relrowsecurity))"""

    def stamp(self, answer: str, expected: Fingerprint) -> CatalogVersion | None:
        """None unless the survey's answer shows the expected fingerprint."""
        fingerprint, names, catalogs, views, has_row_security = json.loads(answer)
        if {"the catalogue": fingerprint} != expected or any(
            is_settled is False for _, _, is_settled in catalogs.values()
        ):
            return None
        # A role can lose a privilege through its membership of another, with no change to the view's row.
        checks = {self._names: names} | {f"has_table_privilege({int(view)}, 'SELECT')": "t" for view in views}
        # Where a new row would matter, it has to be searched for.
        searched = {"pg_policy": has_row_security, "pg_proc": self._has_functions}
        for catalog, (places, versions, _) in catalogs.items():
            if searched.get(catalog):
                condition = self._rows[catalog] + (" ORDER BY ctid" if places else "")
            elif places:
                condition = f"ctid = ANY ({string_literal(places)})"
            else:
                continue
            checks[f"ARRAY(SELECT {_VERSION} FROM pg_catalog.{catalog} WHERE {condition})"] = versions or "{}"
        return CatalogVersion(f"concat({', '.join(checks)})", "".join(checks.values()))
