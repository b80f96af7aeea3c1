"""Pins made by hand, which is quicker than tuning and lets a rewrite give itself away."""

import re
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from joinwise.core.dependencies import Dependencies
from joinwise.core.pin import Pin
from joinwise.core.plan import Script
from joinwise.engines import dialect_of, open_engine
from joinwise.sql.text.template import template_of

SCHEMA = """
CREATE TABLE clubs (id int PRIMARY KEY, slug text);
CREATE TABLE members (id int PRIMARY KEY, club_id int, name text);
CREATE TABLE visits (id int PRIMARY KEY, member_id int, minutes int);
INSERT INTO clubs SELECT i, 'club-' || i FROM generate_series(1, 5) AS s(i);
INSERT INTO members SELECT i, 1 + i % 5, 'member-' || i FROM generate_series(1, 20) AS s(i);
INSERT INTO visits SELECT i, 1 + i % 20, i FROM generate_series(1, 60) AS s(i);
"""
TABLES = ("clubs", "members", "visits")
FORCING = {"join_collapse_limit": "1", "enable_nestloop": "off", "enable_mergejoin": "off"}


def pin_of(
    database: str | Path,
    original: str,
    rewrite: str | None = None,
    tables: Sequence[str] = TABLES,
    functions: Sequence[str] = (),
    **fields: object,
) -> Pin:
    """In the rewrite, {0} stands for the original's first constant. All of them are free."""
    template, dependencies = template_of(original), Dependencies(tuple(tables), tuple(functions))
    parts = [int(part) if index % 2 else part for index, part in enumerate(re.split(r"\{(\d+)\}", rewrite or ""))]
    with closing(open_engine(database)) as engine:
        fingerprint = engine.fingerprint(dependencies)
    pin = Pin(
        name="by hand",
        dialect=dialect_of(database),
        template=template.key,
        original=template.script,
        values=template.values(),
        fixed=(),
        free=tuple(range(len(template.slots))),
        script=Script(tuple(parts)) if rewrite else template.script,
        settings={},
        dependencies=dependencies,
        fingerprint=fingerprint,
        native_seconds=100.0,
        native_finished=True,
        seconds=10.0,
    )
    return replace(pin, **fields)
