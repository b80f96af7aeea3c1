"""Measure how `tune`'s own time and memory grow with the data.

python -m benchmarks.growth multiply GENES_FOLDER TIMES NEW_FOLDER
python -m benchmarks.growth tune BUDGET DATABASE QUERIES...

The first copies every gene, with all its rows, under new keys. The ontology stays as it is, so each term has that many
times its genes and the skew is kept. The second prints one row of a table.
"""

import resource
import shutil
import sys
from pathlib import Path
from statistics import geometric_mean, median
from tempfile import TemporaryDirectory

import duckdb

import joinwise
from benchmarks.datasets import tables_in

_OF_TERMS = ("go_term", "go_synonym", "_parents", "_offspring")  # their `_id` is not a gene
_KEYS_APART = 1_000_000
_NAMING_A_GENE = ("gene_id", "pubmed_id")


def multiply(genes: Path, times: int, folder: Path) -> None:
    (folder / "tables").mkdir(parents=True)
    shutil.copyfile(genes / "indexes.sql", folder / "indexes.sql")
    for table in tables_in(genes):
        source = duckdb.read_parquet(str(table))
        if "_id" in source.columns and not table.stem.endswith(_OF_TERMS):
            changes = [f"CAST(_id + {_KEYS_APART} * copy AS integer) AS _id"]
            changes += [f"concat({name}, '.', copy) AS {name}" for name in _NAMING_A_GENE if name in source.columns]
            copies = f"SELECT source.* REPLACE ({', '.join(changes)}) FROM source, range({times}) AS copies(copy)"
            source = source.query("source", f"{copies} ORDER BY _id")
        source.write_parquet(str(folder / "tables" / table.name))


def tune(budget: str, database: str, queries: list[str]) -> None:
    """The overhead is the time from a statement's turn to its first candidate: reading keys, counting and searching."""
    with TemporaryDirectory() as store:
        outcomes = joinwise.tune(database, queries, budget, store)
    overheads = [each.attempts[0].at - each.attempts[0].seconds for each in outcomes if each.attempts]
    pinned = [each for each in outcomes if each.verdict == "pinned"]
    gain = geometric_mean((each.speedup or 1) if each in pinned else 1 for each in outcomes)
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    print("| Queries | Raced | Pinned | Gain | Median overhead | Total overhead | Peak memory |")
    print(
        f"| {len(outcomes)} | {len(overheads)} | {len(pinned)} | {gain:.2f}x "
        f"| {median(overheads):.2f} s | {sum(overheads):.1f} s | {megabytes:,} MB |"
    )


if __name__ == "__main__":
    if sys.argv[1] == "multiply":
        multiply(Path(sys.argv[2]), int(sys.argv[3]), Path(sys.argv[4]))
    else:
        tune(sys.argv[2], sys.argv[3], sys.argv[4:])
