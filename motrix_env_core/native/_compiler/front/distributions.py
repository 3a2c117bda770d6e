"""Random draws, for one number. They are written as a user's code is, and are traced like it."""

import math

import numpy as np

_FEW = 2**32  # integers to choose from: a fraction's 52 bits then favour none by more than a millionth


def fraction() -> float:
    """From 0 up to 1. The tracer takes it from the env's stream."""
    raise NotImplementedError


def word() -> np.uint64:
    """64 bits from that stream."""
    raise NotImplementedError


def uniform(low: float = 0.0, high: float = 1.0) -> float:
    return np.float64(low) + (np.float64(high) - np.float64(low)) * fraction()


def exponential(scale: float = 1.0) -> float:
    return scale * abs(math.log(1.0 - fraction()))


def standard_normal() -> float:
    """By Box and Muller's method."""
    return math.sqrt(exponential(2.0)) * math.cos(math.tau * fraction())


def normal(loc: float = 0.0, scale: float = 1.0) -> float:
    return loc + scale * standard_normal()


def lognormal(mean: float = 0.0, sigma: float = 1.0) -> float:
    return math.exp(normal(mean, sigma))


def laplace(loc: float = 0.0, scale: float = 1.0) -> float:
    return loc + scale * math.copysign(exponential(), fraction() - 0.5)


def triangular(left: float, mode: float, right: float) -> float:
    width, share = np.float64(right) - left, fraction()
    if share * width < mode - left:
        return left + math.sqrt(share * width * (mode - left))
    return right - math.sqrt((1.0 - share) * width * (right - mode))


def gamma(shape: float, scale: float = 1.0) -> float:
    """By Marsaglia and Tsang's method."""
    if shape <= 0 or scale <= 0:
        raise ValueError("gamma: expected a positive shape and scale")
    d = np.float64(shape) + (shape < 1) - 1 / 3
    while True:
        x = standard_normal()
        cube = (1 + x / math.sqrt(9 * d)) ** 3
        if not (cube <= 0 or -exponential() >= x * x / 2 + d - d * cube + d * math.log(cube)):
            break
    return float(scale * d * cube * (math.exp(-exponential() / shape) if shape < 1 else 1.0))


def beta(a: float, b: float) -> float:
    x = gamma(a)
    return x / (x + gamma(b)) if x else 0.0


def randint(low: int, high: int | None = None) -> int:
    if high is None:
        return _below(np.int64(0), np.int64(low))
    return _below(np.int64(low), np.int64(high))


def inclusive_randint(a: int, b: int) -> int:
    return _below(np.int64(a), np.int64(b) + 1)


def _below(low: np.int64, high: np.int64) -> int:
    if low >= high:
        raise ValueError("randint: the range is empty")
    count = np.uint64(high) - np.uint64(low)
    if count <= _FEW:
        return int(low + np.int64(fraction() * count))
    while True:
        bits = word()
        if bits - bits % count <= np.uint64(0) - count:  # the last, short round of the numbers would favour some
            return int(np.int64(np.uint64(low) + bits % count))


def binomial(n: int, p: float) -> int:
    """It counts the rarer outcome, by the gaps between those."""
    if n < 0 or not 0 <= p <= 1:
        raise ValueError("binomial: expected a count that is not negative, and a chance from 0 to 1")
    rate, count, trials = -math.log1p(-min(np.float64(p), 1.0 - p)), -1, 0.0
    while trials <= n:
        count += 1
        trials += np.floor(exponential() / abs(rate)) + 1
    return count if p <= 0.5 else n - count


def poisson(lam: float = 1.0) -> int:
    """It counts arrivals."""
    if lam < 0:
        raise ValueError("poisson: expected a mean that is not negative")
    count, time = 0, exponential()
    while time < lam:
        count, time = count + 1, time + exponential()
    return count
