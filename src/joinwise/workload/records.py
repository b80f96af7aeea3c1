"""Cuts a log of any size into records, holding only a block of it at a time."""

import re
from collections.abc import Iterator
from typing import TextIO

BLOCK = 1 << 20
MAX_RECORD = 4_000_000  # characters: room for the longest statement, its escapes and its parameters
TOO_LONG_RECORD = "the entry is longer than the limit of 4 MB"

Record = tuple[int, str | None]


def records(log: TextIO, pattern: re.Pattern[str], head: str) -> Iterator[Record]:
    """Each record with the number of its first line. One that is too long comes as None.

    `head` is what has been read of the log already.
    """
    line, rest, dropped_lines = 1, head, None
    while True:
        block = log.read(BLOCK)
        found: list[str] = pattern.findall(rest + block)
        rest = found.pop() if block else ""  # the next block may continue it
        for record in found:
            yield line, record if dropped_lines is None and len(record) <= MAX_RECORD else None
            line += record.count("\n") + (dropped_lines or 0)
            dropped_lines = None
        if len(rest) > MAX_RECORD:
            # Only its end is still needed, and whether that is inside CSV's quotes.
            dropped, kept = rest[:-BLOCK], rest[-BLOCK:]
            dropped_lines = (dropped_lines or 0) + dropped.count("\n")
            rest = '"' * (dropped.count('"') % 2) + kept
        if not block:
            return
