"""Holds BLAS to one thread while any call runs: its sums depend on its thread count, and our threads fill the cores."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import scipy.linalg  # noqa: F401  Loads SciPy's own BLAS, so that it is limited too.
from threadpoolctl import ThreadpoolController


class _SingleThreaded:
    """threadpoolctl obeys only the thread that set a limit, and calls overlap on any thread: so a keeper sets it."""

    def __init__(self) -> None:
        self._controller = ThreadpoolController()
        self._lock = threading.Lock()
        self._limit = ExitStack()
        self._users = 0

    def _set_limit(self) -> None:
        self._limit.enter_context(self._controller.limit(limits=1, user_api="blas"))

    def __enter__(self) -> None:
        with self._lock:
            if self._users == 0:
                self._keeper = ThreadPoolExecutor(1, "napari-priors BLAS")
                self._keeper.submit(self._set_limit).result()
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if self._users == 0:
                with self._keeper:
                    self._keeper.submit(self._limit.close).result()


single_threaded_blas = _SingleThreaded()
