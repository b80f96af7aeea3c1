"""Everything that differs from one engine to the next, outside that engine's own module."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from joinwise.core.graph import JoinKind


@dataclass(frozen=True)
class Dialect:
    engine: str  # its class, under `engines`
    address: str  # a pattern for the databases that are its
    address_in_words: str
    parser: str  # sqlglot's name for it
    wide_integer: str  # holds any sum or product of counts
    decimal_weight: str = "{}"  # a wide integer, as something that a decimal can be multiplied by exactly
    text: str = "text"  # the names of these two types
    double: str = "float8"
    fence: str = "OFFSET 0"  # keeps filters out of the subquery that it ends; empty if nothing does
    folds_quoted_names: bool = False
    columns_hide_keywords: bool = False  # `user` or `current_date` is a column, if there is one of that name
    has_lateral_aliases: bool = False  # a select list's aliases are visible in the other clauses
    merges_keys_in_place: bool = False  # USING leaves its columns where they were, not first
    has_struct_fields: bool = False  # `a.b` may be a field of the column a, and a relation's row is a struct
    system_columns: Mapping[str, str] = field(default_factory=dict)  # with their types
    reads_files: bool = False  # a function in FROM may get its columns from files, which can change
    has_probes: bool = False  # a LATERAL subquery and `= ANY (ARRAY(...))` can drive an index
    build_hint: str = ""  # makes the subquery that it begins the build side of a join
    samples_before_alias: bool = False
    can_lose_limit: bool = False  # it may drop a LIMIT above an outer or anti join whose ON it finds never to be true
    join_words: Mapping[JoinKind, str] = field(default_factory=dict)  # beyond the standard's
    resolves_beside_views: bool = False  # a name in a view is looked up in the view's own schema first
    plan_settings: str = ""  # a pattern for the names of those that a plan may set
    takes_lambda: str = r"(list_|array_)?(transform|apply|filter|reduce)"  # in any other function, -> reads JSON
    reads_like_spark: bool = False  # it ends comments, groups joins and looks up names in Spark's own ways


DIALECTS = {
    "postgresql": Dialect(
        "postgres:Postgres",
        r"postgres(ql)?://.*",
        "a postgresql:// URL",
        "postgres",
        "numeric",
        system_columns={"ctid": "tid", "tableoid": "oid", "xmin": "xid", "xmax": "xid", "cmin": "cid", "cmax": "cid"},
        has_probes=True,
        plan_settings=r"enable_[a-z_]+|(join|from)_collapse_limit|geqo[a-z_]*",
    ),
    "duckdb": Dialect(
        "duck:Duck",
        r"(?!spark:|.*://).*\.(duckdb|ddb|db)",
        "the path of a .duckdb file (which may be empty, if the queries name Parquet files)",
        "duckdb",
        "HUGEINT",
        decimal_weight="CAST({} AS DECIMAL(38, 0))",
        folds_quoted_names=True,
        columns_hide_keywords=True,
        has_lateral_aliases=True,
        merges_keys_in_place=True,
        has_struct_fields=True,
        system_columns={"rowid": "BIGINT"},
        reads_files=True,
        can_lose_limit=True,
        resolves_beside_views=True,
        plan_settings="disabled_optimizers",
        join_words={JoinKind.SEMI: "SEMI JOIN", JoinKind.ANTI: "ANTI JOIN"},
    ),
    "spark": Dialect(
        "spark:Spark",
        r"sc://.*|spark:.*",
        "sc://HOST or spark:FOLDER",
        "spark",
        "DECIMAL(38, 0)",
        text="string",
        double="double",
        fence="",
        folds_quoted_names=True,
        columns_hide_keywords=True,
        has_struct_fields=True,
        build_hint="/*+ BROADCAST */",
        samples_before_alias=True,
        takes_lambda=".*",
        reads_like_spark=True,
        join_words={JoinKind.SEMI: "LEFT SEMI JOIN", JoinKind.ANTI: "LEFT ANTI JOIN"},
    ),
}
