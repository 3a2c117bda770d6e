"""Runs one of our kernels beside the host's, and tells a fault from a difference that stock has with itself too."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..._types import Array
from ..comparison import Differences
from ._arguments import copied, results
from ._host import Env

_RERUNS = 12
_ROUNDINGS = 4  # a result may be off by this many times what its inputs' last bits do to it
_DRAWN = "it changes from call to call on the same state, as after a draw from np.random"


class Judge(NamedTuple):
    """For the kernels of one kind. `writers` has the terms that may write each state, by its name."""

    kind: str
    env: Env
    stock: Callable[..., None]
    ours: Callable[..., None]
    has_numba_terms: bool
    writers: Mapping[str, Sequence[str]]
    differences: Differences

    def __call__(self, *arguments: Any) -> None:
        """Takes the place of the stock kernel."""
        before, differences = copied(arguments), self.differences
        got = self._run(self.ours, before)
        self.stock(*arguments)
        repeats = functools.cache(lambda kernel: [self._run(kernel, before) for _ in range(_RERUNS)])
        nudged = functools.cache(lambda: [self._run(self.stock, before, seed) for seed in range(_RERUNS)])
        for index, (name, expected) in enumerate(results(self.kind, self.env, arguments)):
            names, slack = [name, *self.writers.get(name, ())], None
            if name not in differences.left_out and not differences.are_close(got[index], expected):
                sides = (self.ours, got[index]), (self.stock, expected)
                if self.has_numba_terms and any(
                    again[index].tobytes() != first.tobytes() for kernel, first in sides for again in repeats(kernel)
                ):
                    differences.left_out.update(dict.fromkeys(names, _DRAWN))
                elif expected.dtype.kind == "f":
                    with np.errstate(invalid="ignore"):
                        moves = np.abs([each[index].astype(float) - expected for each in nudged()])
                    slack = _ROUNDINGS * np.nan_to_num(moves, nan=0, posinf=0).max(axis=0)
            for each in names:
                differences.add(each, got[index], expected, slack)

    def _run(self, kernel: Callable[..., None], before: tuple[Any, ...], seed: int | None = None) -> list[Array]:
        """On copies. With a seed, each float of the state first moves by about its last bit."""
        arguments = copied(before, inputs_too=seed is not None)
        random = np.random.default_rng(seed)
        for value in arguments[0] if seed is not None else ():
            if isinstance(value, np.ndarray) and value.dtype.kind == "f":
                writable = value.view()
                writable.flags.writeable = True
                writable *= 1 + np.finfo(value.dtype).eps * random.choice([-1, 1], value.shape)
        kernel(*arguments)
        return [values for _, values in results(self.kind, self.env, arguments)]
