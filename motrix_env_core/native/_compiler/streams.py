"""The seed behind the random draws of traced functions. Each call that draws takes the next key from it."""

import itertools
import operator
import os
from collections.abc import Iterator

import numpy as np

from .._types import Array
from .folding import splitmix

_counter: Iterator[int]


def seed(value: int | None = None) -> None:
    """Makes the draws of `np.random` in `jit` functions repeat from here on. None takes a seed from the system.

    The value is an integer from 0 to 2**64 - 1. As in Numba, `np.random.seed` does the same only inside such a
    function. A new process starts with a seed from the system.
    """
    global _counter
    number = int.from_bytes(os.urandom(8), "little") if value is None else operator.index(value)
    if not 0 <= number < 2**64:
        raise ValueError(f"seed: expected an integer from 0 to 2**64 - 1, got {value}")
    _counter = itertools.count(splitmix(number))


def new_key() -> Array:
    return np.array([splitmix(next(_counter) % 2**64)], np.uint64)


def reseed(key: Array, value: int) -> None:
    seed(value)
    key[:] = new_key()


seed()
os.register_at_fork(after_in_child=seed)
