"""NumPy's functions that need a loop. They are written as a user's code is, and are traced like it."""

from ..._types import Array


def searchsorted(values: Array, target: float, from_the_right: bool, nan_is_last: bool) -> int:
    low, high = 0, len(values)
    while low < high:
        middle = (low + high) >> 1
        value = values[middle]
        if from_the_right:
            comes_before = value <= target or (nan_is_last and target != target)
        else:
            comes_before = value < target or (nan_is_last and target != target and value == value)
        if comes_before:
            low = middle + 1
        else:
            high = middle
    return low
