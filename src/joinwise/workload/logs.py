"""Finds the runs of statements among a log's messages, with their times and parameters."""

import json
import re
import zlib
from collections.abc import Iterable, Iterator, Mapping
from gzip import BadGzipFile
from typing import NamedTuple

from joinwise.core.errors import Unsupported
from joinwise.core.statement import is_own
from joinwise.sql.text.literals import literal_of
from joinwise.workload.logformats import LogFormat, Message
from joinwise.workload.messages import MAX_SESSIONS, MessageReader
from joinwise.workload.prepared import NamedQueries, may_use_names
from joinwise.workload.ranking import Ranking
from joinwise.workload.records import Record
from joinwise.workload.result import Problems
from joinwise.workload.splitter import split

# A log does not say how long a cancelled statement ran. This guess ranks it among the slowest.
CANCELLED_SECONDS = 30.0

# A statement's name may hold colons. SQL has one before a space only in quotes, brackets and comments.
_NAME = r""".*?: (?>(?:(?:(?!/\*|--)[^'"\n$(\[]){0,63}?(?<!:): )*)"""
# Binding is where a statement is planned, so its time counts too. `parse` comes without parameters and takes little.
_RUN = re.compile(
    r"(?:duration: ([0-9]{1,15}\.[0-9]+) ms(?:  |\Z))?"
    rf"(statement: |plan:\s*|(?:execute|bind) (?:<unnamed>: |{_NAME}))?"
)
_CANCELLED = re.compile(
    r"canceling statement due to|terminating connection (?:due to|because)|connection to client lost"
    r"|temporary file size exceeds|out of memory|could not write to .*No space left"
)
_VALUE = r"\$(\d+) = (?:NULL|('(?>(?:[^']++|'')*)'))"
_PARAMETER = re.compile(_VALUE)
_PARAMETERS = re.compile(rf"{_VALUE}(?>(?:, {_VALUE})*)")
_BEFORE_PARAMETERS = re.compile(r"^[Pp]arameters: |portal .{0,70}with parameters: ")
_AFTER_QUERY_TEXT = re.compile(r"\n *Query Parameters: |\n(?=[^\n]*  \(cost=\d)")


class _Run(NamedTuple):
    line: int
    sql: str
    message: Message
    seconds: float = 0.0
    is_explained: bool = False


