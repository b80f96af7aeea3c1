"""Finds the files of a workload, and hands each to its reader."""

import gzip
import re
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TextIO

from joinwise.core.errors import UsageError
from joinwise.core.statement import Statement
from joinwise.workload.logformats import LOG_FORMATS, LogFormat
from joinwise.workload.logs import LogReader
from joinwise.workload.ranking import Ranking
from joinwise.workload.result import Problems, Workload
from joinwise.workload.script import read_script

_STDIN = Path("-")


def read_workload(sources: Sequence[str | Path]) -> Workload:
    """Read files, folders of .sql files, and `-` for standard input. The queries of all logs come last, together."""
    files = [file for source in sources for file in _files(Path(source))]
    problems = Problems()
    logged = Ranking("log", problems)
    statements: list[Statement] = []
    for file, name in zip(files, _names(files), strict=True):
        source = "standard input" if file == _STDIN else str(file)
        try:
            if log_format := _log_format(file):
                with _open_log(file) as log:
                    LogReader(source, logged, problems).read(log, log_format)
            else:
                statements += read_script(_text(file, source), name, source, problems)
        except OSError as error:
            raise UsageError(f"cannot read {source}: {error.strerror}") from error
    return Workload(list(_with_unique_names(statements + logged.statements())), problems.summary())


def _files(path: Path) -> list[Path]:
    if not path.is_dir() or path == _STDIN:
        return [path]
    if found := [file for file in path.rglob("[!.]*.[sS][qQ][lL]") if file.is_file()]:
        return sorted(found, key=lambda file: [_natural(part) for part in file.with_suffix("").parts])
    raise UsageError(f"the folder {path} holds no .sql files")


def _natural(name: str) -> list[str | int]:
    return [int(run) if index % 2 else run for index, run in enumerate(re.split(r"(\d+)", name))]


def _log_format(file: Path) -> LogFormat | None:
    unrotated = re.sub(r"([.-]\d+)*(\.gz)?$", "", file.name.lower())  # postgresql.log.2.gz
    return LOG_FORMATS.get(Path(unrotated).suffix)


def _open_log(file: Path) -> TextIO:
    # A log can mix encodings, so bad bytes are carried as far as the statement that holds them. A carriage return
    # can be part of a value, so line ends are not translated.
    opener = gzip.open if file.suffix.lower() == ".gz" else open
    return opener(file, "rt", encoding="utf-8-sig", errors="surrogateescape", newline="")


def _text(file: Path, source: str) -> str:
    try:
        text = (sys.stdin.buffer.read() if file == _STDIN else file.read_bytes()).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{source} is not UTF-8 ({error.reason} on line {line}): save it as UTF-8") from error
    if "\0" in text:  # libpq would run the statement only up to there
        raise UsageError(f"{source} holds a NUL character: save it as UTF-8 text")
    return text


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
