"""Non-negative least squares for a handful of unknowns.

SciPy's solver comes with all of `scipy.optimize`, whose import would add a tenth to a new process's first result.
"""

from operator import itemgetter

import numpy as np


def non_negative_fit(basis: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, float]:
    """The non-negative mix of the columns of `basis` that is nearest to `target`, and its squared distance."""
    mix = np.linalg.lstsq(basis, target)[0]
    if (mix >= 0).all():
        return mix, float(np.sum(np.square(basis @ mix - target)))

    def without(column: int) -> tuple[np.ndarray, float]:
        rest, misfit = non_negative_fit(np.delete(basis, column, axis=1), target)
        return np.insert(rest, column, 0), misfit

    # The answer lacks at least one of the columns that came out negative (Armstrong and Frome 1976).
    return min(map(without, np.flatnonzero(mix < 0).tolist()), key=itemgetter(1))
