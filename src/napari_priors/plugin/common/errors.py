"""Errors as napari notifications."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from napari.utils.notifications import ErrorNotification, notification_manager, show_error


def notify(error: Exception) -> None:
    """Show bad input as its message, and a fault of ours with its traceback."""
    if isinstance(error, ValueError | TypeError | OSError | MemoryError):
        # Qt takes a message for markup if a tag opens on its first line, and it may quote a layer's name.
        show_error(str(error).replace("<", "<\N{ZERO WIDTH SPACE}") or type(error).__name__)
    else:
        notification_manager.dispatch(ErrorNotification(error))


@contextmanager
def notifying() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        notify(error)
