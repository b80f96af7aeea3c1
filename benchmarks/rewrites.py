"""What each rewrite adds: the cheapest plan by cost, with no race, as the rewrites are allowed one after another.

python -m benchmarks.rewrites DB QUERIES...
"""

import sys
from statistics import geometric_mean

from benchmarks.timing import timed
from joinwise.core.space import ORDER_ONLY, Operators
from joinwise.core.tree import Method
from joinwise.cost.physical import Coefficients
from joinwise.engines import open_engine
from joinwise.estimators.reading import KeyReader
from joinwise.optimizer.candidates import Proposer
from joinwise.optimizer.strategies import Strategy
from joinwise.sql.analysis import Analysis
from joinwise.sql.text.template import template_of
from joinwise.workload import read_workload

CAP_SECONDS = 3.0
STEPS = {
    "order alone": ORDER_ONLY,
    "+ hash or probe, for each join": Operators((Method.HASH, Method.LOOKUP)),
    "+ reductions and semi-joins": Operators((Method.HASH, Method.LOOKUP), partial_aggregation=True),
    "+ keys passed sideways": Operators(
        (Method.HASH, Method.LOOKUP, Method.SEMI_JOIN_REDUCTION), partial_aggregation=True
    ),
}


def main(database: str, *queries: str) -> None:
    engine = open_engine(database)
    reader, coefficients, offered = (
        KeyReader(engine),
        Coefficients(**engine.traits.coefficients),
        {Method.ENGINE, *engine.traits.operators.methods},
    )
    steps = {
        label: Operators(tuple(m for m in rules.methods if m in offered), rules.partial_aggregation)
        for label, rules in STEPS.items()
    }
    times: dict[str, list[float]] = {label: [] for label in steps}
    for statement in read_workload(queries).statements:
        template = template_of(statement.text)
        analysis = Analysis(engine, template, template.values())
        proposer = Proposer(engine, analysis, lambda: coefficients, reader)
        for label, rules in steps.items():
            plan = next(proposer.styled(Strategy(label, rules, width=12), analysis)).plan(analysis.values)
            seconds = timed(engine, plan, CAP_SECONDS)
            again = (timed(engine, plan, CAP_SECONDS) for _ in range(2 * (seconds < 0.2)))
            times[label].append(min([seconds, *again]))
    for label, own in times.items():
        gain = geometric_mean(base / each for base, each in zip(times["order alone"], own, strict=True))
        print(f"{label:32} {gain:6.2f}x  {sum(own):7.2f} s in all")


if __name__ == "__main__":
    main(*sys.argv[1:])
