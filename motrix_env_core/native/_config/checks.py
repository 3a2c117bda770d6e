"""Checks on configuration values, with messages that name the value."""

import math
import numbers
import warnings
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray


def whole_number(name: str, value: object, lowest: int, highest: int = 2**63 - 1) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise TypeError(f"{name}: expected an integer, got {value!r}")
    if int(value) < lowest:
        raise ValueError(f"{name}: expected at least {lowest}, got {value}")
    if int(value) > highest:
        raise ValueError(f"{name}: expected at most {highest}, got {value}")
    return int(value)


def checked_seed(seed: object) -> int:
    return whole_number("seed", seed, 0, 2**128)


def positive_number(name: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name}: expected a number, got {value!r}")
    if not 0 < float(value) < math.inf:
        raise ValueError(f"{name}: expected a positive, finite number, got {value}")
    return float(value)


def finite_numbers(
    name: str,
    value: ArrayLike,
    shape: tuple[int, ...] = (),
    lowest: float = -math.inf,
    highest: float = math.inf,
) -> NDArray[np.float64]:
    array = np.asarray(value)
    if array.dtype.kind not in "fiu":
        raise TypeError(f"{name}: expected numbers, got {value!r}")
    if array.shape != shape:
        raise ValueError(f"{name}: expected shape {shape}, got {array.shape}")
    if not np.all(np.isfinite(array) & (array >= lowest) & (array <= highest)):
        raise ValueError(f"{name}: expected finite numbers from {lowest:g} to {highest:g}, got {array}")
    return array.astype(np.float64)


def pair(name: str, value: Any) -> tuple[Any, Any]:
    if np.shape(value) != (2,):
        raise ValueError(f"{name}: expected a pair (low, high), got {value!r}")
    return value[0], value[1]


def bounds(name: str, value: object) -> tuple[float, float]:
    """A low and a high limit, either of which may be infinite."""
    low, high = map(float, pair(name, value))
    if not low <= high:
        raise ValueError(f"{name}: expected low <= high, got {value!r}")
    return low, high


def one_of(name: str, value: object, valid: Sequence[str]) -> str:
    if not isinstance(value, str) or value not in valid:
        raise ValueError(f"{name}: expected one of {', '.join(map(repr, valid))}, got {value!r}")
    return value


def positions_of(names: Sequence[str], valid: Sequence[str], what: str) -> NDArray[np.intp]:
    """Where each of `names` is in `valid`."""
    if isinstance(names, str):
        raise TypeError(f"expected a sequence of {what} names, got the string {names!r}")
    unknown = [name for name in names if name not in valid]
    if unknown:
        raise ValueError(f"unknown {what} {', '.join(map(repr, unknown))}; valid names: {', '.join(valid)}")
    return np.array([list(valid).index(name) for name in names], dtype=np.intp)


def repeated(names: Sequence[str]) -> list[str]:
    return [name for name, count in Counter(names).items() if count > 1]


def env_indices(env_ids: ArrayLike | None, num_envs: int) -> NDArray[np.intp]:
    """Non-negative indices from integers, a mask over the envs, or None for all of them."""
    if env_ids is None:
        return np.arange(num_envs)
    ids = np.asarray(env_ids)
    if ids.dtype == bool and ids.shape == (num_envs,):
        return np.flatnonzero(ids)
    if ids.size and ids.dtype.kind not in "iu":
        raise TypeError(f"env_ids: expected integers or a mask of {num_envs}, got {ids.dtype} {ids.shape}")
    if ids.ndim != 1:
        raise ValueError(f"env_ids: expected one axis, got shape {ids.shape}")
    if len(ids) == num_envs > 2 and ids.min() >= 0 and ids.max() <= 1:
        message = "env_ids has a 0 or a 1 for each env, and is read as the ids 0 and 1. For a mask, use the dtype bool"
        warnings.warn(message, RuntimeWarning, stacklevel=3)
    for extreme in (int(ids.min()), int(ids.max())) if ids.size else ():
        if not -num_envs <= extreme < num_envs:
            raise IndexError(f"env_ids: expected an index in [{-num_envs}, {num_envs}), got {extreme}")
    return ids.astype(np.intp) % max(num_envs, 1)


def start_frames(frames: ArrayLike | None, envs: int, num_frames: int) -> NDArray[Any] | None:
    """One frame of a clip for all of so many envs, or one for each."""
    if frames is None:
        return None
    given = np.asarray(frames)
    if given.dtype.kind not in "iu" or given.shape not in ((), (envs,)):
        raise ValueError(f"frames: expected one integer or {envs}, got {given.dtype} {given.shape}")
    finite_numbers("frames", given, given.shape, 0, num_frames - 1)
    return given
