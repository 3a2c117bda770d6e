"""NumPy's functions that need a loop. They are written as a user's code is, and are traced like it."""

import numpy as np

from ..._types import Array

LONGEST_INSERTION_SORT = 15
"""Numba's quicksort splits only a longer row."""
_NEARBY = 8  # knots from its guess, where Numba's np.interp looks before it searches the whole table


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


def python_sum(values: Array, start: float = 0) -> float:
    for value in values:
        start += value
    return start


def python_min(values: Array) -> float:
    least: float = values[0]
    for value in values:
        least = min(least, value)
    return least


def python_max(values: Array) -> float:
    most: float = values[0]
    for value in values:
        most = max(most, value)
    return most


def interpolate(points: Array, knots: Array, values: Array, length: int) -> None:
    """Puts its result in the place of each point."""
    if length == 1:
        points[:] = values[0]
        return
    last, found = length - 1, 0
    for place in range(len(points)):
        x = points[place]
        if x == x:
            found = _knot_before(x, knots, length, found)
            left = min(max(found, 0), last - 1)
            x0, x1 = np.float64(knots[left]), np.float64(knots[left + 1])
            y0, y1 = np.float64(values[left]), np.float64(values[left + 1])
            slope = (y1 - y0) / (x1 - x0)
            y = slope * (x - x0) + y0
            if y != y:  # an infinity may spoil the line from one end only
                y = slope * (x - x1) + y1
                y = y0 if y != y and y0 == y1 else y
            points[place] = y1 if found >= last else y0 if found < 0 or x == x0 else y


def _knot_before(x: float, knots: Array, length: int, guess: int) -> int:
    """-1 before the table, and `length` after it. It looks where Numba does, so a table out of order agrees too."""
    if length <= 4:
        found, goes_on = 0, True
        for place in range(1, length):
            goes_on &= x >= knots[place]
            found += goes_on
    else:
        low, high = _near_guess(x, knots, length, max(min(guess, length - 3), 1))
        while low < high:
            middle = (low + high) >> 1
            if x >= knots[middle]:
                low = middle + 1
            else:
                high = middle
        found = low - 1
    return length if x > knots[length - 1] else -1 if x < knots[0] else found


def _near_guess(x: float, knots: Array, length: int, guess: int) -> tuple[int, int]:
    """The bounds of the search that is left to do."""
    if x < knots[guess]:
        if not x < knots[guess - 1]:
            return guess, guess
        is_near = guess > _NEARBY and x >= knots[guess - _NEARBY]
        return guess - _NEARBY if is_near else 0, guess - 1
    if x < knots[guess + 1]:
        return guess + 1, guess + 1
    if x < knots[guess + 2]:
        return guess + 2, guess + 2
    is_near = guess + _NEARBY < length - 1 and x < knots[guess + _NEARBY]
    return guess + 2, guess + _NEARBY if is_near else length


def order_zeros(result: Array, row: tuple[float, ...], is_needed: bool, stable: bool) -> None:
    """Gives the zeros of a sorted row the signs that they have after Numba's sort."""
    if not is_needed:
        return
    values, length = np.array(row), len(row)
    # Quicksort splits the row into short parts. Those are sorted by insertion, which moves no zero past another.
    ends = np.full(length + 1, length - 1)  # of the part that starts at each place
    low = length if stable else 0
    while low < length:
        high = ends[low]
        if high - low < LONGEST_INSERTION_SORT:
            low = high + 2
        else:
            pivot = _partition(values, low, high, True)
            ends[low], ends[pivot + 1] = pivot - 1, high
    source, target = 0, np.count_nonzero(values < 0)
    while source < length and target < length:
        if values[source] == 0:
            result[target] = values[source]
            target += 1
        source += 1


def middle_pair(pair: tuple[float, float], row: tuple[float, ...], is_needed: bool) -> tuple[float, float]:
    """The two numbers in the middle, or the same one twice, as Numba's median selects them. Else the given pair."""
    if not is_needed:
        return pair
    values, length = np.array(row), len(row)
    low, high = 0, length - 1
    first, last = (length - 1) // 2, length // 2  # the places that have yet to get their numbers
    while first <= last:
        pivot = _partition(values, low, high, False)
        if pivot <= first:
            low, first = pivot + 1, max(first, pivot + 1)
        else:
            high, last = pivot - 1, min(last, pivot - 1)
    return values[(length - 1) // 2], values[length // 2]


def _partition(values: Array, low: int, high: int, nan_is_last: bool) -> int:
    """Splits the numbers from `low` to `high` around the median of three of them, and returns the place of that one."""

    def precedes(a: float, b: float) -> bool:
        return (a < b) | (nan_is_last & (a == a) & (b != b))

    middle = (low + high) >> 1
    for first, second in ((low, middle), (middle, high), (low, middle)):
        if precedes(values[second], values[first]):
            values[first], values[second] = values[second], values[first]
    pivot = values[middle]
    values[middle], values[high] = values[high], pivot
    left, right = low, high - 1
    while True:
        while left < high and precedes(values[left], pivot):
            left += 1
        while right >= low and precedes(pivot, values[right]):
            right -= 1
        if left >= right:
            break
        values[left], values[right] = values[right], values[left]
        left, right = left + 1, right - 1
    values[left], values[high] = values[high], values[left]
    return left
