"""PostgreSQL's three log formats, each read into the same kind of message."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from joinwise.core.errors import Unsupported
from joinwise.sql.text.literals import is_literal, literal_of


class Message(NamedTuple):
    session: str
    severity: str
    text: str
    detail: str = ""
    literals: Mapping[str, str] | None = None  # only `log_line` writes these


class LogFormat(NamedTuple):
    record: re.Pattern[str]  # matches one record and its line end, at any place but the end of the text
    message: Callable[[str], Message | None]
    description: str  # of one record
    advice: str = ""  # for a file with no such record


_SEVERITY = re.compile(
    r"(LOG|DETAIL|STATEMENT|ERROR|HINT|CONTEXT|QUERY|LOCATION|BACKTRACE|FATAL|PANIC|WARNING|NOTICE|INFO|DEBUG):  "
    r"(?:[0-9A-Z]{5}: )?"  # the SQLSTATE, under log_error_verbosity = verbose
)
_PROCESS = re.compile(r"\[\d+\]")


def _stderr_message(record: str) -> Message | None:
    # The prefix can be anything, so the severity is the only landmark.
    severity = _SEVERITY.search(record)
    if not severity or record.find("\n", 0, severity.start()) >= 0:
        return None
    process = _PROCESS.search(record, 0, severity.start())
    return Message(process[0] if process else "", severity[1], record[severity.end() :].replace("\n\t", "\n"))


_FIELD = r'(?:"[^"]*+(?>(?:""[^"]*+)*)"|[^,"\n]*+)'
# Of the 23 or more columns: process_id (4), error_severity (12), message (14) and detail (15).
_CSV_ROW = re.compile(
    rf'(?:{_FIELD},){{3}}"?(\d+)"?,(?:{_FIELD},){{7}}"?(\w+)"?,{_FIELD},({_FIELD}),({_FIELD})(?:,{_FIELD}){{8,}}'
)
_CSV_TIME = r"\d{4}-\d\d-\d\d \d\d:\d\d:[\d.]+ [\w+-]+,"
# A time, then a quote that is not doubled. No field can hold that, so it ends a record that was cut short.
_CSV_START = rf'{_CSV_TIME}"[^",]'


def _csv_message(record: str) -> Message | None:
    # The csv module limits a field's size, for the whole process, and cannot recover from a lost quote.
    if not (row := _CSV_ROW.fullmatch(record)):
        return None
    return Message(row[1], row[2], _unquoted(row[3]), _unquoted(row[4]))


def _unquoted(field: str) -> str:
    return field[1:-1].replace('""', '"') if field.startswith('"') else field


def _json_message(record: str) -> Message | None:
    try:
        entry = json.loads(record)
        severity, text, detail = entry["error_severity"], entry["message"], entry.get("detail", "")
        literals = entry.get("literals")
        if isinstance(text, str) and isinstance(detail, str) and all(map(is_literal, (literals or {}).values())):
            return Message(str(entry.get("pid")), severity, text, detail, literals)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        pass
    return None


def log_line(sql: str, parameters: Sequence[object] | Mapping[str, object] | None, seconds: float) -> str:
    """One run as a line of a jsonlog, without its line end. The parameters are the values that the driver was given."""
    entry: dict[str, object] = {
        "error_severity": "LOG",
        "message": f"duration: {seconds * 1000:.3f} ms  statement: {sql}",
    }
    values = parameters.items() if isinstance(parameters, Mapping) else enumerate(parameters or (), 1)
    with suppress(Unsupported):  # the time still counts, without a sample
        entry["literals"] = {str(name): literal_of(value) for name, value in values}
    return json.dumps(entry)


_STDERR = LogFormat(
    re.compile(r"(?!\Z)[^\n]*+(?>(?:\n\t[^\n]*+)*)\n?"),
    _stderr_message,
    "a line of a PostgreSQL log, in English and UTF-8",
)
_CSV = LogFormat(
    re.compile(rf'(?!\Z)(?>(?:[^"\n]++|"(?>(?:[^"\n]++|\n(?!{_CSV_START}))*)"?)*)\n?'),
    _csv_message,
    "a row of a PostgreSQL csvlog, with the server's commas and columns, in UTF-8",
    "; an export of pg_stat_statements has to start with its header, with a column named query",
)
_JSON = LogFormat(
    re.compile(r"(?!\Z)[^\n]*+\n?"),
    _json_message,
    "an entry of a PostgreSQL jsonlog, one JSON object a line, in UTF-8",
)
LOG_FORMATS = {".log": _STDERR, ".csv": _CSV, ".json": _JSON, ".jsonl": _JSON}


def format_of_entry(line: str) -> LogFormat | None:
    """The format in which a log would begin with this line."""
    if line.startswith('{"'):
        return _JSON
    if re.match(_CSV_TIME, line):
        return _CSV
    # SQL may quote a log's line, in a comment or a string.
    severity = _SEVERITY.search(line)
    return _STDERR if severity and not re.search(r"--|/\*|'", line[: severity.start()]) else None
