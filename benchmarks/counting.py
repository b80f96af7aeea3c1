"""Generate counting queries on genes: COUNT(*) over 4 to 7 relations, joined on keys that repeat.

python -m benchmarks.counting DB OUTPUT_FOLDER [--seed N]
"""

import argparse
import random
from pathlib import Path

from joinwise.core.engine import Engine
from joinwise.engines import open_engine
from joinwise.estimators.exact import ExactCounter
from joinwise.estimators.reading import KeyReader
from joinwise.estimators.statistics import measured_graph
from joinwise.sql.analysis import Analysis
from joinwise.sql.scans import Scans
from joinwise.sql.text.template import template_of

QUERIES = 40
FEWEST_ROWS, MOST_ROWS = 100_000, 30_000_000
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


def random_filter(table: str, alias: str, generator: random.Random) -> str:
    if table.startswith("go_") and generator.random() < 0.7:
        return f"{alias}.evidence = '{generator.choice(['IDA', 'IMP', 'IEA', 'TAS', 'ISS', 'IBA'])}'"
    if table == "chromosome_locations":
        return f"{alias}.seqname = '{generator.randint(1, 22)}'"
    if table == "pubmed":
        start = generator.randint(10, 34)
        return f"{alias}.pubmed_id BETWEEN '{start}' AND '{start + generator.randint(1, 3)}'"
    start = generator.randint(1, 18_000)
    return f"{alias}._id BETWEEN {start} AND {start + generator.choice([300, 1500, 6000])}"


def random_query(generator: random.Random) -> str:
    tables, joins = [generator.choice(list(KEYS))], []
    for position in range(1, generator.randint(4, 7)):
        partner = generator.randrange(position)
        key = generator.choice(list(KEYS[tables[partner]]))
        tables.append(generator.choice([table for table in KEYS if key in KEYS[table]]))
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
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    engine, generator, written = open_engine(arguments.database), random.Random(arguments.seed), 0
    reader = KeyReader(engine)
    arguments.folder.mkdir(parents=True, exist_ok=True)
    while written < QUERIES:
        sql = random_query(generator)
        if FEWEST_ROWS <= (rows := joined_rows(engine, reader, sql)) <= MOST_ROWS:
            written += 1
            (arguments.folder / f"c{written:02}.sql").write_text(f"-- {rows:,.0f} joined rows\n{sql};\n")


if __name__ == "__main__":
    main()