class LogReader:
    def __init__(self, source: str, ranking: Ranking, problems: Problems) -> None:
        self._source = source
        self._ranking = ranking
        self._problems = problems
        # A run can be logged more than once: as it starts, by auto_explain, and as it ends or is cancelled.
        self._waiting: dict[str, _Run] = {}
        self._names = NamedQueries()
        self._found_any = False

    def read(self, log: Iterable[Record], log_format: LogFormat) -> None:
        problems_before, has_entries = len(self._problems), False
        messages = MessageReader(log_format, self._report)
        for line, message in messages.read(self._unzipped(log)):
            has_entries = True
            try:
                self._read(line, message)
            except Unsupported as error:
                self._report(line, error)
        for session in list(self._waiting):
            self._finish(session)
        if not (has_entries or messages.has_entries) and len(self._problems) > problems_before:
            cause = f"no line of it is {log_format.description}{log_format.advice}"
            self._problems.replace(problems_before, self._source, cause)
        elif not self._found_any and len(self._problems) == problems_before:
            self._problems.add(self._source, "no statement is logged here: set log_min_duration_statement")

    def _unzipped(self, log: Iterable[Record]) -> Iterator[Record]:
        line = 0
        try:
            for line, record in log:
                yield line, record
        except (EOFError, zlib.error, BadGzipFile) as error:
            self._report(line + 1, f"the rest cannot be unzipped: {error}")

    def _read(self, line: int, message: Message) -> None:
        if message.severity in ("ERROR", "FATAL") and message.statement and _CANCELLED.match(message.text):
            self._note(_Run(line, message.statement, message, CANCELLED_SECONDS))
            self._finish(message.session)
        elif message.severity == "LOG" and (run := _RUN.match(message.text)) and run[0]:
            seconds, sql = float(run[1] or 0) / 1000, message.text[run.end() :]
            if not run[2]:
                if not sql:
                    self._finish(message.session, seconds)
            elif run[2].startswith("plan:"):
                sql, parameters = _explained(sql)
                detail = parameters and f"Parameters: {parameters}"
                self._note(_Run(line, sql, message._replace(detail=detail), seconds, is_explained=True))
            elif run[1]:
                self._note(_Run(line, sql, message, seconds))
                self._finish(message.session)
            else:
                self._finish(message.session)
                self._note(_Run(line, sql, message))

    def _note(self, run: _Run) -> None:
        session = run.message.session
        earlier = self._waiting.get(session)
        is_same_run = earlier and earlier.sql.strip() == run.sql.strip() and not (earlier.seconds and run.is_explained)
        if earlier and is_same_run:
            run = run._replace(message=earlier.message if earlier.message.detail else run.message)
        else:
            self._finish(session)
        self._waiting[session] = run
        if len(self._waiting) > MAX_SESSIONS:
            self._finish(next(iter(self._waiting)))

    def _finish(self, session: str, seconds: float = 0.0) -> None:
        if not (run := self._waiting.pop(session, None)):
            return
        self._found_any = True
        if is_own(run.sql):
            return
        try:
            sample = run.message.literals or _sample(run.message.detail) or _sample(run.message.context)
        except Unsupported as error:
            self._report(run.line, error)
            sample = {}
        try:
            queries = self._behind_names(run, sample) if may_use_names(run.sql) else [(run.sql, sample)]
            for query, values in queries:
                self._ranking.add(query, values, (seconds or run.seconds) / len(queries))
        except Unsupported as error:
            self._report(run.line, error)

    def _behind_names(self, run: _Run, sample: Mapping[str, str]) -> list[tuple[str, Mapping[str, str]]]:
        """The queries that a text runs, by itself or through prepared statements and cursors."""
        session, detail = run.message.session, run.message.detail
        if detail.startswith("prepare: "):
            for piece in split(detail.removeprefix("prepare: ")):
                self._names.prepare(piece.text, session)
        queries = []
        for piece in split(run.sql):
            if (body := self._names.prepare(piece.text, session)) and run.is_explained:
                queries.append((body, sample))  # auto_explain shows an EXECUTE as its PREPARE
            elif query := self._names.query_behind(piece.text, sample, session):
                queries.append(query)
        return queries

    def _report(self, line: int, cause: object) -> None:
        self._problems.add(f"{self._source}, line {line}", cause)


def _explained(plan: str) -> tuple[str, str]:
    """The query and the parameters in an entry of auto_explain."""
    if plan.startswith("Query Text: ") and (end := _AFTER_QUERY_TEXT.search(plan)) and plan[12] != '"':
        parameters = _PARAMETERS.match(plan, end.end())
        return plan[12 : end.start()], parameters[0] if parameters else ""
    try:
        entry = json.loads(plan)
        return entry["Query Text"].strip(), entry.get("Query Parameters", "").strip()
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise Unsupported("the plan's query cannot be read: auto_explain.log_format has to be text or json") from None


def _sample(remark: str) -> Mapping[str, str]:
    if not (start := _BEFORE_PARAMETERS.search(remark)):
        return {}
    if not _PARAMETERS.fullmatch(remark, start.end()):
        raise Unsupported("the statement's parameters cannot be read")
    values = _PARAMETER.findall(remark, start.end())
    if any(quoted.endswith("...'") for _, quoted in values):  # cut short by log_parameter_max_length
        return {}
    return {name: literal_of(quoted[1:-1].replace("''", "'") if quoted else None) for name, quoted in values}
