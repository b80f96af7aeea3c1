"""Decides whether joinwise may run a statement: it has to be one query that writes nothing and locks nothing.

This reads tokens, not a syntax tree, so it holds for statements that the parser does not know. The read-only
transaction that everything runs in is the second guard.
"""

from itertools import pairwise

from joinwise.core.catalog import Catalog
from joinwise.core.errors import Rejected, Unsupported
from joinwise.sql.lexer import Token, code

_QUERY_STARTS = frozenset({"select", "with", "from", "values", "table"})
_COMMANDS = frozenset(
    "abort alter analyse analyze attach begin cache call checkpoint close cluster comment commit copy create "
    "deallocate declare delete desc describe detach discard do drop end execute explain export fetch force grant import "
    "insert install listen load lock merge move notify pivot pragma prepare reassign refresh reindex release reset "
    "revoke rollback savepoint security set show start summarize truncate unlisten unpivot update use vacuum".split()
)
_WRITES = frozenset({"insert", "update", "delete", "merge"})
_LOCKS = frozenset({"update", "share", "no", "key"})


def called_names(stream: list[Token]) -> set[str]:
    return {_name(token) for token, after in pairwise(stream) if after.text == "(" and token.kind in ("word", "quoted")}


def check_shape(stream: list[Token]) -> None:
    """The checks that need no catalogue."""
    words = [token.text.lower() if token.kind in ("word", "symbol") else "" for token in stream]
    first = next((word for word in words if word != "("), "")
    if first in _COMMANDS:
        raise Unsupported(f"it is not a query ({first.upper()})")
    if first not in _QUERY_STARTS:
        raise Rejected(f"syntax error: no statement starts with {stream[0].text[:20] if stream else 'nothing'}")
    if ";" in words[:-1]:
        raise Unsupported("it is more than one statement")
    for before, word, after in zip(["", *words], words, [*words[1:], ""], strict=False):
        if word in _WRITES and before in ("(", ")") and after not in (",", ")", ".", "(", "=", ""):
            raise Unsupported(f"it writes ({word.upper()})")
        if word == "into" and before not in ("as", "."):
            raise Unsupported("it writes (INTO)")
        if word == "for" and after in _LOCKS:
            raise Unsupported("it locks rows")
        if word == "tablesample" or (before, word) == ("using", "sample"):
            raise Unsupported("it samples rows at random")


def check_harmless(stream: list[Token], catalog: Catalog) -> None:
    """Any name could be a view or a function, and what stands behind a view runs too."""
    check_shape(stream)
    seen: set[str] = set()
    pending = [stream]
    while pending:
        stream = pending.pop()
        functions = catalog.functions(called_names(stream) | _operators(stream))
        if volatile := sorted(name for name, function in functions.items() if function.volatile):
            raise Unsupported(f"it calls a volatile function ({volatile[0]})")
        for table in catalog.tables(relation_names(stream)).values():
            if table.name not in seen:
                seen.add(table.name)
                if table.is_view:
                    check_shape(definition := code(table.definition))
                    pending.append(definition)
                pending += map(code, table.policies)


def relation_names(stream: list[Token]) -> set[str]:
    """Every name, with its schema, that stands where a relation could."""
    names, clause_at_depth, index = set(), [""], 0
    while index < len(stream):
        word = stream[index].text.lower()
        index += 1
        if word == "(":
            clause_at_depth.append(clause_at_depth[-1] if _opens_relation(stream, index - 1) else "")
        elif word == ")" and len(clause_at_depth) > 1:
            clause_at_depth.pop()
        elif word in ("from", "select", "where", "group", "order", "having"):
            clause_at_depth[-1] = word
        if word in ("from", "join", "only", "table") or (word in ",(" and clause_at_depth[-1] == "from"):
            end = index
            while end + 2 < len(stream) and stream[end + 1].text == ".":
                end += 2
            if end < len(stream) and all(token.kind in ("word", "quoted") for token in stream[index : end + 1 : 2]):
                names.add("".join(token.text for token in stream[index : end + 1]))
    return names


def _opens_relation(stream: list[Token], index: int) -> bool:
    return index > 0 and stream[index - 1].text.lower() in ("from", "join", "only", ",", "(")


def _operators(stream: list[Token]) -> set[str]:
    found, run, end = set(), "", -1
    for token in stream:
        if token.kind == "symbol" and token.text in "+-*/<>=~!@#%^&|`?":
            run = (run if token.start == end else "") + token.text
            end = token.end
            found.add(run)
    return found


def _name(token: Token) -> str:
    return token.text[1:-1].replace('""', '"').lower() if token.kind == "quoted" else token.text.lower()
