"""What a rule gains: a query whose pin used it is tuned again without it, and both plans are timed in turns.

python -m benchmarks.ablation DB FOLDER [SECONDS]
"""

import sys
import tempfile
from collections import defaultdict
from contextlib import closing
from dataclasses import dataclass, field

import joinwise
from benchmarks.timing import medians
from joinwise.core.plan import Plan
from joinwise.core.statement import Statement
from joinwise.engines import open_engine
from joinwise.sql.rules import RULE_NAMES
from joinwise.sql.text.template import template_of
from joinwise.store import Store
from joinwise.workload import read_workload

_CLEAR_GAIN, _MOST_QUERIES = 1.5, 3


@dataclass
class Ablation:
    """A rule is measured until it has shown a clear gain, or on a few queries."""

    rules: list[str]  # if empty, all
    seconds_per_query: float
    gains: dict[str, dict[str, float]] = field(default_factory=lambda: defaultdict(dict))

    def add(self, database: str, statement: Statement, store: str, name: str) -> None:
        template = template_of(statement.text)
        pins = [pin for pin in Store(store).pins() if (pin.template, pin.values) == (template.key, template.values())]
        for rule in (each for each in self.rules or RULE_NAMES if pins and each in pins[0].rules):
            seen = self.gains[rule]
            if len(seen) < _MOST_QUERIES and max(seen.values(), default=0) < _CLEAR_GAIN:
                seen[name] = self._gain(database, statement, pins[0].plan(), rule)
                print(f"{rule} gains {seen[name]:.2f}x on {name}", flush=True)

    def _gain(self, database: str, statement: Statement, plan: Plan, rule: str) -> float:
        with tempfile.TemporaryDirectory() as store:
            joinwise.tune(database, statement, self.seconds_per_query, store, disabled_rules=[rule])
            (answer,) = joinwise.plan(database, statement, store)
        with closing(open_engine(database)) as engine:
            times = medians(engine, {"with": plan, "without": Plan(answer.sql, answer.settings)})
        return times["without"] / times["with"]


def main(database: str, folder: str, seconds: str = "6") -> None:
    """Each file in the folder has the name of the rule that its query is for."""
    for statement in read_workload([folder]).statements:
        with tempfile.TemporaryDirectory() as store:
            (outcome,) = joinwise.tune(database, statement, float(seconds), store)
            ablation = Ablation([statement.name], float(seconds))
            ablation.add(database, statement, store, statement.name)
        if not ablation.gains[statement.name]:
            print(f"{statement.name} is not used by the best plan ({outcome.verdict}: {outcome.reason})")


if __name__ == "__main__":
    main(*sys.argv[1:])
