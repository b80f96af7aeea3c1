"""Everything that the rewrites spell differently from one engine to the next."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from joinwise.core.graph import JoinKind


@dataclass(frozen=True)
class Dialect:
    parser: str  # sqlglot's name for it
    wide_integer: str  # holds any sum or product of counts
    decimal_weight: str = "{}"  # a wide integer, as something that a decimal can be multiplied by exactly
    fence: str = "OFFSET 0"  # keeps filters out of the subquery that it ends; empty if nothing does
    folds_quoted_names: bool = False
    has_lateral_aliases: bool = False  # a select list's aliases are visible in the other clauses
    merges_keys_in_place: bool = False  # USING leaves its columns where they were, not first
    has_struct_fields: bool = False  # `a.b` may be a field of the column a, and a relation's row is a struct
    system_columns: Mapping[str, str] = field(default_factory=dict)  # with their types
    reads_files: bool = False  # a function in FROM may get its columns from files, which can change
    has_probes: bool = False  # a LATERAL subquery and `= ANY (ARRAY(...))` can drive an index
    build_hint: str = ""  # makes the subquery that it begins the build side of a join
    samples_before_alias: bool = False
    join_words: Mapping[JoinKind, str] = field(default_factory=dict)  # beyond the standard's


DIALECTS = {
    "postgresql": Dialect(
        "postgres",
        "numeric",
        system_columns={"ctid": "tid", "tableoid": "oid", "xmin": "xid", "xmax": "xid", "cmin": "cid", "cmax": "cid"},
        has_probes=True,
    ),
    "duckdb": Dialect(
        "duckdb",
        "HUGEINT",
        decimal_weight="CAST({} AS DECIMAL(38, 0))",
        folds_quoted_names=True,
        has_lateral_aliases=True,
        merges_keys_in_place=True,
        has_struct_fields=True,
        system_columns={"rowid": "BIGINT"},
        reads_files=True,
        join_words={JoinKind.SEMI: "SEMI JOIN", JoinKind.ANTI: "ANTI JOIN"},
    ),
    "spark": Dialect(
        "spark",
        "DECIMAL(38, 0)",
        fence="",
        folds_quoted_names=True,
        has_struct_fields=True,
        build_hint="/*+ BROADCAST */",
        samples_before_alias=True,
        join_words={JoinKind.SEMI: "LEFT SEMI JOIN", JoinKind.ANTI: "LEFT ANTI JOIN"},
    ),
}
