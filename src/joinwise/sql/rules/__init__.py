"""Every rule, in the order in which they are tried. Each is one file, with a golden file of the same name."""

from joinwise.sql.rules.count_distinct_early import count_distinct_early
from joinwise.sql.rules.decorrelate_aggregate import decorrelate_aggregate
from joinwise.sql.rules.defer_raising_joins import defer_raising_joins
from joinwise.sql.rules.derive_from_disjunction import derive_from_disjunction
from joinwise.sql.rules.force_build_side import force_build_side
from joinwise.sql.rules.hash_distinct import hash_distinct
from joinwise.sql.rules.infer_predicates import infer_predicates
from joinwise.sql.rules.inline_cte import inline_cte
from joinwise.sql.rules.look_up_subqueries import look_up_subqueries
from joinwise.sql.rules.merge_subqueries import merge_subqueries
from joinwise.sql.rules.presort import presort
from joinwise.sql.rules.push_down_join_filters import push_down_join_filters
from joinwise.sql.rules.semi_join_to_inner import semi_join_to_inner
from joinwise.sql.rules.separate_distinct_counts import separate_distinct_counts
from joinwise.sql.rules.share_scans import share_scans
from joinwise.sql.rules.share_subjoins import share_subjoins
from joinwise.sql.rules.simplify_outer_joins import simplify_outer_joins
from joinwise.sql.rules.sort_last import sort_last
from joinwise.sql.rules.unnest_exists import unnest_exists
from joinwise.sql.rules.widen_shifted_keys import widen_shifted_keys

# Always good. They are applied until none applies.
NORMALIZE = (
    merge_subqueries,
    widen_shifted_keys,
    unnest_exists,
    simplify_outer_joins,
    push_down_join_filters,
)
# Each can win or lose by far, so it gives a variant that is planned and raced beside the others.
EXPLORE = (
    inline_cte,
    decorrelate_aggregate,
)
# They give the join search more freedom, but would hide from the rules above what a query asks for.
PREPARE = (
    semi_join_to_inner,
    simplify_outer_joins,
    derive_from_disjunction,
    defer_raising_joins,
    infer_predicates,
    separate_distinct_counts,
)
# They keep the join trees. Each is tried on the fastest plan so far.
PHYSICAL = (
    look_up_subqueries,
    count_distinct_early,
    hash_distinct,
    sort_last,
    share_scans,
    presort,
    share_subjoins,
    force_build_side,
)

RULE_NAMES = tuple({rule.name: None for rule in (*NORMALIZE, *EXPLORE, *PREPARE, *PHYSICAL)})
