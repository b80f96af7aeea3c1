"""The Join Order Benchmark, as join graphs with recorded sizes."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from joinwise.core.bits import bits_of
from joinwise.core.errors import UsageError
from joinwise.core.graph import JoinGraph, Relation
from joinwise.core.space import PlanSpace
from joinwise.cost.cout import COut
from joinwise.estimators.recorded import RecordedSizes
from joinwise.model.vocabulary import Vocabulary

FOLDS = 4


@dataclass(frozen=True, eq=False)
class Query:
    name: str
    known: PlanSpace  # all that a planner may see of a held-out query
    truth: PlanSpace
    true_rows: Mapping[int, float]
    filters: Sequence[Sequence[str]]  # the text of each relation's

    @property
    def template(self) -> int:
        return _sort_key(self.name)[0]


@dataclass(frozen=True)
class Job:
    queries: Sequence[Query]
    vocabulary: Vocabulary
    estimated: bool  # planners see PostgreSQL's estimates, not true sizes
    digest: str  # of the data, so that saved work is not reused for other data

    def split(self, fold: int) -> tuple[list[Query], list[Query]]:
        """The training and the held-out queries. Templates are dealt to the folds in turn."""
        held_out = sorted({query.template for query in self.queries})[fold::FOLDS]
        return (
            [query for query in self.queries if query.template not in held_out],
            [query for query in self.queries if query.template in held_out],
        )


class _Record(NamedTuple):
    name: str
    aliases: list[str]
    tables: list[str]
    filters: list[list[str]]
    edges: list[tuple[int, int]]
    true_rows: dict[int, float]
    known_rows: dict[int, float]


def load_job(folder: Path, estimated: bool = False) -> Job:
    pattern = "postgres_estimates/*.json" if estimated else "true_rows/*.csv"
    try:
        names = sorted((path.stem for path in folder.glob(pattern)), key=_sort_key)
        if len({_sort_key(name)[0] for name in names}) < FOLDS:
            raise UsageError(f"{folder / pattern} must match queries of at least {FOLDS} templates")
        records = [_read(folder, name, estimated) for name in names]
        schema = _schema((folder / "schema.sql").read_text())
        table_rows = _table_rows(records)
    except (OSError, ValueError, LookupError) as error:
        raise UsageError(f"cannot read the Join Order Benchmark in {folder}: {error!r}") from error
    queries = [_query(record, table_rows) for record in records]
    vocabulary = Vocabulary.of((query.known.graph for query in queries), schema)
    return Job(queries, vocabulary, estimated, sha256(repr((records, schema)).encode()).hexdigest())


def _sort_key(name: str) -> tuple[int, str]:
    return int(re.sub(r"\D+$", "", name)), name


def _read(folder: Path, name: str, estimated: bool) -> _Record:
    _, names, pairs, *lines = (folder / "true_rows" / f"{name}.csv").read_text().strip().splitlines()
    aliases, ends = names.split(), [int(end) for end in pairs.split()]
    true_rows = known_rows = {int(bits): float(rows) for bits, rows in map(str.split, lines)}
    if estimated:
        recorded = json.loads((folder / "postgres_estimates" / f"{name}.json").read_text())
        column = recorded["subset_columns"].index("pg_estimate")
        known_rows = {bits_of(map(aliases.index, row[0])): float(row[column]) for row in recorded["subsets"]}
    tables, filters = _parse((folder / "queries" / f"{name}.sql").read_text())
    return _Record(
        name,
        aliases,
        [tables[alias] for alias in aliases],
        [filters[alias] for alias in aliases],
        list(zip(ends[::2], ends[1::2], strict=True)),
        true_rows,
        known_rows,
    )


def _parse(text: str) -> tuple[dict[str, str], dict[str, list[str]]]:
    """Each alias's table and filters. The benchmark is laid out with one condition to a line that starts `  AND`."""
    sources, where = text.split("\nFROM ")[1].split("\nWHERE ")
    tables = {alias: table for table, alias in re.findall(r"(\w+) AS (\w+)", sources)}
    filters: dict[str, list[str]] = {alias: [] for alias in tables}
    for condition in where.rstrip("; \n").split("\n  AND "):
        mentioned = set(re.findall(r"(\w+)\.[a-z]", re.sub(r"'[^']*'", "", condition)))
        if len(mentioned) == 1:
            alias = mentioned.pop()
            filters[alias].append(" ".join(re.sub(rf"\b{alias}\.", "", condition).split()))
    return tables, filters


def _schema(text: str) -> dict[str, list[str]]:
    definitions = re.findall(r"CREATE TABLE (\w+) \((.*?)\);", text, re.DOTALL)
    return {table: re.findall(r"^\s+(\w+)", columns, re.MULTILINE) for table, columns in definitions}


def _table_rows(records: Iterable[_Record]) -> dict[str, float]:
    """There is no catalogue, so a table's size is the most that any query is known to read of it."""
    rows: dict[str, float] = {}
    for record in records:
        for index, table in enumerate(record.tables):
            rows[table] = max(rows.get(table, 1.0), record.known_rows[1 << index])
    return rows


def _query(record: _Record, table_rows: Mapping[str, float]) -> Query:
    relations = [
        Relation(alias, table, table_rows[table], filtered=bool(filters))
        for alias, table, filters in zip(record.aliases, record.tables, record.filters, strict=True)
    ]
    graph = JoinGraph.from_edges(relations, record.edges)
    known, truth = (PlanSpace(RecordedSizes(graph, rows), COut()) for rows in (record.known_rows, record.true_rows))
    return Query(record.name, known, truth, record.true_rows, record.filters)
