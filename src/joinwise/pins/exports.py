"""Pins as files: TOML to review and import, or SQL that needs no joinwise."""

import logging
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from joinwise.core.errors import JoinwiseError, Unsupported, UsageError
from joinwise.core.pin import Pin, slices_note
from joinwise.core.plan import Plan
from joinwise.pins.files import pin_as_toml, pin_from_toml
from joinwise.pins.parameters import parameterized, with_original_types
from joinwise.pins.privacy import published
from joinwise.sql.pasting import comment, pasteable

log = logging.getLogger("joinwise")

_HINT_FORMATS = ("pg_hint_plan", "hint-table", "pg_plan_advice")


def pin_as_text(pin: Pin, format: str = "toml") -> str:
    """Raises `Unsupported` if the pin cannot be given in that format."""
    check_format(format)
    return _as_sql(pin) if format == "sql" else pin_as_toml(pin)


def check_format(format: str) -> None:
    if format in _HINT_FORMATS:
        raise UsageError(
            f"the format {format} has been removed, because hints lose most of a pin's gain and can be slower than "
            "the original; use the format sql, or a hook"
        )
    if format not in ("toml", "sql"):
        raise UsageError(f"there is no format {format}; choose toml or sql")


def write_pins(pins: Iterable[Pin], folder: Path, format: str) -> list[Path]:
    """A file for each. One that cannot be given in the format is left out, with a warning."""
    check_format(format)
    written = []
    for pin in pins:
        stem = re.sub(r"\W+", "-", pin.name)[:50].strip("-") or "pin"
        path = folder / f"{stem}-{pin.id[:8]}.{format}"
        try:
            content = pin_as_text(pin, format)
            folder.mkdir(parents=True, exist_ok=True)
            path.write_text(content, "utf-8", newline="")
            written.append(path)
        except Unsupported as error:
            log.warning("%s: skipped: %s", pin.name, error)
        except OSError as error:
            raise JoinwiseError(f"cannot write {path}: {error.strerror}") from error
    return written


def read_pins(paths: Sequence[Path]) -> list[Pin]:
    """From .toml files, or folders of them. Raises if any is refused."""
    incoming: dict[str, tuple[Path, Pin]] = {}
    for file in (file for path in paths for file in _files(path)):
        pin = _read(file)
        earlier, twin = incoming.setdefault(pin.id, (file, pin))
        if twin != pin:
            raise JoinwiseError(
                f"nothing was imported: {earlier} and {file} differ, but are for the same statement and values"
            )
    return [pin for _, pin in incoming.values()]


def _as_sql(pin: Pin) -> str:
    if pin.is_outdated:
        raise Unsupported("its rewrite cannot be trusted until `joinwise check` has derived it again")
    script = with_original_types(pin, parameterized(pin, pin.drawn)[0])
    plan = Plan(script.fill(published(pin).values), pin.settings)
    status = f"{pin.status}{slices_note(pin.verified_on)}"
    return f"{comment(f'{pin.name}: joinwise pin {pin.id} ({status})')}\n{pasteable(plan, pin.dialect)}\n"


def _files(path: Path) -> list[Path]:
    if files := sorted(path.rglob("[!.]*.[tT][oO][mM][lL]")) if path.is_dir() else [path]:
        return files
    raise UsageError(f"the folder {path} holds no .toml files")


def _read(file: Path) -> Pin:
    try:
        return pin_from_toml(file.read_text("utf-8-sig"))
    except OSError as error:
        raise UsageError(f"cannot read {file}: {error.strerror}") from error
    except (Unsupported, UnicodeError) as error:
        raise JoinwiseError(f"nothing was imported, because of {file}: {error}") from error
