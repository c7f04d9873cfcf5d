"""Threads, progress and cancelling for one long call."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from contextlib import contextmanager
from numbers import Integral
from typing import Any, TypeVar

import scipy.linalg  # noqa: F401  Loads SciPy's own BLAS, so that it is limited too.
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")
Progress = Callable[[float], object]

POLL_SECONDS = 0.05


class _Call:
    """What all parts of one call share."""

    def __init__(self, pool: ThreadPoolExecutor | None, workers: int, progress: Progress | None) -> None:
        self.pool, self.workers, self.progress = pool, workers, progress
        self.caller = threading.current_thread()
        self.lock = threading.Lock()
        self.done = 0.0
        self.error: BaseException | None = None


class Work:
    """A share of a long call: it runs independent parts side by side, reports progress and notices cancelling.

    `Work()` is serial and silent; `working` makes one with threads.
    """

    def __init__(self, call: _Call | None = None, parent: Work | None = None, share: float = 1.0) -> None:
        self._call = call or _Call(None, 1, None)
        self._parent, self._share, self._done = parent, share, 0.0

    @property
    def workers(self) -> int:
        """For choosing how much to hold in memory at once. No result may depend on it."""
        return self._call.workers

    def split(self, *weights: float) -> list[Work]:
        """One part per stage, each with a share of the progress in proportion to its weight."""
        total = sum(weights)
        return [Work(self._call, self, weight / total) for weight in weights]

    def report(self, fraction: float) -> None:
        """Record that this share is `fraction` done, then `check`."""
        with self._call.lock:
            self._advance(fraction - self._done)
        self.check()

    def _advance(self, step: float) -> None:
        step = min(max(step, 0.0), 1 - self._done)
        self._done += step
        if self._parent is None:
            self._call.done = self._done
        else:
            self._parent._advance(step * self._share)

    def check(self) -> None:
        """Raise if the call was cancelled. Only the thread that made the call ever runs its `progress`."""
        call = self._call
        if call.error is not None:
            raise CancelledError
        if call.progress is not None and threading.current_thread() is call.caller:
            call.progress(call.done)

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """`function` of each item, in order, on all free threads. Calls may nest."""
        call, queue = self._call, list(items)
        results: list[Any] = [None] * len(queue)
        turns = iter(range(len(queue)))

        def drain() -> None:
            with self._stopping_all_on_error():
                for turn in turns:
                    self.check()
                    results[turn] = function(queue[turn])

        # This thread works too, and waits only for helpers that have started: nested calls cannot deadlock.
        helpers = [call.pool.submit(drain) for _ in range(min(call.workers, len(queue)) - 1)] if call.pool else []
        drain()
        started = [helper for helper in helpers if not helper.cancel()]
        with self._stopping_all_on_error():
            while wait(started, POLL_SECONDS).not_done:
                self.check()
        for helper in started:
            helper.result()
        return results

    def map_parts(self, function: Callable[[Item, Work], Result], items: Iterable[Item]) -> list[Result]:
        """Like `map`, but each item gets an equal part of the progress, which is complete when it returns."""
        queue = list(items)

        def run(pair: tuple[Item, Work]) -> Result:
            result = function(*pair)
            pair[1].report(1)
            return result

        return self.map(run, zip(queue, self.split(*[1] * len(queue)), strict=True))

    @contextmanager
    def _stopping_all_on_error(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            if self._call.pool is not None and self._call.error is None:
                self._call.error = error
            raise


class _SingleThreadedBlas:
    """Holds BLAS to one thread while any call runs: its sums depend on its thread count, and ours fill the cores."""

    def __init__(self) -> None:
        self._controller = ThreadpoolController()
        self._lock = threading.Lock()
        self._users = 0

    def __enter__(self) -> None:
        with self._lock:
            if self._users == 0:
                self._limit = self._controller.limit(limits=1, user_api="blas")
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if self._users == 0:
                self._limit.restore_original_limits()


_single_threaded_blas = _SingleThreadedBlas()


def _available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def working(workers: int | None = None, progress: Progress | None = None) -> Iterator[Work]:
    """The `Work` of one call, on `workers` threads (all cores by default).

    `progress` is given the fraction done, often and on the calling thread; an exception raised in it ends the call.
    """
    if workers is not None and (not isinstance(workers, Integral) or workers < 1):
        raise ValueError(f"workers must be a whole number of at least 1, or None for all cores; got {workers!r}")
    count = workers or _available_cores()
    with _single_threaded_blas, ThreadPoolExecutor(max(count - 1, 1), "napari-priors") as pool:
        call = _Call(pool if count > 1 else None, count, progress)
        work = Work(call)
        try:
            work.check()
            yield work
        except CancelledError:
            if call.error is None:
                raise
            raise call.error from call.error.__cause__
        work.report(1)
