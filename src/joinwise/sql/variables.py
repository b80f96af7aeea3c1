"""Numbers the values that a block's joins carry."""

from collections.abc import Iterable, Mapping

from joinwise.core.bits import bits_of, first
from joinwise.core.catalog import Family
from joinwise.core.graph import EquivalenceClass
from joinwise.sql.model import Item, Ref, Text

_NARROW = (Family.INTEGER, Family.TIME, Family.TOKEN)


class Variables:
    def __init__(self, position: Mapping[Item, int], classes: Iterable[list[Ref]]) -> None:
        """Each class of equal columns is one variable. Any other column becomes one when it is first read."""
        self.position = position
        self.number: dict[Ref, int] = {}
        self.texts: list[dict[int, Text]] = []  # for each variable, its text in each relation that holds it
        for equal in classes:
            self._add(equal)

    def read(self, refs: Iterable[Ref]) -> int:
        """The variables of those columns that are the block's own."""
        own = [ref for ref in refs if ref.item in self.position]
        for ref in own:
            if ref not in self.number:
                self._add([ref])
        return bits_of(self.number[ref] for ref in own)

    def operand(self, text: Text) -> int | None:
        """The variable for a column, or for an expression over one relation, which only counting uses."""
        if len(text.items) != 1 or text.selects or not text.items <= self.position.keys():
            return None
        if text.ref:
            return first(self.read([text.ref]))
        self.texts.append({self.position[text.refs[0].item]: text})
        return len(self.texts) - 1

    def described(self, outputs: int) -> list[EquivalenceClass]:
        return [
            EquivalenceClass(
                tuple((relation, text.ref.name if text.ref else "") for relation, text in texts.items()),
                output=bool(outputs >> index & 1),
                groupable=all(text.ref.column.exact for text in texts.values() if text.ref),
                width=max(1.0 if text.ref and text.ref.column.family in _NARROW else 2.0 for text in texts.values()),
            )
            for index, texts in enumerate(self.texts)
        ]

    def _add(self, equal: list[Ref]) -> None:
        self.number |= dict.fromkeys(equal, len(self.texts))
        texts: dict[int, Text] = {}
        for ref in equal:
            texts.setdefault(self.position[ref.item], Text.of(ref))
        self.texts.append(texts)
