"""C_out: the sum of every join's rows."""

from joinwise.core.space import Move, PlanSpace, Subplan


class COut:
    def scan(self, space: PlanSpace, relation: int) -> float:
        return 0.0

    def aggregate(self, space: PlanSpace, child: Subplan, groups: float) -> float:
        return child.cost

    def join(self, space: PlanSpace, move: Move, rows: float) -> float:
        return move.left.cost + move.right.cost + rows

    def deliver(self, space: PlanSpace, plan: Subplan) -> float:
        return plan.cost
