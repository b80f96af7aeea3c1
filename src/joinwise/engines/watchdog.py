"""A timeout for engines that have none of their own."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event, Thread


@contextmanager
def watchdog(timeout: float, interrupt: Callable[[], object]) -> Iterator[Event]:
    """Gives an event that is set once the time is up."""
    done, expired = Event(), Event()

    def watch() -> None:
        # An interrupt that comes between two of a statement's phases is lost, so it is repeated.
        wait = min(timeout, 1e6)
        while not done.wait(wait):
            expired.set()
            interrupt()
            wait = 0.005

    watcher = Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield expired
    finally:
        done.set()
        watcher.join()
