"""Every failure that joinwise reports as a message rather than a traceback."""


class JoinwiseError(Exception):
    """Something the user can act on. The message names the cause."""


class UsageError(JoinwiseError):
    """An argument is malformed."""


class Unsupported(JoinwiseError):
    """A statement, or a part of one, is left as written."""


class Rejected(JoinwiseError):
    """The engine refused a statement, or raised while running it."""


class TimedOut(JoinwiseError):
    """A statement was stopped at its time limit."""


class Disconnected(JoinwiseError):
    """The database cannot be reached."""

    is_passing = False


class Conflicted(Disconnected):
    """A replica stopped a statement in order to catch up with its primary."""

    is_passing = True


class StoreError(JoinwiseError):
    """The store, or a model in it, cannot be read or written."""


def first_line(error: Exception) -> str:
    """An engine's message, without the query or the stack that follows it."""
    return str(error).strip().partition("\n")[0]
