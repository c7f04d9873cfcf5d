"""The `rng` argument that every random verb takes."""

from __future__ import annotations

from numbers import Integral

import numpy as np

Seed = int | np.random.Generator | None


def checked_rng(rng: Seed) -> np.random.Generator:
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError) as error:
        raise type(error)(f"rng must be a whole number of at least 0, a NumPy generator or None; got {rng!r}") from None


def whole_seed(rng: Seed) -> int:
    """A number that a record can hold: `rng` itself, or one drawn from it."""
    generator = checked_rng(rng)
    return int(rng) if isinstance(rng, Integral) else int(generator.integers(2**31))
