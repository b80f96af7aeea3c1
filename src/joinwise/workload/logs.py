"""Finds the runs of statements among a log's messages, with their times and parameters."""

import re
import zlib
from collections.abc import Iterable, Iterator, Mapping
from gzip import BadGzipFile

from joinwise.core.errors import Unsupported
from joinwise.sql.text.literals import literal_of
from joinwise.workload.logformats import LogFormat, Message
from joinwise.workload.ranking import Ranking
from joinwise.workload.records import Record
from joinwise.workload.result import Problems

# Binding is where a statement is planned, so its time counts too. `parse` comes without parameters and takes little.
_RUN = re.compile(r"(?:duration: ([0-9]{1,15}\.[0-9]+) ms(?:  |\Z))?(statement: |(?:execute|bind) .*?: )?")
_VALUE = r"\$(\d+) = (?:NULL|('(?>(?:[^']++|'')*)'))"
_PARAMETER = re.compile(_VALUE)
_PARAMETERS = re.compile(rf"[Pp]arameters: {_VALUE}(?>(?:, {_VALUE})*)")
_MAX_WAITING = 200


class LogReader:
    def __init__(self, source: str, ranking: Ranking, problems: Problems) -> None:
        self._source = source
        self._ranking = ranking
        self._problems = problems
        # Under log_statement, a statement is logged as it starts, and its time, if at all, as it ends.
        self._waiting: dict[str, tuple[int, str, Message]] = {}
        self._found_any = False
        self._has_entries = False
        self._is_blank = True

    def read(self, log: Iterable[Record], log_format: LogFormat) -> None:
        problems_before = len(self._problems)
        for line, message in self._messages(log, log_format):
            run = _RUN.match(message.text)
            if not run or not run[0]:
                continue
            seconds, sql = float(run[1] or 0) / 1000, message.text[run.end() :]
            if not run[2]:
                if not sql:
                    self._finish(message.session, seconds)
            elif run[1]:
                self._add(line, sql, message, seconds)
            else:
                self._finish(message.session)
                self._waiting[message.session] = line, sql, message
                if len(self._waiting) > _MAX_WAITING:
                    self._finish(next(iter(self._waiting)))
        for session in list(self._waiting):
            self._finish(session)
        if not (self._has_entries or self._is_blank):
            cause = f"no line of it is {log_format.description}{log_format.advice}"
            self._problems.replace(problems_before, self._source, cause)
        elif not self._found_any:
            self._problems.add(self._source, "no statement is logged here: set log_min_duration_statement")

    def _messages(self, log: Iterable[Record], log_format: LogFormat) -> Iterator[tuple[int, Message]]:
        """The LOG messages. In stderr's format, each one's detail is the record after it."""
        line, held = 0, None
        try:
            for line, record in log:
                message = self._message(line, record, log_format)
                if held and message and message.severity == "DETAIL":
                    yield held[0], held[1]._replace(detail=message.text)
                elif held:
                    yield held
                held = (line, message) if message and message.severity == "LOG" else None
        except (EOFError, zlib.error, BadGzipFile) as error:
            self._report(line + 1, f"the rest cannot be unzipped: {error}")
        if held:
            yield held

    def _message(self, line: int, record: str | None, log_format: LogFormat) -> Message | None:
        if record is None:
            self._report(line, "the entry is longer than the limit of 4 MB")
            return None
        if record.isspace():
            return None
        self._is_blank = False
        if message := log_format.message(record.rstrip()):
            self._has_entries = True
        else:
            self._report(line, f"not {log_format.description}")
        return message

    def _finish(self, session: str, seconds: float = 0.0) -> None:
        if started := self._waiting.pop(session, None):
            self._add(*started, seconds)

    def _add(self, line: int, sql: str, message: Message, seconds: float) -> None:
        self._found_any = True
        try:
            sample = message.literals or _sample(message.detail)
        except Unsupported as error:
            self._report(line, error)
            sample = {}
        try:
            self._ranking.add(sql, sample, seconds)
        except Unsupported as error:
            self._report(line, error)

    def _report(self, line: int, cause: object) -> None:
        self._problems.add(f"{self._source}, line {line}", cause)


def _sample(detail: str) -> Mapping[str, str]:
    if not detail.startswith(("Parameters: ", "parameters: ")):
        return {}
    if not _PARAMETERS.fullmatch(detail):
        raise Unsupported("the statement's parameters cannot be read")
    values = _PARAMETER.findall(detail)
    if any(quoted.endswith("...'") for _, quoted in values):  # cut short by log_parameter_max_length
        return {}
    return {name: literal_of(quoted[1:-1].replace("''", "'") if quoted else None) for name, quoted in values}
