"""The JSON fields that several commands share."""

from joinwise.core.plan import Run


def time_fields(native: Run | None, seconds: float | None) -> dict[str, object]:
    return {
        "native_ms": native and round(1000 * native.seconds, 3),
        "native_finished": native and native.finished,
        "tuned_ms": seconds and round(1000 * seconds, 3),
    }
