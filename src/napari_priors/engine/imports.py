"""Spares a new process the garbage collector's searches through numba and SciPy while they load."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def importing() -> Iterator[None]:
    """Pauses the collector: imports make a hundred thousand lasting objects, and no garbage."""
    if not gc.isenabled() or gc.get_freeze_count():  # The program manages the collector itself.
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        # This pair moves them to the oldest generation unsearched.
        gc.freeze()
        gc.unfreeze()
        gc.enable()
