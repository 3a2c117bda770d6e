"""Checkpoints are flat mappings of arrays, with a format version."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._types import Array


class OtherSettings(ValueError):
    """A sound checkpoint of something that was built in another way. `keys` are the settings that differ."""

    def __init__(self, message: str, keys: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.keys = list(keys)


def as_arrays(state_dict: Mapping[str, ArrayLike]) -> dict[str, Array]:
    if not isinstance(state_dict, Mapping):
        raise TypeError(f"state_dict: expected a mapping of arrays, as np.load gives, got {type(state_dict).__name__}")
    return {key: np.asarray(value) for key, value in state_dict.items()}


def matching(state_dict: Mapping[str, ArrayLike], ours: Mapping[str, Array]) -> dict[str, Array]:
    """`state_dict` as arrays, if it has the version, keys, shapes and dtypes of `ours`."""
    stored = as_arrays(state_dict)
    version = stored.get("format_version")
    if version is None or not np.array_equal(version, ours["format_version"]):
        raise ValueError(f"state_dict: expected format_version {ours['format_version']}, got {version}")
    if stored.keys() != ours.keys():
        raise ValueError(f"state_dict: missing or unexpected keys {sorted(stored.keys() ^ ours.keys())}")
    for key, like in ours.items():
        if (stored[key].shape, stored[key].dtype) != (like.shape, like.dtype):
            raise ValueError(
                f"state_dict[{key!r}]: expected {like.dtype} {like.shape}, got {stored[key].dtype} {stored[key].shape}"
            )
    return stored


def as_json(settings: Mapping[str, Any]) -> str:
    """NumPy's arrays and numbers are written as plain ones."""
    return json.dumps(settings, default=lambda array: array.tolist())
