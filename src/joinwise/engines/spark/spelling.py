"""Finds the text that Spark reads otherwise than joinwise's lexer, or that calls what no lookup would show."""

import re
from itertools import pairwise

from joinwise.sql.text.lexer import Token, tokens
from joinwise.sql.text.safety import has_unclear_comment

_NUMBER = re.compile(r"[\d.]+(e[+-]?\d+)?([lsyfd]|bd)?", re.IGNORECASE)


def objection(sql: str, quotes_names: bool = False) -> str:
    """Why the text must not be run, if it must not. `quotes_names` says that double quotes make a name."""
    if "${" in sql:
        return "it substitutes a variable"
    if has_unclear_comment(sql):
        return "Spark ends one of its comments elsewhere"
    stream = [token for token in tokens(sql) if token.kind != "comment"]
    if any(map(_escapes_quote, stream)):
        return "it escapes a quote with a backslash"
    if quotes_names and any(token.text[0] == '"' for token in stream):
        return "it has a name in double quotes"
    for token, after in pairwise([*stream, Token("", " ", -1, -1)]):
        suffix = after.text if after.kind == "word" and after.start == token.end else ""
        if token.kind == "number" and not _NUMBER.fullmatch(token.text + suffix):
            return "it has a name that starts with a digit"
    words = [token.text.lower() for token in stream]
    for first, second, third in zip(words, words[1:], [*words[2:], " "], strict=False):
        if (first, third) == (".", "("):
            return f"it calls a function by a qualified name ({second})"
        # TRANSFORM, MAP and REDUCE all name their script so, perhaps in a raw string.
        if first == "using" and (third if second == "r" else second)[0] in "'\"":
            return "it runs a script"
    return ""


def _escapes_quote(token: Token) -> bool:
    """Whether a string may end elsewhere for Spark, to which an odd number of backslashes escapes a quote."""
    is_string = token.kind in ("string", "unclosed") or token.text[0] == '"'
    return is_string and bool(re.search(r"""(?<!\\)(\\\\)*\\['"]""", token.text))
