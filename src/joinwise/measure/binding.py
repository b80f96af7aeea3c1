"""Sends a statement's values as a driver does, apart from its text.

A written string takes its type from each place where it stands. A bound one has one type, which the server takes from
its first use. Numbers and cast values have the same type either way, so only strings are bound.
"""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress

from joinwise.core.engine import BindsParameters, Engine, Settings
from joinwise.core.errors import Rejected
from joinwise.core.plan import BoundPlan, Plan, Script
from joinwise.sql.text.lexer import code
from joinwise.sql.text.template import Slot

_Parameter = tuple[str, str]  # its name and its value
_PLAIN_STRING = re.compile(r"'((?:[^']|'')*)'")


class Binding:
    def __init__(self, engine: Engine, original: Script, values: Sequence[str], placeholders: Sequence[Slot]) -> None:
        """`placeholders` are the slots of the template as the application wrote it. With none, nothing is bound."""
        self._slots: list[list[str | _Parameter]] = [[value] for value in values]
        self._types: Mapping[_Parameter, str | None] = {}
        self.original = self.plan(original, {})
        if placeholders and isinstance(engine, BindsParameters):
            pasted = self._slots
            self._slots = [_pieces(value, slot) for value, slot in zip(values, placeholders, strict=True)]
            # No driver can bind what the server refuses to, as in INTERVAL $1, so its values were in its text.
            with suppress(Rejected):
                if isinstance(bound := self.plan(original, {}), BoundPlan):
                    self._types = dict(zip(self._parameters(original), engine.parameter_types(bound), strict=True))
                    self.original = bound
            if not self._types:
                self._slots = pasted

    def plan(self, script: Script, settings: Settings) -> Plan:
        """A rewrite as it is served: each parameter has the type that the original gave it."""
        parameters = self._parameters(script)

        def spelled(piece: str | _Parameter) -> str:
            if isinstance(piece, str):
                return piece
            placeholder, type_name = f"${parameters.index(piece) + 1}", self._types.get(piece)
            return f"CAST({placeholder} AS {type_name})" if type_name else placeholder

        sql = "".join(
            part if isinstance(part, str) else "".join(map(spelled, self._slots[part])) for part in script.parts
        )
        return BoundPlan(sql, settings, tuple(value for _, value in parameters)) if parameters else Plan(sql, settings)

    def _parameters(self, script: Script) -> list[_Parameter]:
        pieces = (piece for part in script.parts if isinstance(part, int) for piece in self._slots[part])
        return list(dict.fromkeys(piece for piece in pieces if not isinstance(piece, str)))


def _pieces(value: str, slot: Slot) -> list[str | _Parameter]:
    """A slot's SQL, with a parameter in place of each string that fills a placeholder."""
    literals = [token for token in code(value) if token.kind in ("string", "number")]
    pieces: list[str | _Parameter] = []
    position = 0
    for token, constant in zip(literals, slot, strict=True) if len(literals) == len(slot) else ():
        if constant.parameter and (match := _PLAIN_STRING.fullmatch(token.text)):
            pieces += [value[position : token.start], (constant.parameter, match[1].replace("''", "'"))]
            position = token.end
    return [*pieces, value[position:]]
