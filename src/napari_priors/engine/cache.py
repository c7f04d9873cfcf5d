"""One bounded cache for arrays, such as filter masks, that depend only on a shape."""

from __future__ import annotations

import threading
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec

import numpy as np
from cachetools import LRUCache, cached
from cachetools.keys import hashkey

Arguments = ParamSpec("Arguments")

_arrays: LRUCache = LRUCache(96 << 20, getsizeof=lambda array: array.nbytes)
_lock = threading.Lock()


def cached_arrays(function: Callable[Arguments, np.ndarray]) -> Callable[Arguments, np.ndarray]:
    """Remember a function's results, which become read-only."""

    @cached(_arrays, key=lambda *args, **kwargs: hashkey(function, *args, **kwargs), lock=_lock)
    @wraps(function)
    def remembered(*args: Arguments.args, **kwargs: Arguments.kwargs) -> np.ndarray:
        array = function(*args, **kwargs)
        array.setflags(write=False)
        return array

    return remembered
