"""How near to a host's numbers ours must be."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._report import Mismatch

_TOLERANCE = 1e-5


def require_same(name: str, ours: NDArray[Any], theirs: NDArray[Any]) -> None:
    """Rounding grows with an env's largest number. Which of NaN and infinity a formula gives is left open."""
    if ours.shape != theirs.shape:
        raise Mismatch(f"its {name} has the shape {theirs.shape}, and ours {ours.shape}")
    wrong = ours != theirs
    if theirs.dtype.kind == "f":
        finite = np.isfinite(theirs)
        sizes = np.where(finite, np.abs(theirs), 0).max(axis=tuple(range(1, theirs.ndim)), keepdims=True, initial=1)
        with np.errstate(invalid="ignore"):
            wrong = np.where(finite, ~(np.abs(ours - theirs) <= _TOLERANCE * sizes), np.isfinite(ours))
    if wrong.any():
        place = tuple(np.argwhere(wrong)[0])
        raise Mismatch(f"on a probe state it puts {theirs[place]:.7g} in {name}, and ours {ours[place]:.7g}")
