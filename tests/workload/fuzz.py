"""Damage sample files at random, and read them: python -m tests.workload.fuzz [rounds] [seed]

A reader may refuse a file with a message. It may not raise anything else, or take more than linear time.
"""

import csv
import io
import json
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from random import Random
from time import process_time

from joinwise.api.pins import Pins
from joinwise.core.errors import JoinwiseError
from joinwise.pins.exports import pin_as_text
from joinwise.sql.text.literals import is_literal
from joinwise.workload import log_line, read_workload

QUERY = "SELECT a.x, /* b */ 'é'\nFROM a JOIN b USING (id) -- it's\nWHERE a.x IN (1, 2) AND b.y = $1"
TIME = "2024-01-31 12:00:00.000 UTC"
MESSAGES = [
    (f"duration: 1.5 ms  execute <unnamed>: {QUERY}", "Parameters: $1 = 'it''s', $2 = NULL"),
    ("statement: BEGIN; SELECT date '2024-01-31'; COMMIT", ""),
    ("duration: 2.0 ms", ""),
]
RELEASED_PIN = Path(__file__).parents[1] / "learning/format_1/pins/query1-2f63a203.toml"
SCRIPT = f"""\\timing on
-- params: ["a"]
EXPLAIN (ANALYZE) {QUERY};
PREPARE p(int, text) AS SELECT $1, $2; EXECUTE p(1, E'\\''); SELECT $x$;$x$, %(n)s \\g -- params: {{"n": [1.5]}}
CREATE FUNCTION f() RETURNS int BEGIN ATOMIC SELECT CASE WHEN true THEN 1 END; END;
COPY t FROM stdin;
1
\\.
"""
SCRAPS = [
    *(bytes([byte]) for byte in b"'\"`\\;,$()[]{}%:?-. \t\r\n\0\xff9"),
    *(each.encode() for each in ("/*", "*/", "--", "$$", "$a$", "\n\t", "\ufeff", "\xa0", "٣", "1e999", "\\ud800")),
    *(each.encode() for each in ("null", "[]", "{}", "nan", "EXPLAIN ", "date $1", "LOG:  ", "9" * 5000)),
]


def samples() -> dict[str, bytes]:
    stderr = "".join(
        f"{TIME} [7] {severity}:  " + text.replace("\n", "\n\t") + "\n"
        for message in MESSAGES
        for severity, text in zip(("LOG", "DETAIL"), message, strict=True)
        if text
    )
    lines = stderr.splitlines(keepends=True)
    entries = [{"pid": 7, "error_severity": "LOG", "message": text, "detail": detail} for text, detail in MESSAGES]
    texts = {
        "q.sql": SCRIPT,
        "pg.log": stderr,
        "unnamed": stderr,
        "pg.csv": _csv([[TIME, "me", "db", 7, *[""] * 7, "LOG", "00000", *each, *[""] * 11] for each in MESSAGES]),
        "pg.json": "\n".join([*map(json.dumps, entries), log_line(QUERY, [[1, 2]], 1)]),
        "top.csv": _csv([["query", "total_exec_time"], [QUERY, 1.5], ["SELECT extract(day FROM interval $1 day)", 2]]),
        "pin.toml": RELEASED_PIN.read_text("utf-8"),
        "docker.log": "".join(json.dumps({"log": line, "stream": "stderr", "time": TIME}) + "\n" for line in lines),
    }
    return {name: text.encode() for name, text in texts.items()}


def _csv(rows: list[list[object]]) -> str:
    csv.writer(file := io.StringIO()).writerows(rows)
    return file.getvalue()


def damaged(sample: bytes, draw: Random) -> bytes:
    content = bytearray(sample)
    for _ in range(draw.choice((1, 1, 2, 4, 10))):
        start, other = draw.randrange(len(content) + 1), draw.randrange(len(sample))
        content[start : start + draw.choice((0, 1, 3, 30))] = draw.choice((b"", sample[other:][:20], *SCRAPS))
    return bytes(content)


def read(file: Path, content: bytes) -> float:
    """Gives the processor time. Whatever is accepted has to be fit to use."""
    file.write_bytes(content)
    start = process_time()
    with suppress(JoinwiseError):
        if file.suffix == ".toml":
            with tempfile.TemporaryDirectory() as store:
                (pin,) = Pins(store).import_(file)
                assert Pins(store).find() == [pin]
            for name in ("toml", "sql"):
                pin_as_text(pin, name).encode()
        else:
            for statement in read_workload([file]).statements:
                assert statement.text.encode() and statement.seconds >= 0
                assert all(
                    is_literal(value) or "CAST(" in value for each in statement.samples for value in each.values()
                )
    return process_time() - start


def growth(file: Path, sample: bytes, draw: Random) -> float:
    """How many times longer it takes when a stretch is repeated eight times as often."""
    start = draw.randrange(len(sample))
    stretch = draw.choice(
        (sample[start:][: draw.choice((1, 3, 10, 40, 200))], draw.choice(SCRAPS) + draw.choice(SCRAPS))
    )
    short, long = (sample[:start] + stretch * (size // len(stretch)) + sample[start:] for size in (20_000, 160_000))
    if read(file, long) < 0.1:
        return 0.0
    return min(read(file, long) for _ in range(2)) / max(read(file, short), 1e-3)


def main(rounds: int = 10_000, seed: int = 0) -> None:
    kept = Path(tempfile.mkdtemp(prefix="joinwise-fuzz-"))
    print(f"If it fails, the file is in {kept}", flush=True)
    for name, sample in samples().items():
        draw = Random(seed)
        slowest = max(read(kept / name, damaged(sample, draw)) for _ in range(rounds))
        for _ in range(rounds // 100):
            assert growth(kept / name, sample, draw) < 24, "reading takes more than linear time"
        print(
            f"{name}: {rounds} damaged files, the slowest in {slowest:.3f} s; {rounds // 100} stretched ones",
            flush=True,
        )
        (kept / name).unlink()
    kept.rmdir()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
