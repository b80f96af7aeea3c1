"""DDOS Figure 7: held-out cost against the number of training queries."""

import random
from statistics import fmean

from joinwise.research.job import JobQuery
from joinwise.research.lab import Lab
from joinwise.research.results import Result, chart, over_seeds
from joinwise.research.table1 import entrant

_COUNTS = (5, 25, 50)


def training_queries(lab: Lab) -> Result:
    training, held_out = lab.job.split(0)
    counts = [*(count for count in _COUNTS if count < len(training)), len(training)]

    def some(count: int, seed: int) -> list[JobQuery]:
        chosen = random.Random(seed).sample(training, len(training))[:count]  # a larger set holds the smaller ones
        return [query for query in training if query in chosen]

    figure, axes = chart("training queries", "held-out cost over the exhaustive plan's")
    rows = []
    for name in ("default", "ddos", "dq", "rejoin", "greedy", "quickpick"):
        prepare = entrant(name)
        scores = [[lab.score(prepare(lab, some(n, seed), seed), held_out) for seed in lab.seeds] for n in counts]
        axes.plot(counts, list(map(fmean, scores)), "o-", label=name)
        rows.append([name, *map(over_seeds, scores)])
    axes.legend()
    return Result(["Training queries", *map(str, counts)], rows, figure)
