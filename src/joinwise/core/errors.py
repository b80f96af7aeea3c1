"""Every failure that joinwise reports as a message rather than a traceback."""

import re

# Engines put a value in quotes or brackets, or after a colon. A number may stand anywhere.
_VALUE_START = re.compile(r"""["'`«»„“:=\n\[{]|\((?!\))|(?<!\w)-?\d""")


class JoinwiseError(Exception):
    """Something the user can act on. The message names the cause."""


class UsageError(JoinwiseError):
    """An argument is malformed."""


class Unsupported(JoinwiseError):
    """A statement, or a part of one, is left as written."""


class Rejected(JoinwiseError):
    """The engine refused a statement, or raised while running it. The message holds no value from a table."""

    def __init__(self, message: str, position: int = 0) -> None:
        super().__init__(message)
        self.position = position  # of the fault in the statement's text, from 1, if the engine gave one


class OutOfMemory(Rejected):
    """A statement needed more memory than joinwise allows it. That says nothing of how long it would take."""


class TimedOut(JoinwiseError):
    """A statement was stopped at its time limit."""


class Disconnected(JoinwiseError):
    """The database cannot be reached."""

    is_passing = False


class Conflicted(Disconnected):
    """A replica stopped a statement in order to catch up with its primary."""

    is_passing = True


class Suspended(Disconnected):
    """The connection was closed while joinwise was suspended, so that the server could release its locks."""

    is_passing = True


class StoreError(JoinwiseError):
    """The store, or a model in it, cannot be read or written."""


def without_values(message: str) -> str:
    """An engine's message up to the first place where it may quote a value."""
    start = _VALUE_START.search(message)
    return f"{message[: start.start()].rstrip()} ..." if start else message


def first_line(error: Exception) -> str:
    """An engine's message, without the query or the stack that follows it."""
    return str(error).strip().partition("\n")[0]
