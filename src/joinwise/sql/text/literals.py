"""Python values as SQL literals, spelled so that PostgreSQL and DuckDB read the same value."""

import math
import re
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from uuid import UUID

from joinwise.core.errors import Unsupported
from joinwise.sql.text.lexer import string_literal

_UNSENDABLE = re.compile("[\0\ud800-\udfff]")
_SCALAR = re.compile(
    r"""(?: E'(?>(?:[^'\\]|\\.|'')*)' | '(?>(?:[^']++|'')*)'
          | -?(?:\d+\.?\d*|\.\d+)(?:E[+-]?\d+)? | NULL | TRUE | FALSE )
        (?: ::[a-z]\w* )?""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL | re.ASCII,
)
_FLAT_ARRAY = re.compile(r"ARRAY\[0(?:,\s*0)*\]", re.IGNORECASE)
_MAX_DIMENSIONS = 6  # PostgreSQL's own limit
# The engines read hex escapes differently. DuckDB rejects octal ones, which is better than reading other bytes.
_BYTES = [chr(byte) if 32 <= byte < 127 and byte != ord("\\") else f"\\{byte:03o}" for byte in range(256)]


def literal_of(value: object) -> str:
    match value:
        case str():
            return _text(value)
        case None:
            return "NULL"
        case bool():
            return "TRUE" if value else "FALSE"
        case int():
            return int.__repr__(value)  # a subclass may print anything
        case float():
            return float.__repr__(value) if math.isfinite(value) else f"'{Decimal(value)}'::float8"
        case Decimal():
            return Decimal.__str__(value) if value.is_finite() else f"{_text(str(value))}::numeric"
        case datetime() | time():
            kind = "timestamp" if isinstance(value, datetime) else "time"
            return f"{_text(value.isoformat())}::{kind}{'' if value.utcoffset() is None else 'tz'}"
        case date():
            return f"{_text(value.isoformat())}::date"
        case timedelta():
            return f"'{value.days} days {value.seconds}.{value.microseconds:06} seconds'::interval"
        case UUID():
            return f"{_text(str(value))}::uuid"
        case bytes() | bytearray() | memoryview():
            return _text("".join(_BYTES[byte] for byte in bytes(value))) + "::bytea"
        case list():
            return f"ARRAY[{', '.join(map(literal_of, value))}]" if value else "'{}'"
    raise Unsupported(f"a value of type {type(value).__name__} has no SQL literal")


def is_literal(text: str) -> bool:
    """Whether the text is one constant and nothing more, so that it is safe to put in a placeholder's place."""
    outline = _SCALAR.sub("0", text)
    for _ in range(_MAX_DIMENSIONS):
        outline = _FLAT_ARRAY.sub("0", outline)
    return outline == "0" and is_sendable(text)


def is_sendable(text: str) -> bool:
    """libpq silently cuts text at a NUL, and a lone surrogate has no UTF-8."""
    return "\0" not in text if text.isascii() else not _UNSENDABLE.search(text)


def _text(value: str) -> str:
    if not is_sendable(value):
        raise Unsupported("a text value holds a NUL or is not valid Unicode")
    if "\\" in value:  # in a plain string, standard_conforming_strings decides whether it escapes the quote
        return "E" + string_literal(value.replace("\\", "\\\\"))
    return string_literal(value)
