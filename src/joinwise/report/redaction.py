"""Takes out of an outcome whatever could quote the data: constants, comments and the engine's messages."""

import re
from dataclasses import replace

from joinwise.core.outcome import Outcome, Verdict
from joinwise.sql.text.lexer import tokens

_REPLACEMENTS = {"string": "?", "number": "?", "unclosed": "?", "comment": ""}


def without_constants(outcome: Outcome) -> Outcome:
    is_engines = outcome.verdict in (Verdict.REJECTED, Verdict.SKIPPED)
    return replace(
        outcome,
        sql=_redacted(outcome.sql),
        plan=outcome.plan and replace(outcome.plan, sql=_redacted(outcome.plan.sql)),
        reason="the message is left out, since it may quote a constant" if is_engines else outcome.reason,
        findings=[each for each in outcome.findings if not _may_quote(f"{each.text} {each.fix}", outcome.sql)],
    )


def _may_quote(message: str, sql: str) -> bool:
    """A finding can hold a piece of the query, or an engine's message, which has its own way to quote a value."""
    numbers = {token.text for token in tokens(sql) if token.kind == "number"}
    return bool(re.search(r"""['"$]""", message) or numbers & set(re.findall(r"\d[\d.,]*\d|\d", message)))


def _redacted(sql: str) -> str:
    pieces, position = [], 0
    for token in tokens(sql):
        pieces += [sql[position : token.start], _REPLACEMENTS.get(token.kind, token.text)]
        position = token.end
    return "".join(pieces)
