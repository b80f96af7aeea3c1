"""How large a statement may be. Anything past these limits is left as written."""

from functools import lru_cache

from joinwise.core.errors import Unsupported
from joinwise.sql.text.lexer import Token, tokens

MAX_TOKENS = 50_000
MAX_NESTING = 30
MAX_RELATIONS = 200  # in one join
MAX_ALIASES = 5_000  # in a statement with its views opened, which can double at each level


@lru_cache(1)  # one statement is read by several steps in turn
def limited_code(text: str) -> list[Token]:
    """The tokens that are not comments. It stops reading as soon as a limit is passed."""
    found, depth = [], 0
    for token in tokens(text):
        if token.kind == "symbol":
            depth += (token.text in "([") - (token.text in ")]")
            if depth > MAX_NESTING:
                raise Unsupported(f"it is nested more than {MAX_NESTING} deep")
        if token.kind != "comment":
            found.append(token)
            if len(found) > MAX_TOKENS:
                raise Unsupported(f"it has more than {MAX_TOKENS:,} tokens")
    return found


def check_relations(count: int) -> None:
    if count > MAX_RELATIONS:
        raise Unsupported(f"it joins more than {MAX_RELATIONS} relations")
