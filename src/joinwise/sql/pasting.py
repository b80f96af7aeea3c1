"""A plan as a script that can be pasted into the engine's own shell, and that leaves no setting behind."""

from joinwise.core.plan import Plan
from joinwise.sql.text.lexer import string_literal


def pasteable(plan: Plan, dialect: str) -> str:
    # A statement may end in a comment, which would swallow the semicolon.
    statement = plan.sql + ("\n;" if "--" in plan.sql.rpartition("\n")[2] else ";")
    if not plan.settings:
        return statement
    sets = [f"{name} = {value if value.isalnum() else string_literal(value)};" for name, value in plan.settings.items()]
    if dialect == "postgresql":
        return "\n".join(["BEGIN;", *(f"SET LOCAL {each}" for each in sets), statement, "COMMIT;"])
    return "\n".join([*(f"SET {each}" for each in sets), statement, *(f"RESET {name};" for name in plan.settings)])


def comment(text: str) -> str:
    return "\n".join(f"-- {line}" for line in text.splitlines())
