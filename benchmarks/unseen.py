"""Measure a trained model on queries that it has never seen, planning time included.

python -m benchmarks.unseen DATA_FOLDER [--engine duckdb] [--budget 15m] [--folds 4] [--tune-seconds 5] [--cap 30]

Each fold trains a new store on the other folds' templates, less one query of each. It then plans its own templates,
which are unseen, and the queries that were left out, which `tune` also gets. The data is loaded into a scratch
database, unless --database names one that holds it already.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, nullcontext
from dataclasses import replace
from itertools import chain
from multiprocessing import get_context
from pathlib import Path
from statistics import geometric_mean, median
from time import perf_counter
from typing import Any

import joinwise
from benchmarks.speed import has_equal_rows, is_accepted, loaded
from benchmarks.timing import CAP_SECONDS, medians
from joinwise.advisor.learned import Learned
from joinwise.advisor.planner import AgentPlanner, propose
from joinwise.advisor.policy import CardinalitySource, Policy
from joinwise.api.planning import Answer
from joinwise.core.engine import Engine
from joinwise.core.pin import Status
from joinwise.core.plan import Plan
from joinwise.core.space import Planner
from joinwise.core.statement import Statement
from joinwise.engines import open_engine
from joinwise.model.storage import load_model
from joinwise.search.exhaustive import Exhaustive
from joinwise.sql.analysis import Analysis
from joinwise.sql.text.template import template_of
from joinwise.store import Store
from joinwise.store.models import ModelFiles
from joinwise.workload import read_workload

Result = dict[str, Any]
Planned = tuple[Plan, float]  # with the seconds that planning took

MODEL = "the model, as shipped"
_RIVAL_PATIENCE = 3  # a rival's run is stopped at this multiple of the native plan's time


def run_command(
    verb: str, database: str, statements: Sequence[Statement], budget: str, store: Path, *options: str
) -> Result:
    with tempfile.TemporaryDirectory() as folder:
        for each in statements:
            Path(folder, f"{each.name}.sql").write_text(each.text)
        start = perf_counter()
        command = [sys.executable, "-m", "joinwise", verb, database, folder, "--budget", budget, "--store", store]
        output = subprocess.run([*command, *options, "--json"], capture_output=True, text=True, check=True).stdout
    return {"seconds": perf_counter() - start, "report": json.loads(output.splitlines()[-1])}


def _plan_alone(database: str, statements: Sequence[Statement], store: Path) -> tuple[list[Answer], Result]:
    answers = joinwise.plan(database, statements, store)
    return answers, {
        "megabytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024,
        "jax": "jax" in sys.modules,
    }


def plan_afresh(database: str, statements: Sequence[Statement], store: Path) -> tuple[list[Answer], Result]:
    """In a new process, which has cached nothing and whose memory is its own."""
    with ProcessPoolExecutor(1, get_context("forkserver")) as pool:
        return pool.submit(_plan_alone, database, statements, store).result()


def rivals_of(store: Path) -> dict[str, tuple[Policy, Planner | None]]:
    """Each answers every query, with no benefit model to hold it back."""
    files = ModelFiles(store)
    policy = replace(Policy.load(files), cardinalities=CardinalitySource.SKETCHED)
    engine = replace(policy, cardinalities=CardinalitySource.ENGINE)
    rivals: dict[str, tuple[Policy, Planner | None]] = {
        "exhaustive search, engine's estimates": (engine, Exhaustive()),
        "adaptive search, engine's estimates": (engine, None),
        "adaptive search, sketches": (policy, None),
    }
    if policy.agent:
        rivals["agent, sketches, trained on cost"] = policy, AgentPlanner(load_model(files.checkpoint))
    if policy.agent and policy.agent.measured:
        rivals["agent, sketches, fine-tuned"] = policy, AgentPlanner(policy.agent)
    return rivals


def plan_as(database: str, policy: Policy, planner: Planner | None, statements: Sequence[Statement]) -> list[Planned]:
    planned = []
    with closing(open_engine(database)) as engine:
        Learned(engine, policy).warm_up()
        for statement in statements:
            start, template = perf_counter(), template_of(statement.text)
            plan = propose(engine, policy, Analysis(engine, template, template.values()), planner).plan
            planned.append((plan, perf_counter() - start))
    return planned


def measured(engine: Engine, statement: Statement, answer: Answer, others: dict[str, Planned], cap: float) -> Result:
    native, ours = Plan(statement.text), Plan(answer.sql, answer.settings)
    times = medians(engine, {"native": native, MODEL: ours if answer.source != "native" else native}, cap)
    limit = min(cap, _RIVAL_PATIENCE * times["native"])
    times |= medians(engine, {name: plan for name, (plan, _) in others.items()}, limit)
    planning = {MODEL: answer.planning_ms / 1000} | {name: seconds for name, (_, seconds) in others.items()}
    template = template_of(statement.text)
    is_checked = answer.source != "native" and times["native"] < 1
    result = {
        "query": statement.name,
        "relations": max(len(block.tables) for block in Analysis(engine, template, template.values()).blocks),
        "source": answer.source,
        "reason": answer.reason,
        "equal": has_equal_rows(engine, native, ours) if is_checked else None,
        "native": times.pop("native"),
        "ways": {name: {"run": seconds, "planning": planning[name]} for name, seconds in times.items()},
    }
    print(f"{statement.name:8}{answer.source:8}{speedup(result, MODEL):8.2f}x", file=sys.stderr)
    return result


def cross_validate(database: str, templates: list[list[Statement]], given: argparse.Namespace, work: Path) -> Result:
    runs, unseen, seen = [], [], []
    agent = ("--agent", given.agent) if given.agent else ()
    for fold in range(given.folds):
        store, held_out = work / f"fold{fold}", templates[fold :: given.folds]
        known = [cases for cases in templates if cases not in held_out]
        left_out = [cases[number % len(cases)] for number, cases in enumerate(known, fold) if len(cases) > 1]
        training = [each for cases in known for each in cases if each not in left_out]
        is_trained = ModelFiles(store).policy.exists()
        run = {"seconds": 0} if is_trained else run_command("train", database, training, given.budget, store, *agent)
        statements = [each for cases in held_out for each in cases]
        answers, process = plan_afresh(database, statements + left_out, store)
        runs.append(run | process)
        by_name = {answer.query: answer for answer in answers}
        unseen += [each | {"fold": fold} for each in beside_rivals(database, held_out, by_name, store, given.cap)]
        seen += beside_tune(database, left_out, by_name, work / "tuned", given)
    return {"runs": runs, "unseen": _with_best_setting(unseen), "seen": seen}


def beside_rivals(
    database: str, templates: list[list[Statement]], answers: dict[str, Answer], store: Path, cap: float
) -> Iterator[Result]:
    """Rivals are measured on one query of each template."""
    chosen = [cases[number % len(cases)] for number, cases in enumerate(templates)]
    rivals = {name: plan_as(database, *rival, chosen) for name, rival in rivals_of(store).items()}
    with closing(open_engine(database)) as engine:
        for statement in chain.from_iterable(templates):
            others: dict[str, Planned] = {}
            if statement in chosen:
                others = {name: planned[chosen.index(statement)] for name, planned in rivals.items()}
                others |= {repr(each): (Plan(statement.text, each), 0.0) for each in engine.traits.alternatives}
            yield measured(engine, statement, answers[statement.name], others, cap)


def beside_tune(
    database: str, statements: list[Statement], answers: dict[str, Answer], store: Path, given: argparse.Namespace
) -> Iterator[Result]:
    """Pins that wait for approval count too, or `tune` would seem to find nothing for the slowest queries."""
    run_command("tune", database, statements, f"{given.tune_seconds * len(statements):.0f}s", store)
    waiting = (pin for pin in Store(store).pins() if pin.status is Status.UNVERIFIED)
    Store(store).put_pins(*(replace(pin, status=Status.ACTIVE) for pin in waiting))
    pinned, _ = plan_afresh(database, statements, store)
    with closing(open_engine(database)) as engine:
        for statement, pin in zip(statements, pinned, strict=True):
            tuned = Plan(pin.sql, pin.settings), pin.planning_ms / 1000 * (pin.source == "pinned")
            yield measured(engine, statement, answers[statement.name], {"tune": tuned}, given.cap)


def _with_best_setting(results: list[Result]) -> list[Result]:
    """For each fold, the one setting that did best on the other folds. Changing nothing is one of them."""
    tried = [each for each in results if len(each["ways"]) > 1]
    for each in tried:
        each["ways"]["{}"] = {"run": each["native"], "planning": 0.0}
    settings = [name for name in tried[0]["ways"] if name.startswith("{")]
    for each in tried:
        others = [other for other in tried if other["fold"] != each["fold"]] or tried
        best = max(settings, key=lambda name: geometric_mean(speedup(other, name) for other in others))
        each["ways"]["the best single setting"] = each["ways"][best]
    return results


def speedup(result: Result, way: str) -> float:
    return float(result["native"] / sum(result["ways"][way].values()))


def table(results: list[Result], ways: Sequence[str]) -> None:
    print(f"| {len(results)} queries | Speed | Without planning | Worst | Under 0.5x | In total | Median planning |")
    print("|---" * 7 + "|")
    for way in ways:
        gains, spent = [speedup(each, way) for each in results], [each["ways"][way] for each in results]
        running = geometric_mean(each["native"] / each["ways"][way]["run"] for each in results)
        total = sum(each["native"] for each in results) / sum(sum(each.values()) for each in spent)
        print(
            f"| {way} | {geometric_mean(gains):.2f}x | {running:.2f}x | {min(gains):.2f}x "
            f"| {sum(gain < 0.5 for gain in gains)} | {total:.2f}x "
            f"| {1000 * median(each['planning'] for each in spent):.1f} ms |"
        )
    print()


def report(run: Result) -> None:
    runs = run["runs"]
    print(f"training: {max(each['seconds'] for each in runs):.0f} s at most")
    print(f"memory: {max(each['megabytes'] for each in runs)} MB; JAX imported: {any(e['jax'] for e in runs)}\n")
    for part in ("unseen", "seen"):
        results = run[part]
        print(f"{part} templates\n")
        compared = [each for each in results if len(each["ways"]) > 1]
        if len(compared) < len(results):
            table(results, [MODEL])
        shared = [way for way in compared[0]["ways"] if all(way in each["ways"] for each in compared)]
        table(compared, [way for way in shared if not way.startswith("{")])
        widest = max(each["relations"] for each in results)
        slowest = max(each["ways"][MODEL]["planning"] for each in results if each["relations"] == widest)
        print(f"answered: {sum(each['source'] == 'model' for each in results)} of {len(results)}")
        print(f"planning at {widest} relations: {1000 * slowest:.0f} ms at most")
        print(f"rows differ: {[each['query'] for each in results if each['equal'] is False] or 'none'}\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--engine", choices=["postgresql", "duckdb"], default="postgresql")
    parser.add_argument("--database")
    parser.add_argument("--budget", default="15m", help="for each run of train")
    parser.add_argument("--agent", help="train this one too, and measure it beside the other planners")
    parser.add_argument("--folds", type=int, default=4)
    parser.add_argument("--tune-seconds", type=float, default=5.0, help="a query")
    parser.add_argument("--cap", type=float, default=CAP_SECONDS, help="seconds at which any run is stopped")
    parser.add_argument("--stores", help="a folder that keeps them, so that a rerun can skip the training")
    parser.add_argument("--output", type=Path)
    given = parser.parse_args()
    with (
        nullcontext(given.database) if given.database else loaded(given.data, given.engine) as database,
        nullcontext(given.stores) if given.stores else tempfile.TemporaryDirectory() as work,
    ):
        by_key: dict[str, list[Statement]] = {}
        with closing(open_engine(database)) as engine:
            for statement in read_workload([given.data / "queries"]).statements:
                if is_accepted(engine, statement):
                    by_key.setdefault(template_of(statement.text).key, []).append(statement)
        run = cross_validate(database, list(by_key.values()), given, Path(work))
    if given.output:
        given.output.write_text(json.dumps(run))
    report(run)


if __name__ == "__main__":
    main()
