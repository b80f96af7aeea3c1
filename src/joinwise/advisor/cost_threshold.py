"""Tells from its approximate join graph that a statement will be over sooner than it could be planned."""

from collections.abc import Sequence
from typing import NamedTuple

from joinwise.advisor.benefit_model import orders_weighed, too_short
from joinwise.core.plan import Run
from joinwise.cost.fitting import fit_coefficients
from joinwise.cost.physical import Coefficients
from joinwise.estimators.approximate_graph import ApproximateGraph

# Past this, all that matters is that a statement is not short.
_LONG_SECONDS = 0.1
_MOST_RELATIONS = 12  # with more, the engine seldom finds the plan that goes well
_MARGIN = 1.6  # a statement has to take this multiple of the time that planning it would

NativeRun = tuple[ApproximateGraph, tuple[str, ...], Run]  # a template, its values and their native run


class Work(NamedTuple):
    """Of a native plan that goes well."""

    statements: float
    orders: float  # that the engine weighs
    effort: float  # of its scans
    lookups: float
    fetches: float


class CostThreshold(NamedTuple):
    seconds: Work = Work(3e-4, 1e-6, 2e-6, 1e-6, 1e-7)  # for one unit of each kind of work
    planning: float = 0.008  # measured in training. A clock would make the answer depend on the machine's load

    @classmethod
    def fitted(cls, coefficients: Coefficients, planning: float, seen: Sequence[NativeRun] = ()) -> "CostThreshold":
        prior = fit = cls(cls().seconds._replace(effort=coefficients.effort), planning)
        for _ in range(2):
            runs = [(fit.work(graph, values, _LONG_SECONDS), run) for graph, values, run in seen if run.finished]
            short = [(work, run.seconds) for work, run in runs if max(fit.time_of(work), run.seconds) < _LONG_SECONDS]
            fit = cls(fit_coefficients(prior.seconds, short), planning)
        return fit

    def objection(self, graph: ApproximateGraph, values: tuple[str, ...]) -> str:
        """Why the statement is not worth planning, if it is not."""
        limit = _MARGIN * self.planning
        is_simple = graph.is_whole and len(graph.joins.relations) <= _MOST_RELATIONS
        if is_simple and (seconds := self.time_of(self.work(graph, values, limit))) < limit:
            return too_short(seconds)
        return ""

    def time_of(self, work: Work) -> float:
        return sum(each * amount for each, amount in zip(self.seconds, work, strict=True))

    def work(self, graph: ApproximateGraph, values: tuple[str, ...], limit: float) -> Work:
        """It stops adding up as soon as the time is past the limit."""
        work = Work(1.0, orders_weighed(graph.joins, graph.searched), 0.0, 0.0, 0.0)
        steps = graph.steps(values)
        while self.time_of(work) < limit and (step := next(steps, None)):
            fetched = step.sketch.rows if step.is_grouped else step.after
            scan = work._replace(effort=work.effort + step.sketch.effort, fetches=work.fetches + fetched)
            unfiltered = step.after / step.selectivity
            lookup = work._replace(lookups=work.lookups + step.before, fetches=work.fetches + unfiltered)
            work = min(scan, lookup, key=self.time_of) if step.is_indexed and not step.is_grouped else scan
        return work
