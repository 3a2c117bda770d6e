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
_NUDGE = 2.0**-12  # enough to change every rounding, while its square is below a float32's last bit
_NOISES = 2  # a result may be off by this many times its rounding noise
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
        nudged = functools.cache(
            lambda: [[self._run(self.stock, before, seed, sign) for sign in (1, -1)] for seed in range(_RERUNS // 2)]
        )
        for index, (name, expected) in enumerate(results(self.kind, self.env, arguments)):
            names, slack = [name, *self.writers.get(name, ())], None
            if name not in differences.left_out and not differences.are_close(got[index], expected):
                sides = (self.ours, got[index]), (self.stock, expected)
                if self.has_numba_terms and any(
                    again[index].tobytes() != first.tobytes() for kernel, first in sides for again in repeats(kernel)
                ):
                    differences.left_out.update(dict.fromkeys(names, _DRAWN))
                elif expected.dtype.kind == "f":
                    slack = _NOISES * _rounding_noise(expected, [(up[index], down[index]) for up, down in nudged()])
            for each in names:
                differences.add(each, got[index], expected, slack)

    def _run(self, kernel: Callable[..., None], before: tuple[Any, ...], seed: int = 0, sign: int = 0) -> list[Array]:
        """On copies. With a sign, each float of the state is first nudged in a direction that the seed fixes."""
        arguments = copied(before, inputs_too=bool(sign))
        random = np.random.default_rng(seed)
        for value in arguments[0] if sign else ():
            if isinstance(value, np.ndarray) and value.dtype.kind == "f":
                writable = value.view()
                writable.flags.writeable = True
                writable *= 1 + sign * _NUDGE * random.uniform(-1, 1, value.shape)
        kernel(*arguments)
        return [values for _, values in results(self.kind, self.env, arguments)]


def _rounding_noise(middle: Array, pairs: Sequence[tuple[Array, Array]]) -> Array:
    """The effects of two opposite nudges cancel, and rounding's do not. No env counts as quieter than the median."""
    with np.errstate(invalid="ignore"):
        bends = np.abs([up.astype(float) + down - 2 * middle.astype(float) for up, down in pairs])
    noise = np.nan_to_num(bends, nan=0, posinf=0).max(axis=0)
    result: Array = np.maximum(noise, np.median(noise, axis=0))
    return result
