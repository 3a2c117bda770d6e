"""Start frames that lean towards where episodes fail."""

import math

import numpy as np

from .._config.checks import finite_numbers, positive_number, whole_number
from .._types import Array
from ._cfg import AdaptiveSamplingCfg


class AdaptiveSampler:
    def __init__(self, cfg: AdaptiveSamplingCfg, frames: int, fps: float) -> None:
        self._frames = frames
        self._alpha = float(finite_numbers("adaptive.alpha", cfg.alpha, lowest=0, highest=1))
        self._uniform_ratio = float(finite_numbers("adaptive.uniform_ratio", cfg.uniform_ratio, lowest=0))
        decay = positive_number("adaptive.kernel_lambda", cfg.kernel_lambda)
        self._kernel = decay ** np.arange(whole_number("adaptive.kernel_size", cfg.kernel_size, 1))
        self.history = np.zeros(int(frames / fps) + 1)

    def count(self, failed_frames: Array) -> Array:
        bins = len(self.history)
        return np.bincount(failed_frames * bins // self._frames, minlength=bins)

    def learn(self, counts: Array) -> None:
        self.history *= 1 - self._alpha
        self.history += self._alpha * counts

    def cdf(self) -> Array:
        bins = len(self.history)
        mass = self.history + self._uniform_ratio / bins
        # a failure also draws starts to the bins just before it
        mass = np.correlate(np.r_[mass, np.full(len(self._kernel) - 1, mass[-1])], self._kernel)
        usable = max(math.ceil((self._frames - 1) * bins / self._frames), 1)
        mass[usable:] = 0
        if not mass.any():
            mass[:usable] = 1
        total = np.cumsum(mass)
        return np.asarray(total / total[-1])
