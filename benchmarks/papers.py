"""Time exhaustive search, DDOS's training and the learned estimator on the Join Order Benchmark.

python -m benchmarks.papers JOB_FOLDER

Times are processor time over all threads. On one idle core that is also the wall time.
"""

import resource
import sys
from pathlib import Path
from statistics import geometric_mean
from time import process_time

from joinwise.model.features import basic_features
from joinwise.model.recipe import AGENTS
from joinwise.model.representation import LearnedSizes
from joinwise.research.job import Job, load_job
from joinwise.research.lab import true_cost
from joinwise.search.exhaustive import Exhaustive
from joinwise.training.environment import Problem
from joinwise.training.loop import train
from joinwise.training.representation import Example, train_representation

EPISODES = 20_000


def time_exhaustive(job: Job) -> dict[str, float]:
    seconds, costs = {}, {}
    for query in job.queries:
        started = process_time()
        costs[query.name] = true_cost(query, Exhaustive().plan(query.truth)[0].tree)
        seconds[query.name] = process_time() - started
    slowest = max(seconds, key=seconds.__getitem__)
    print(f"exhaustive: {sum(seconds.values()):.2f} s in all; {slowest} is slowest at {1000 * seconds[slowest]:.0f} ms")
    return costs


def time_ddos(job: Job, least_costs: dict[str, float]) -> None:
    training, held_out = job.split(0)
    started = process_time()
    model = train(AGENTS["ddos"], [Problem(q.truth) for q in training], EPISODES, vocabulary=job.vocabulary).model
    seconds = process_time() - started
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    ratio = geometric_mean(true_cost(q, model.plan(q.truth)[0].tree) / least_costs[q.name] for q in held_out)
    print(f"ddos: {EPISODES:,} episodes in {seconds:.0f} s and {peak:.0f} MB; {ratio:.2f} on the first fold")


def time_estimator(job: Job) -> None:
    examples = [Example(basic_features(q.known.estimator, job.vocabulary), q.true_rows) for q in job.queries]
    representation = train_representation(examples).representation
    started = process_time()
    for features, cardinalities in examples:
        learned = LearnedSizes(representation, features)
        for relations in cardinalities:
            learned.rows(relations)
    rate = sum(len(cardinalities) for _, cardinalities in examples) / (process_time() - started)
    print(f"learned estimator: {rate:,.0f} sub-joins a second")


if __name__ == "__main__":
    benchmark = load_job(Path(sys.argv[1]))
    time_ddos(benchmark, time_exhaustive(benchmark))
    time_estimator(benchmark)
