"""What each rewrite adds: the cheapest plan by cost, with no race, as the rewrites are allowed one after another.

python -m benchmarks.rewrites DB QUERIES...
"""

import sys
from statistics import geometric_mean

from benchmarks.timing import timed
from joinwise.core.space import ORDER_ONLY, Rules
from joinwise.core.tree import Method
from joinwise.cost.physical import Prices
from joinwise.engines import open_engine
from joinwise.estimators.reading import KeyReader
from joinwise.sql.analysis import Analysis
from joinwise.sql.template import template_of
from joinwise.tuning.candidates import Proposer
from joinwise.tuning.styles import Style
from joinwise.workload import read_workload

CAP_SECONDS = 3.0
STEPS = {
    "order alone": ORDER_ONLY,
    "+ hash or probe, for each join": Rules((Method.HASH, Method.PROBE)),
    "+ reductions and semi-joins": Rules((Method.HASH, Method.PROBE), reductions=True),
    "+ keys passed sideways": Rules((Method.HASH, Method.PROBE, Method.KEYS), reductions=True),
}


def main(database: str, *queries: str) -> None:
    engine = open_engine(database)
    reader, prices, offered = (
        KeyReader(engine),
        Prices(**engine.traits.prices),
        {Method.ENGINE, *engine.traits.rules.methods},
    )
    steps = {
        label: Rules(tuple(m for m in rules.methods if m in offered), rules.reductions)
        for label, rules in STEPS.items()
    }
    times: dict[str, list[float]] = {label: [] for label in steps}
    for statement in read_workload(queries).statements:
        template = template_of(statement.text)
        analysis = Analysis(engine, template, template.values())
        proposer = Proposer(engine, analysis, lambda: prices, reader)
        for label, rules in steps.items():
            plan = next(proposer.styled(Style(label, rules, width=12), analysis)).plan(analysis.values)
            seconds = timed(engine, plan, CAP_SECONDS)
            again = (timed(engine, plan, CAP_SECONDS) for _ in range(2 * (seconds < 0.2)))
            times[label].append(min([seconds, *again]))
    for label, own in times.items():
        gain = geometric_mean(base / each for base, each in zip(times["order alone"], own, strict=True))
        print(f"{label:32} {gain:6.2f}x  {sum(own):7.2f} s in all")


if __name__ == "__main__":
    main(*sys.argv[1:])
