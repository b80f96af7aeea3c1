"""Pins that are written by hand, and whose first column tells that they were served."""

from contextlib import closing

from joinwise.core.dependencies import Dependencies
from joinwise.core.pin import Pin
from joinwise.core.plan import Script
from joinwise.engines import open_engine
from joinwise.sql.text.lexer import code
from joinwise.sql.text.safety import called_names
from joinwise.sql.text.template import template_of


def handmade_pin(database, original, rewrite, tables, settings=None, **needs):
    stream, template = code(f"{original} {rewrite}"), template_of(original)
    names = {token.text.strip('"').lower() for token in stream if token.kind in ("word", "quoted")}
    dependencies = Dependencies(tuple(tables), tuple(sorted(called_names(stream))), tuple(sorted(names)), **needs)
    with closing(open_engine(database)) as engine:
        dialect, fingerprint = engine.dialect, engine.fingerprint(dependencies)
    return Pin(
        name="by hand",
        dialect=dialect,
        template=template.key,
        original=template.script,
        values=template.values(),
        fixed=tuple(range(len(template.slots))),
        free=(),
        script=Script((rewrite,)),
        settings=settings or {},
        dependencies=dependencies,
        fingerprint=fingerprint,
        native_seconds=100.0,
        native_finished=True,
        seconds=10.0,
    )
