"""sqlglot's parser as plain Python, even where `sqlglot[c]` has put a compiled one in its place.

A compiled class cannot be subclassed. Its source still stands beside it, and is loaded here as a private copy, so that
other users of sqlglot in the process keep the fast one.
"""

import builtins
from functools import cache
from importlib import import_module
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any

from sqlglot.parser import Parser

_BASE = "sqlglot.parser"


def interpreted(parser: type[Parser]) -> type[Parser]:
    return parser if isinstance(parser.parse, FunctionType) else from_source(parser)


def from_source(parser: type[Parser]) -> type[Parser]:
    copy: type[Parser] = getattr(_module(parser.__module__), parser.__name__)
    return copy


@cache
def _module(name: str) -> ModuleType:
    source = Path(import_module(name).__file__ or "").with_name(f"{name.rpartition('.')[2]}.py")
    module = ModuleType(name)
    vars(module)["__builtins__"] = vars(builtins) | {"__import__": _import}
    SourceFileLoader(name, str(source)).exec_module(module)
    return module


def _import(name: str, outer: Any = None, inner: Any = None, members: Any = (), level: int = 0) -> object:
    """The copies import each other, and share the rest of sqlglot."""
    if name == _BASE or name.startswith("sqlglot.parsers."):
        return _module(name)
    module = __import__(name, outer, inner, members, level)
    if name == "sqlglot" and "parser" in (members or ()):
        return SimpleNamespace(**vars(module) | {"parser": _module(_BASE)})
    return module
