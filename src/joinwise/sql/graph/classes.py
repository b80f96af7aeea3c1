"""Numbers the equivalence classes: the values that a block's joins carry."""

from collections.abc import Iterable, Mapping

from joinwise.core.bits import bits_of, first
from joinwise.core.catalog import Family
from joinwise.core.graph import EquivalenceClass
from joinwise.sql.ir.nodes import Expr, Ref

_NARROW = (Family.INTEGER, Family.TIME, Family.TOKEN)


class Classes:
    def __init__(self, position: Mapping[str, int], equal_columns: Iterable[list[Ref]]) -> None:
        """Any other column becomes a class of its own when it is first read."""
        self.position = position
        self.number: dict[Ref, int] = {}
        self.values: list[dict[int, Expr]] = []  # for each class, its value in each relation that holds it
        for equal in equal_columns:
            self._add(equal)

    def read(self, refs: Iterable[Ref]) -> int:
        """The classes of those columns that are the block's own."""
        own = [ref for ref in refs if ref.alias in self.position]
        for ref in own:
            if ref not in self.number:
                self._add([ref])
        return bits_of(self.number[ref] for ref in own)

    def operand(self, value: Expr) -> int | None:
        """The class for a column, or for an expression over one relation, which only counting uses."""
        if len(value.reads) != 1 or value.subqueries or not value.reads <= self.position.keys():
            return None
        if isinstance(value, Ref):
            return first(self.read([value]))
        self.values.append({self.position[value.refs[0].alias]: value})
        return len(self.values) - 1

    def described(self, outputs: int) -> list[EquivalenceClass]:
        return [_described(values, bool(outputs >> index & 1)) for index, values in enumerate(self.values)]

    def _add(self, equal: list[Ref]) -> None:
        self.number |= dict.fromkeys(equal, len(self.values))
        values: dict[int, Expr] = {}
        for ref in equal:
            values.setdefault(self.position[ref.alias], ref)
        self.values.append(values)


def _described(values: Mapping[int, Expr], is_output: bool) -> EquivalenceClass:
    columns = [value.column for value in values.values() if isinstance(value, Ref)]
    return EquivalenceClass(
        tuple((relation, value.name if isinstance(value, Ref) else "") for relation, value in values.items()),
        output=is_output,
        groupable=all(column.exact for column in columns),
        width=1.0 if columns and all(column.family in _NARROW for column in columns) else 2.0,
    )
