"""Pins made by hand, which is quicker than tuning and lets a rewrite give itself away."""

import re
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from harness.clubs import TABLES
from joinwise.core.dependencies import Dependencies
from joinwise.core.pin import Pin
from joinwise.core.plan import Script
from joinwise.engines import dialect_of, open_engine
from joinwise.sql.analysis import Analysis
from joinwise.sql.text.lexer import code
from joinwise.sql.text.safety import called_names
from joinwise.sql.text.template import template_of


def pin_of(
    database: str | Path,
    original: str,
    rewrite: str | None = None,
    tables: Sequence[str] = TABLES,
    functions: Sequence[str] = (),
    dependencies: Dependencies | None = None,
    **fields: object,
) -> Pin:
    """In the rewrite, {0} stands for the original's first constant. All of them are free."""
    template, dependencies = template_of(original), dependencies or Dependencies(tuple(tables), tuple(functions))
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


def narrow_pin(database, original, rewrite, tables, settings=None, **needs):
    """Like a tuned pin, it relies only on what its texts name, and on `needs`. None of its constants is free."""
    stream = code(f"{original} {rewrite}")
    names = {token.text.strip('"').lower() for token in stream if token.kind in ("word", "quoted")}
    dependencies = Dependencies(tuple(tables), tuple(sorted(called_names(stream))), tuple(sorted(names)), **needs)
    return pin_of(database, original, rewrite, dependencies=dependencies, settings=settings or {}, free=())


def rule_pin(database, original, rule):
    """What one of the rules makes of a query, with every constant free that the rules have not looked at."""
    template = template_of(original)
    with closing(open_engine(database)) as engine:
        rewrites = [each.rewrite({}) for each in Analysis(engine, template, template.values()).variants]
    rewrite = next(each for each in rewrites if rule in each.rules)
    fixed = tuple(sorted(rewrite.fixed_slots))
    free = tuple(slot for slot in range(len(template.slots)) if slot not in fixed)
    fields = {"script": rewrite.script, "rules": rewrite.rules, "fixed": fixed, "free": free}
    return pin_of(database, original, dependencies=rewrite.dependencies, **fields)
