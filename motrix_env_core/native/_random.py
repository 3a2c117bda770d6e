"""Random draws that depend on the seed, the env and its counter, and not on the batch."""

import hashlib

import numpy as np
from numpy.typing import NDArray

from . import _core


def stream_for(seed: int, purpose: str) -> int:
    """A 64-bit key, so that two uses of one seed are independent."""
    digest = hashlib.blake2b(f"{seed}/{purpose}".encode(), digest_size=8).digest()
    return int.from_bytes(digest, "little", signed=True)


def uniform(
    stream: int, global_env_ids: NDArray[np.int64], counters: NDArray[np.int64], count: int
) -> NDArray[np.float64]:
    """`count` numbers in [0, 1) for each env."""
    draws = np.empty((len(global_env_ids), count))
    _core.uniform_kernel(stream, global_env_ids, counters, draws)
    return draws


def integers(
    stream: int, global_env_ids: NDArray[np.int64], counters: NDArray[np.int64], low: int, high: int
) -> NDArray[np.int64]:
    """One integer in [low, high] for each env."""
    draws = uniform(stream, global_env_ids, counters, 1)
    return low + (draws[:, 0] * (high - low + 1)).astype(np.int64)
