"""What stands in each marked region of the docs, as a function of the saved results."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain, starmap
from statistics import geometric_mean, median
from textwrap import fill
from typing import NamedTuple

from benchmarks import application, interfaces, templates, unseen
from benchmarks.markdown import grid, listed, table
from benchmarks.saved import Saved
from benchmarks.speed import Result
from benchmarks.timing import CAP_SECONDS, gain, total
from joinwise.core.wording import counted, duration
from joinwise.model.heads import HEADS

Render = Callable[..., str]

_NOISE = 1.1  # a plan has to be slower by more than this to count as slower
_NEAR_THE_FIX = 2.0
_README_CASE = "07-limit-wrong-index"
_UNSEEN = {
    "unseen-genes": "PostgreSQL, genes",
    "unseen-lahman": "PostgreSQL, Lahman",
    "unseen-counting": "PostgreSQL, counting queries",
    "unseen-duckdb-genes": "DuckDB, genes",
    "unseen-duckdb-lahman": "DuckDB, Lahman",
}


class Region(NamedTuple):
    needs: tuple[str, ...]  # the benchmarks whose results are its arguments; with none, it gets all that are saved
    render: Render


def _gain_over(rival: str) -> Render:
    return lambda *runs: f"{gain(_queries(*runs), rival):.1f}x"


def _model_gain(way: str) -> Render:
    return lambda run: f"{unseen.mean_speedup(run['queries'], way):.1f}x"


def _gone(run: Saved, setup: str, key: str = "database") -> str:
    return f"{1 - run['setups'][setup][key] / run['setups'][application.AS_IT_WAS][key]:.0%}"


def _example_time(plan: str) -> Render:
    return lambda run: duration(next(each[plan] for each in run["queries"] if each["query"] == _README_CASE))


# Single figures, for the README's sentences. The tables join them below.
REGIONS = {
    "dsb-over-published": Region(("dsb",), _gain_over("published")),
    "sqlstorm-over-native": Region(("sqlstorm",), _gain_over("native")),
    "sqlstorm-queries": Region(("sqlstorm",), lambda run: str(len(run["queries"]))),
    "genes-and-lahman-over-oracle": Region(("genes", "lahman"), _gain_over("oracle")),
    "held-out-over-oracle": Region(("held-out-genes", "held-out-lahman"), _gain_over("oracle")),
    "held-out-over-native": Region(("held-out-genes", "held-out-lahman"), _gain_over("native")),
    "held-out-duckdb-over-native": Region(("held-out-duckdb",), _gain_over("native")),
    "held-out-near-the-fix": Region(("held-out-reports",), lambda run: _near_the_fix(run["queries"])),
    "application-pins": Region(("application",), lambda run: _gone(run, application.PINS)),
    "application-indexes": Region(("application",), lambda run: _gone(run, application.BOTH)),
    **{f"example-{plan}": Region(("field",), _example_time(plan)) for plan in ("native", "joinwise")},
    **{f"{name}-by-{way}": Region((name,), _model_gain(way)) for name in _UNSEEN for way in ("search", "learned")},
}


def region(name: str, *needs: str) -> Callable[[Render], Render]:
    def register(render: Render) -> Render:
        REGIONS[name] = Region(needs, render)
        return render

    return register


@region("runs")
def _runs(results: Mapping[str, Saved]) -> str:
    names = defaultdict(list)
    for name, run in results.items():
        machine = "{processor}, {cores_used} of {cores} cores, {memory_gb} GB".format_map(run["machine"])
        names[run["commit"][:7], machine].append(f"`{name}`")
    rows = ([", ".join(each), *conditions] for conditions, each in names.items())
    return table(["Benchmarks", "Commit", "Machine"], rows, text_columns=3)


@region("oracle", "genes", "lahman", "counting")
def _oracle(genes: Saved, lahman: Saved, counting: Saved) -> str:
    return _over_oracle(genes, lahman, Counting=counting)


@region("held-out-oracle", "held-out-genes", "held-out-lahman")
def _held_out_oracle(genes: Saved, lahman: Saved) -> str:
    return _over_oracle(genes, lahman)


@region("defaults", "defaults")
def _defaults(run: Saved) -> str:
    queries = run["queries"]
    row = ["Lahman", _times(gain(queries, "oracle")), *_totals(queries, "oracle", "joinwise")]
    return _block(table(["Queries", "Over the oracle", "Oracle in all", "joinwise in all"], [row]), _losses(queries))


@region("dsb", "dsb")
def _dsb(run: Saved) -> str:
    queries = run["queries"]
    *others, best = sorted(queries, key=lambda each: gain([each], "published"))
    row = ["DSB", len(queries), _times(gain(queries, "published")), *_totals(queries, "published", "joinwise")]
    return _block(
        table(["Queries", "", "Over the best published rewrite", "Published in all", "joinwise in all"], [row]),
        f"One query gains {_times(gain([best], 'published'))},",
        f"and without it the mean is {_times(gain(others, 'published'))}.",
        _behind(queries, "published", "A published rewrite"),
        _losses(queries),
    )


@region("sqlstorm", "sqlstorm")
def _sqlstorm(run: Saved) -> str:
    return _over_native({"SQLStorm": run})


@region("duckdb", "held-out-duckdb", "duckdb-genes", "duckdb-counting")
def _duckdb(held_out: Saved, genes: Saved, counting: Saved) -> str:
    return _over_native({"Genes, held out": held_out, "Genes": genes, "Counting": counting})


@region("spark", "spark")
def _spark(run: Saved) -> str:
    return _over_native({"Genes": run})


@region("reports", "held-out-reports", "reports", "outside-reports")
def _reports(*runs: Saved) -> str:
    def row(label: str, cases: Sequence[Result]) -> list[str]:
        missed = ", ".join(sorted((each["query"].partition("-")[0] for each in _misses(cases)), key=int))
        return [label, missed, _near_the_fix(cases), _times(gain(cases, "native")), _times(gain(cases, "fix"))]

    labels = ("`benchmarks/held_out/reports/`", "`benchmarks/reports/`", "The others")
    rows = (row(label, run["queries"]) for label, run in zip(labels, runs, strict=True))
    header = ["Cases", "Missed", "Within 2x of the fix", "Over native", "Over the fix"]
    return _block(table(header, rows, 2), _losses(_queries(*runs)))


@region("indexed", "indexed")
def _indexed(run: Saved) -> str:
    cases = run["queries"]
    misses = [
        f"`{each['query']}`"
        for each in cases
        if each["ours"] > _NEAR_THE_FIX * each["fix"] or each["indexes"] > each["fix_indexes"] + 1
    ]
    return _block(
        "",
        f"In {len(cases) - len(misses)} of {len(cases)}, joinwise ends within 2x of the fix,",
        "with at most one index more.",
        *([f"It misses {listed(misses)}."] if misses else []),
        f"The slowest advice took {duration(max(each['seconds'] for each in cases))}.",
    )


@region("field", "field")
def _field(run: Saved) -> str:
    def row(case: Result) -> list[str]:
        ours = duration(case["joinwise"]) if case["is_pinned"] else "left native"
        return [f"`{case['query']}`", *_totals([case], "native", "fix"), ours, f"{case['tuning_seconds']:.1f} s"]

    header = ["Case", "Native", "The fix", "joinwise", "Tuning took"]
    return _block(table(header, map(row, run["queries"])), _losses(run["queries"]))


@region("templates", "templates-genes", "templates-lahman")
def _templates(genes: Saved, lahman: Saved) -> str:
    def row(label: str, queries: Sequence[Result]) -> list[str]:
        gains = list(map(templates.speedup, queries))
        pinned = f"{sum(each['source'] == 'pinned' for each in queries)} of {len(queries)}"
        return [label, pinned, *map(_times, (geometric_mean(gains), gain(queries, "native", "ours"), min(gains)))]

    header = ["Other values of a tuned template", "Pinned", "Over native", "Without planning", "The worst"]
    queries = _queries(genes, lahman)
    return _block(
        table(header, [row("Genes", genes["queries"]), row("Lahman", lahman["queries"])]),
        f"`plan` takes a median of {duration(median(each['planning'] for each in queries))}.",
        _rows_compared(queries),
    )


@region("unseen", *_UNSEEN)
def _unseen(*runs: Saved) -> str:
    def cells(queries: Sequence[Result]) -> Iterator[str]:
        for way in ("search", "learned"):
            yield _times(unseen.mean_speedup(queries, way))
            yield _times(unseen.speedup_without_planning(queries, way))
            yield f"{len(unseen.regressions(queries, way))} of {len(queries)}"

    further = ["Without planning", "Over 1.5x + 5 ms slower"]
    rows = ([label, *cells(run["queries"])] for label, run in zip(_UNSEEN.values(), runs, strict=True))
    return _block(table(["Data", "`search`", *further, "`learned`", *further], rows), _rows_compared(_queries(*runs)))


@region("unseen-planning", *_UNSEEN)
def _unseen_planning(*runs: Saved) -> str:
    header = ["Median planning by `search`", "New template", "Known, with other constants"]
    pairs = zip(_UNSEEN.values(), runs, strict=True)
    rows = ([label, *unseen.planning_times(run["queries"], "search")] for label, run in pairs)
    return table([*header, "Known, with the same constants"], rows)


@region("unseen-heads", *_UNSEEN)
def _unseen_heads(*runs: Saved) -> str:
    def share(head: str, queries: Sequence[Result]) -> str:
        return _times(unseen.mean_speedup(queries, "learned") / unseen.mean_speedup(queries, unseen.less(head)))

    rows = ([head.capitalize(), *(share(head, run["queries"]) for run in runs)] for head in HEADS)
    return table(["Head", *_UNSEEN.values()], rows)


@region("unseen-tuning", "unseen-lahman")
def _unseen_tuning(run: Saved) -> str:
    shares = run["tuning"]
    return _block(
        "",
        f"On Lahman, `tune` in a quarter of 3 s a query reaches {shares['a quarter, with the model']:.0%} of the full",
        f"result's speed with a model in the store, and {shares['a quarter']:.0%} without one.",
    )


@region("discovery", "discovery", "discovery-superuser")
def _discovery(reader: Saved, superuser: Saved) -> str:
    def row(label: str, queries: Sequence[Result]) -> list[object]:
        gone = 1 - total(queries, "ours") / total(queries, "native")
        served = sum(each["served"] for each in queries)
        worst = max(each["ours"] / each["native"] for each in queries)
        return [label, len(queries), served, *_totals(queries, "native", "ours"), f"{gone:.0%}", f"{worst:.2f}x"]

    ended = {each["query"][:-1] for each in reader["queries"] if each["native"] < reader["cap"]}
    recorded = [each for each in reader["queries"] if each["query"][:-1] in ended]
    header = [
        "`tune` runs as",
        "Queries",
        "Served",
        "Native in all",
        "Through the proxy",
        "Time gone",
        "Worst slowdown",
    ]
    rows = [
        row("A superuser", superuser["queries"]),
        row("A reader", reader["queries"]),
        row("A reader, counting only the templates that the server recorded", recorded),
    ]
    estimates = f"{superuser['estimated_share']:.0%} as a superuser, and {reader['estimated_share']:.0%} as a reader"
    return _block(
        table(header, rows),
        f"Of the time that it could see, `tune` estimated that it would remove {estimates}.",
        _rows_compared(_queries(reader, superuser)),
    )


@region("application", "application")
def _application(run: Saved) -> str:
    setups = run["setups"]

    def row(label: str, setup: Result) -> list[object]:
        times = ([duration(setup[key]), _gone(run, label, key)] for key in ("database", "wait"))
        return [label, *chain(*times), len(setup["slower"]), setup["other_pages"]]

    header = ["", "The database's time", "Gone", "The application's wait for SQL", "Gone"]
    return _block(
        table([*header, "Texts that are 1.5x slower", "Pages that differ"], starmap(row, setups.items())),
        f"The pages send {run['calls']:,} calls of {run['texts']} different texts.",
        f"Without indexes, `tune` had {run['budget']} s, pinned {run['pinned']} of the {run['found']} statements",
        "that it found, and estimated that",
        f"{run['estimated_share']:.0%} of the time would go. {run['indexes']} indexes were advised.",
    )


@region("large-joins", "large-joins")
def _large_joins(run: Saved) -> str:
    def row(join: Result) -> list[str]:
        native = duration(join["native"]) if join["native"] < CAP_SECONDS else f"over {CAP_SECONDS:.0f} s"
        tuned = [duration(join["joinwise"]), _times(gain([join], "native"))] if join["is_pinned"] else ["no pin", ""]
        return [join["query"].capitalize(), duration(join["planning"]), native, *tuned, f"{join['tuning']:.0f} s"]

    return table(["Join", "Planning", "Native", "Tuned", "Gain", "Tuning"], map(row, run["queries"]))


@region("growth", "growth")
def _growth(run: Saved) -> str:
    def row(each: Result) -> list[str]:
        return [
            each["query"],
            f"{each['rows'] / 1e6:.0f} million",
            f"{each['budget']} s",
            f"{each['pinned']} of {each['tuned']}",
            _times(each["gain"]),
            *_totals([each], "median_overhead", "total_overhead"),
            f"{each['megabytes']:,} MB",
        ]

    header = ["Data", "Rows", "Budget", "Pinned", "Gain", "Median overhead", "Total overhead", "Peak memory"]
    return table(header, map(row, run["queries"]))


@region("workloads", "workloads")
def _workloads(run: Saved) -> str:
    kinds = {"sql": "`.sql` file", "log": "stderr log", "csv": "csvlog", "json": "jsonlog"}

    def row(file: Result) -> list[str]:
        label = f"{kinds[file['query'].partition('.')[2]]}, {file['bytes'] / 1e6:.0f} MB"
        return [label, f"{file['statements']:,}", duration(file["seconds"]), f"{file['megabytes']} MB"]

    return table(["Input", "Statements", "CPU time", "Peak memory of the process"], map(row, run["queries"]))


@region("hooks", "hooks")
def _hooks(run: Saved) -> str:
    drivers = {
        "psycopg": "psycopg",
        "psycopg, in a transaction": "In a transaction",
        "client-side": "Client-side cursor, as in Django",
        "client-side, transaction": "That, in a transaction",
        "DuckDB": "DuckDB",
    }
    cases = {  # by how their names begin
        "no pin, parameters": "No pin, a text seen before",
        "no pin, new numbers": "No pin, such a text with other digits",
        "no pin, new template": "No pin, a new text of 200 bytes",
        "no pin, new, 2 kB": "No pin, a new text of 2 kB",
        "no pin for these values": "Its template is pinned for other values",
        "pin with no setting": "A pin without settings",
        "pin, ": "A pin with settings",
    }

    def cell(case: str, driver: str) -> str:
        found = [each for each in run["added"] if each["driver"] == driver and each["case"].startswith(case)]
        times = sorted(round(each["microseconds"]) for each in found)
        return " to ".join(dict.fromkeys([f"{times[0]:,}", f"{times[-1]:,}"])) + " µs"

    rows = ([label, *(cell(case, driver) for driver in drivers)] for case, label in cases.items())
    return _block(
        table(["Statement", *drivers.values()], rows),
        "Importing the hook from byte-code takes {psycopg:.0f} ms after psycopg and {duckdb:.0f} ms".format_map(
            run["import_ms"]
        ),
        "after DuckDB. A process's first connection reads the pins, which takes",
        f"{run['first_connection_seconds']:.1f} s for 10,000.",
    )


@region("proxy-throughput", "proxy")
def _proxy_throughput(run: Saved) -> str:
    cells = {
        (each["mode"].capitalize(), counted(each["clients"], "client")): f"{each['share']:.0%}"
        for each in run["throughput"]
    }
    return grid("Query mode", cells)


@region("proxy-latency", "proxy")
def _proxy_latency(run: Saved) -> str:
    rows = {"query": "A simple query", "unnamed statement": "An unnamed statement"}
    rows["named statement"] = "A named statement"
    columns = {"unpinned": "No pin", "pinned": "A pin", "pinned, in a transaction": "A pin, in a transaction"}
    shown = (each for each in run["latency"] if each["kind"] in columns)
    cells = {(rows[each["case"]], columns[each["kind"]]): f"{each['microseconds']:,.0f} µs" for each in shown}
    return grid("Statement", cells)


@region("proxy-memory", "proxy")
def _proxy_memory(run: Saved) -> str:
    return table(["After", "Memory"], ([each["after"], f"{each['megabytes']:.0f} MB"] for each in run["memory"]))


@region("interfaces", "interfaces")
def _interfaces(run: Saved) -> str:
    return interfaces.table(run["runs"])


def _over_oracle(genes: Saved, lahman: Saved, **others: Saved) -> str:
    def row(label: str, *runs: Saved) -> list[str]:
        queries = _queries(*runs)
        search, tuning = (total(runs, key) for key in ("search_seconds", "tuning_seconds"))
        return [
            label,
            *(_times(gain(queries, rival)) for rival in ("oracle", "native")),
            *_totals(queries, "native", "oracle", "joinwise"),
            f"{search:.0f} s",
            f"{tuning:.0f} s, {max(each['tuning_megabytes'] for each in runs)} MB",
        ]

    header = ["Queries", "Over the oracle", "Over native", "Native in all", "Oracle in all", "joinwise in all"]
    runs = {"Genes": genes, "Lahman": lahman} | others
    rows = [row("**Genes and Lahman**", genes, lahman), *(row(label, run) for label, run in runs.items())]
    queries = _queries(*runs.values())
    return _block(
        table([*header, "The oracle's search", "`tune`"], rows),
        _behind(queries, "oracle", "The oracle"),
        _losses(queries),
    )


def _over_native(runs: Mapping[str, Saved]) -> str:
    def row(label: str, queries: Sequence[Result]) -> list[object]:
        pinned = sum(each["is_pinned"] for each in queries)
        return [label, len(queries), pinned, _times(gain(queries, "native")), *_totals(queries, "native", "joinwise")]

    header = ["Queries", "", "Pinned", "Over native", "Native in all", "joinwise in all"]
    rows = (row(label, run["queries"]) for label, run in runs.items())
    return _block(table(header, rows), _losses(_queries(*runs.values())))


def _misses(cases: Sequence[Result]) -> list[Result]:
    return [each for each in cases if each["joinwise"] > _NEAR_THE_FIX * each["fix"]]


def _near_the_fix(cases: Sequence[Result]) -> str:
    return f"{len(cases) - len(_misses(cases))} of {len(cases)}"


def _behind(queries: Sequence[Result], rival: str, subject: str, ours: str = "joinwise") -> str:
    leads = sorted(lead for each in queries if (lead := each[ours] / each[rival]) > _NOISE)
    if not leads:
        return f"{subject} is never more than 10% ahead."
    return f"{subject} is more than 10% ahead on {len(leads)} of {len(queries)}, by up to {_times(leads[-1])}."


def _losses(queries: Sequence[Result], ours: str = "joinwise") -> str:
    return f"{_behind(queries, 'native', 'The native plan', ours)} {_rows_compared(queries)}"


def _rows_compared(queries: Sequence[Result]) -> str:
    differing = [f"`{each['query']}`" for each in queries if each["equal"] is False]
    verdict = f"**The rows differed on {listed(differing)}.**" if differing else "No rows differed."
    if slow := sum(each["equal"] is None for each in queries):
        return f"{verdict} On {slow} of {len(queries)}, the original was too slow for them to be compared."
    return verdict


def _queries(*runs: Saved) -> list[Result]:
    return [each for run in runs for each in run["queries"]]


def _totals(queries: Sequence[Result], *plans: str) -> list[str]:
    return [duration(total(queries, plan)) for plan in plans]


def _times(ratio: float) -> str:
    return f"{ratio:.0f}x" if ratio >= 100 else f"{ratio:#.3g}x" if ratio >= 1 else f"{ratio:.2f}x"


def _block(above: str, *sentences: str) -> str:
    return f"{above}\n\n{fill(' '.join(sentences), 120, break_on_hyphens=False)}".lstrip()
