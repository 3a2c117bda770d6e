"""Made-up rows for a probe: a row's spread sets its errors, from tiny to huge. The last rows are not finite."""

import numpy as np

from ..._types import Array

ROWS = 36
_SPREADS = np.r_[np.logspace(-3, 3, ROWS - 3), [0.1] * 3]


def vectors(random: np.random.Generator, *shape: int, spoiled: bool = False) -> Array:
    values: Array = (random.normal(size=(*shape[::-1], ROWS)) * _SPREADS).T.astype(np.float32, order="C")
    if spoiled:
        rows = values.reshape(ROWS, -1)
        rows[-1], rows[-2, -1], rows[-3, -1] = np.nan, np.nan, np.inf
    return values


def quaternions(random: np.random.Generator, *shape: int, spoiled: bool = False) -> Array:
    """Of either sign. They stop short of the tilts at which a heading is singular."""
    values: Array = np.tanh(vectors(random, *shape, 4)) * [0.2, 0.15, 0.15, 1.5] + [0.7, 0.03, -0.05, 0.3]
    values *= random.choice([-1, 1], (ROWS, *shape, 1)) / np.linalg.norm(values, axis=-1, keepdims=True)
    if spoiled:
        values[-1] = values.reshape(ROWS, -1)[-2, -1] = np.nan
    return values.astype(np.float32)
