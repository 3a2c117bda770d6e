"""MotrixLab's draws and its loops that add noise. Their C code changes no bit, and needs no host to be tested."""

import numpy as np
import pytest

from motrix_env_core.native._compiler.front.dialect import Dialect
from motrix_env_core.native._compiler.kernel import Kernel
from motrix_env_core.native._compiler.options import Options
from motrix_env_core.native.hosts.motrixlab import _draws
from tests.trace.kernels import assert_same_bits, function_from, kernel_from, normal, verify

DRAW = """
def draw(words):
    words[0] += np.uint64(0x9E3779B97F4A7C15)
    z = (words[0] ^ (words[0] >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.float32((z ^ (z >> np.uint64(31))) >> np.uint64(40)) * np.float32(2.0**-23) - np.float32(1)
"""
NOISE = """
out[e] = x[e]
for column in range(2, 11):
    out[e, column] += draw(words[e]) * x[e, 0]
"""


class WithDraws(Dialect):
    idioms = (_draws.NOISE,)

    def intrinsic(self, function):
        return _draws.next_uniform if function.__name__ == "draw" else None


@pytest.mark.parametrize(
    ("old", "new", "runs"),
    [
        ("", "", 1),
        ("for column", "if e % 3:\n  for column", 1),
        ("out[e, column]", "out[e, e % 2 : e % 2 + 11][column]", 1),
        ("11", "10", 1),
        ("x[e, 0]\n", "x[e, 0]\n    words[e, 0] += np.uint64(0)\n", 0),
        ("out[e, column] +=", "out[e, column] = out[e, column + 1] +", 0),
        ("out[e, column] +=", "out[e, column] = out[e, column] * x[e, 1] +", 0),
        ("11", "9", 0),
        ("2, 11", "10, 1, -1", 0),
        ("x[e, 0]", "x[e, column % 2]", 0),
        ("x[e, 0]", "0.1", 0),
        ("out[e, column] +=", "out[e, 0] +=", 0),
        ("out[e, column] +=", "out[e, column] = out[e, 0] +", 0),
        ("out[e, column] +=", "if x[e, column] > 0: out[e, column] +=", 0),
        ("x[e, 0]\n", "x[e, 0]\n    draw(words[e])\n", 0),
        ("x[e, 0]\n", "x[e, 0]\n    x[e, 1] += out[e, column]\n", 0),
        ("x[e, 0]\n", "x[e, 0]\n    out[e, e % 12] = 1\n", 0),
        ("out[e, column] +=", "old = out[e, column]; out[e, e % 12] = 1; out[e, column] = old +", 0),
    ],
)
def test_only_consecutive_draws_on_consecutive_columns_are_one_operation(isa, old, new, runs):
    assert old in NOISE
    plain = kernel_from(NOISE.replace(old, new), "x, words, out", draw=function_from(DRAW, "draw"))
    kernel = Kernel(plain.py_func, WithDraws(), Options(watch=verify))
    ours, theirs = ([normal(70, 12), np.arange(70, dtype=np.uint64)[:, None], normal(70, 12)] for _ in range(2))
    text = str(kernel.variant_for(*ours))
    assert text.count("add_splitmix_noise") == runs and "shift_right" not in text
    kernel(*ours)
    plain(*theirs)
    for got, expected in zip(ours, theirs, strict=True):
        assert_same_bits(got, expected)
