"""Finds the files of a workload, and hands each to its reader."""

import gzip
import re
import sys
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from io import TextIOWrapper
from pathlib import Path
from typing import Any, TextIO

from joinwise.core.errors import UsageError
from joinwise.core.statement import Statement
from joinwise.workload.csv_export import exported_rows, is_export_header
from joinwise.workload.logformats import LOG_FORMATS, LogFormat, format_of_entry
from joinwise.workload.logs import LogReader
from joinwise.workload.pg_stat_statements import rank_rows
from joinwise.workload.ranking import Ranking
from joinwise.workload.records import MAX_RECORD, records
from joinwise.workload.result import Problems, Workload
from joinwise.workload.script import read_script

_STDIN = Path("-")


def read_workload(sources: Sequence[str | Path]) -> Workload:
    """Read files, folders of .sql files, and `-` for standard input. The queries of all logs come last, together."""
    files = [file for source in sources for file in _files(Path(source))]
    problems = Problems()
    exported, logged = Ranking("pg_stat_statements", problems), Ranking("log", problems)
    statements: list[Statement] = []
    for file, name in zip(files, _names(files), strict=True):
        source = "standard input" if file == _STDIN else str(file)
        with _opened(file, source) as text:
            first = text.readline(MAX_RECORD)
            if _suffix(file) != ".sql" and is_export_header(first):
                rank_rows(exported_rows(first, text, source, problems), exported, problems)
            elif log_format := _log_format(file, first):
                LogReader(source, logged, problems).read(records(text, log_format.record, first), log_format)
            else:
                statements += read_script(first + text.read(), name, source, problems)
    statements += exported.statements() + logged.statements()
    return Workload(list(_with_unique_names(statements)), problems.summary())


def _files(path: Path) -> list[Path]:
    if not path.is_dir() or path == _STDIN:
        return [path]
    if found := [file for file in path.rglob("[!.]*.[sS][qQ][lL]") if file.is_file()]:
        return sorted(found, key=lambda file: [_natural(part) for part in file.with_suffix("").parts])
    raise UsageError(f"the folder {path} holds no .sql files")


def _natural(name: str) -> list[str | int]:
    return [int(run) if index % 2 else run for index, run in enumerate(re.split(r"(\d+)", name))]


def _suffix(file: Path) -> str:
    return Path(re.sub(r"([.-]\d+)*(\.gz)?$", "", file.name.lower())).suffix  # postgresql.log.2.gz


def _log_format(file: Path, first_line: str) -> LogFormat | None:
    suffix = _suffix(file)
    return None if suffix == ".sql" else LOG_FORMATS.get(suffix) or format_of_entry(first_line)


@contextmanager
def _opened(file: Path, source: str) -> Iterator[TextIO]:
    try:
        with ExitStack() as stack:
            opener = gzip.open if file.suffix.lower() == ".gz" else open
            stream: Any = sys.stdin.buffer if file == _STDIN else stack.enter_context(opener(file, "rb"))
            # A log can mix encodings, so bad bytes are carried as far as the statement that holds them. A carriage
            # return can be part of a value, so line ends are not translated.
            text = TextIOWrapper(stream, "utf-8-sig", "surrogateescape", newline="")
            stack.callback(text.detach)  # or it would close standard input
            yield text
    except (OSError, EOFError, zlib.error) as error:
        raise UsageError(f"cannot read {source}: {getattr(error, 'strerror', None) or error}") from error


def _names(files: list[Path]) -> list[str]:
    """Each file's stem, after its folder's name where files share a stem."""
    stems = ["stdin" if file == _STDIN else file.stem for file in files]
    uses = Counter(stems)
    return [
        f"{file.absolute().parent.name}/{stem}" if uses[stem] > 1 else stem
        for file, stem in zip(files, stems, strict=True)
    ]


def _with_unique_names(statements: list[Statement]) -> Iterator[Statement]:
    uses: Counter[str] = Counter()
    for statement in statements:
        name = statement.name
        while uses[name]:
            uses[name] += 1
            name = f"{name}~{uses[name]}"
        uses[name] = 1
        yield replace(statement, name=name)
