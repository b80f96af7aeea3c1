"""Generate counting queries on genes: COUNT(*) over 4 to 7 relations, joined on keys that repeat.

python -m benchmarks.counting DB OUTPUT_FOLDER [--kind mixed|ranges] [--seed N]

The mixed kind often filters on an indexed key. The ranges kind mostly joins 4 tables, each of at most 440,000 rows,
and filters them only by ranges of unindexed columns.
"""

import argparse
import random
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from joinwise.core.engine import Engine
from joinwise.core.plan import Plan
from joinwise.engines import open_engine
from joinwise.estimators.exact import ExactCounter
from joinwise.estimators.reading import KeyReader
from joinwise.estimators.statistics import measured_graph
from joinwise.sql.analysis import Analysis
from joinwise.sql.scans import Scans
from joinwise.sql.text.literals import literal_of
from joinwise.sql.text.template import template_of

QUERIES = 40
# For each kind of query, the fewest and the most rows that it may join.
JOINED_ROWS = {"mixed": (100_000, 30_000_000), "ranges": (10_000, 10_000_000)}
# How many tables the ranges kind joins, in turn. Drawn at random, few larger joins would stay under the most rows.
RANGES_SIZES = (4, 4, 5, 4, 4, 6, 4, 5, 4, 7)
# For each table, the column that holds each kind of key.
KEYS = {
    "alias": {"gene": "_id"},
    "chromosome_locations": {"gene": "_id"},
    "ensembl_trans": {"gene": "_id"},
    "go_bp": {"gene": "_id", "term": "go_id"},
    "go_cc": {"gene": "_id", "term": "go_id"},
    "go_mf": {"gene": "_id", "term": "go_id"},
    "go_mf_all": {"gene": "_id"},
    "omim": {"gene": "_id", "disease": "omim_id"},
    "pfam": {"gene": "_id", "domain": "pfam_id"},
    "prosite": {"gene": "_id", "motif": "prosite_id"},
    "pubmed": {"gene": "_id", "paper": "pubmed_id"},
    "refseq": {"gene": "_id"},
    "ucsc": {"gene": "_id"},
    "uniprot": {"gene": "_id"},
}
# The tables of the ranges kind, each with a column that no index covers.
UNINDEXED = {
    "alias": "alias_symbol",
    "chromosome_locations": "start_location",
    "ensembl_trans": "trans_id",
    "go_bp": "evidence",
    "go_cc": "evidence",
    "go_mf": "evidence",
    "go_mf_all": "evidence",
    "omim": "omim_id",
    "pfam": "pfam_id",
    "prosite": "prosite_id",
    "refseq": "accession",
    "ucsc": "ucsc_id",
    "uniprot": "uniprot_id",
}


def mixed_filter(table: str, alias: str, generator: random.Random) -> str:
    if table.startswith("go_") and generator.random() < 0.7:
        return f"{alias}.evidence = '{generator.choice(['IDA', 'IMP', 'IEA', 'TAS', 'ISS', 'IBA'])}'"
    if table == "chromosome_locations":
        return f"{alias}.seqname = '{generator.randint(1, 22)}'"
    if table == "pubmed":
        start = generator.randint(10, 34)
        return f"{alias}.pubmed_id BETWEEN '{start}' AND '{start + generator.randint(1, 3)}'"
    start = generator.randint(1, 18_000)
    return f"{alias}._id BETWEEN {start} AND {start + generator.choice([300, 1500, 6000])}"


def percentiles(engine: Engine, table: str) -> list[str]:
    """Literals that cut the table's unindexed column into 100 equal parts."""
    column = UNINDEXED[table]
    values: list[str] = []
    parts = f"SELECT {column}, ntile(100) OVER (ORDER BY {column}) AS part FROM {table} WHERE {column} IS NOT NULL"
    query = f"SELECT min({column}) FROM ({parts}) AS parts GROUP BY part ORDER BY part"
    engine.run(Plan(query), timeout=60, sink=lambda rows: values.extend(literal_of(value) for (value,) in rows))
    return values


def range_filter(bounds: dict[str, list[str]], table: str, alias: str, generator: random.Random) -> str:
    low, high = (bounds[table][part] for part in sorted(generator.sample(range(100), 2)))
    return f"{alias}.{UNINDEXED[table]} " + generator.choice([f">= {low}", f"<= {high}", f"BETWEEN {low} AND {high}"])


def random_query(
    names: Sequence[str],
    sizes: Sequence[int],
    random_filter: Callable[[str, str, random.Random], str],
    generator: random.Random,
) -> str:
    tables, joins = [generator.choice(names)], []
    for position in range(1, generator.choice(sizes)):
        partner = generator.randrange(position)
        key = generator.choice(list(KEYS[tables[partner]]))
        tables.append(generator.choice([table for table in names if key in KEYS[table]]))
        joins.append(f"t{position}.{KEYS[tables[-1]][key]} = t{partner}.{KEYS[tables[partner]][key]}")
    filtered = generator.sample(range(len(tables)), generator.randint(1, len(tables) - 1))
    conditions = joins + [random_filter(tables[each], f"t{each}", generator) for each in sorted(filtered)]
    relations = ", ".join(f"{table} AS t{position}" for position, table in enumerate(tables))
    return f"SELECT COUNT(*)\nFROM {relations}\nWHERE " + "\n  AND ".join(conditions)


def joined_rows(engine: Engine, reader: KeyReader, sql: str) -> float:
    template = template_of(sql)
    analysis = Analysis(engine, template, template.values())
    scans = Scans(analysis, analysis.joins[0])
    graph = measured_graph(engine, scans)
    return ExactCounter(reader, scans, graph).rows(graph.everything)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("database")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--kind", choices=JOINED_ROWS, default="mixed")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    engine, generator, written = open_engine(arguments.database), random.Random(arguments.seed), 0
    reader = KeyReader(engine)
    bounds = {table: percentiles(engine, table) for table in UNINDEXED if arguments.kind == "ranges"}
    fewest, most = JOINED_ROWS[arguments.kind]
    arguments.folder.mkdir(parents=True, exist_ok=True)
    while written < QUERIES:
        if arguments.kind == "mixed":
            sql = random_query(list(KEYS), range(4, 8), mixed_filter, generator)
        else:
            size = RANGES_SIZES[written % len(RANGES_SIZES)]
            sql = random_query(list(UNINDEXED), [size], partial(range_filter, bounds), generator)
        if fewest <= (rows := joined_rows(engine, reader, sql)) <= most:
            written += 1
            (arguments.folder / f"c{written:02}.sql").write_text(f"-- {rows:,.0f} joined rows\n{sql};\n")


if __name__ == "__main__":
    main()
