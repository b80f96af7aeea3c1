"""`joinwise pins`."""

import json
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from joinwise.cli.fields import time_fields
from joinwise.cli.options import AsJson, StoreFolder
from joinwise.core.pin import Pin
from joinwise.core.plan import Run
from joinwise.core.wording import duration, gain, run_time
from joinwise.store import DEFAULT_STORE

if TYPE_CHECKING:
    from joinwise.api.pins import Pins


class Format(StrEnum):
    TOML = "toml"
    SQL = "sql"
    HINT_COMMENT = "pg_hint_plan"
    HINT_TABLE = "hint-table"
    ADVICE = "pg_plan_advice"


Names = Annotated[list[str], typer.Argument(metavar="PINS...", help="Names of queries, or ids of pins.")]
AnyNames = Annotated[
    list[str] | None, typer.Argument(metavar="[PINS]...", help="Names of queries, or ids of pins. All, if none.")
]
Formatted = Annotated[Format, typer.Option("--format", help="toml can be imported; the others are SQL.")]
# `--store` is taken before the subcommand as well as after it.
OwnStore = Annotated[Path | None, typer.Option("--store", metavar="DIR", help="Where pins and experience are kept.")]

pins = typer.Typer(rich_markup_mode=None)


@pins.callback(invoke_without_command=True)
def group(context: typer.Context, store: StoreFolder = DEFAULT_STORE, as_json: AsJson = False) -> None:
    """List, show, approve, disable, remove, export and import pins."""
    context.obj = store
    if context.invoked_subcommand is None:
        list_(context, as_json=as_json)


@pins.command("list")
def list_(context: typer.Context, names: AnyNames = None, store: OwnStore = None, as_json: AsJson = False) -> None:
    """List pins, with their gains and how often hooks served them. Plain `joinwise pins` does the same."""
    kept = _open(context, store)
    found, served = kept.find(*names or ()), kept.served()
    if as_json:
        for pin in found:
            print(json.dumps(_summary(pin, served.get(pin.id, 0))))
    elif found:
        _show_table(found, served)
    else:
        typer.echo(f"The store {kept.store.folder} has no pins. `joinwise tune` makes them.", err=True)


@pins.command()
def show(context: typer.Context, names: Names, store: OwnStore = None, as_format: Formatted = Format.TOML) -> None:
    """Print pins in full, as `export` would write them."""
    from joinwise.api.pins import pin_as_text

    print("\n".join(pin_as_text(pin, as_format) for pin in _open(context, store).find(*names)), end="")


@pins.command()
def approve(context: typer.Context, names: Names, store: OwnStore = None) -> None:
    """Serve pins that are unverified, disabled or retired."""
    _confirm(_open(context, store).approve(*names))


@pins.command()
def disable(context: typer.Context, names: Names, store: OwnStore = None) -> None:
    """Stop serving pins. Tuning again does not undo it."""
    _confirm(_open(context, store).disable(*names))


@pins.command()
def remove(context: typer.Context, names: Names, store: OwnStore = None) -> None:
    """Delete pins."""
    _confirm(_open(context, store).remove(*names), "removed")


@pins.command()
def export(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="It gets one file for each pin.")],
    names: AnyNames = None,
    store: OwnStore = None,
    as_format: Formatted = Format.TOML,
) -> None:
    """Write pins as text files: to review and import elsewhere, or as SQL or hints that need no joinwise."""
    for path in _open(context, store).export(folder, *names or (), format=as_format):
        print(path)


@pins.command("import")
def import_(
    context: typer.Context,
    files: Annotated[list[Path], typer.Argument(metavar="FILES...", help=".toml files, or folders of them.")],
    store: OwnStore = None,
) -> None:
    """Add exported pins to the store: all of them, or none if one is refused."""
    _confirm(_open(context, store).import_(*files))


def _open(context: typer.Context, store: Path | None) -> "Pins":
    from joinwise.api.pins import Pins

    return Pins(store or context.obj)


def _confirm(changed: Sequence[Pin], state: str = "") -> None:
    for pin in changed:
        print(f"{pin.name} ({pin.id}): {state or pin.status}")


def _summary(pin: Pin, served: int) -> dict[str, object]:
    return {
        "id": pin.id,
        "query": pin.name,
        "engine": pin.dialect,
        "status": pin.status,
        **time_fields(Run(pin.native_seconds, pin.native_finished), pin.seconds),
        "served": served,
        "free_slots": pin.free,
        "sql": pin.plan().sql,
        "settings": pin.settings,
    }


def _show_table(found: Sequence[Pin], served: dict[str, int]) -> None:
    rows = [("id", "query", "status", "free values", "settings", "before", "after", "gain", "served")]
    for pin in sorted(found, key=lambda pin: pin.name):
        native = Run(pin.native_seconds, pin.native_finished)
        times = run_time(native), duration(pin.seconds), gain(native, pin.seconds)
        free = f"{len(pin.free)} of {len(pin.values)}"
        rows.append(
            (pin.id[:8], pin.name, pin.status, free, str(len(pin.settings)), *times, f"{served.get(pin.id, 0):,}")
        )
    # Laid out plainly, since a table that fits itself to the terminal would cut ids and names short.
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(f"{cell:{side}{width}}" for cell, side, width in zip(row, "<<<<>>>>>", widths, strict=True)))
