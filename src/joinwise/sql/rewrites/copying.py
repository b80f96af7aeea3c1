"""Gives each reader of a CTE a copy of its own, so that each copy can be filtered and joined in its own way.

The engine computes the whole of a CTE that is read twice, however few of its rows are wanted.
"""

from joinwise.core.catalog import Family
from joinwise.sql.model import Cte

MAX_COPIES = 8


def can_be_copied(cte: Cte) -> bool:
    """All copies have to give the same rows. And the CTE was a fence, so nothing may raise once it is gone."""
    return (
        not cte.query.can_raise
        and cte.query.only_combines
        and all(select.is_repeatable and not select.can_raise for select in cte.query.selects)
        and all(column.family is not Family.DOUBLE for column in cte.columns)  # its last digits depend on the plan
    )
