"""Functions in the field's styles, unchanged, against Numba."""

import numpy as np
import pytest

import motrix_env_core.native as native
from motrix_env_core.native._compiler.passes.pipeline import SHORTCUTS

from .kernels import assert_same_bits

numba = pytest.importorskip("numba")

from .field_kernels import CASES  # noqa: E402


def outcome(function, case, envs):
    arguments = case.arguments(np.random.default_rng(envs), envs)
    result = function(*arguments)
    return [
        np.asarray(each)
        for each in (*arguments, *(result if isinstance(result, tuple) else [result]))
        if each is not None
    ]


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if not case.draws])
def test_it_gives_numbas_bits_without_the_passes_and_is_close_with_them(name):
    case = CASES[name]
    compiled = numba.njit(case.function)
    exact, usual = native.jit(case.function, without=SHORTCUTS), native.jit(case.function, **case.options)
    for envs in (300, 1, 77):
        expected = outcome(compiled, case, envs)
        for got, near, wanted in zip(outcome(exact, case, envs), outcome(usual, case, envs), expected, strict=True):
            assert got.dtype == near.dtype == wanted.dtype and got.shape == near.shape == wanted.shape
            if name == "rewards_with_logs" and wanted.shape == (4, 4):  # a prange loop may add in any order
                np.testing.assert_allclose(got, wanted, rtol=envs * 2.0**-52)
            else:
                assert_same_bits(np.atleast_1d(got), np.atleast_1d(wanted), name)
            step = (
                np.spacing(np.abs(wanted).max().astype(np.float32 if case.options.get("fastmath") else wanted.dtype))
                if wanted.dtype.kind == "f"
                else 0
            )
            np.testing.assert_allclose(near.astype(float), wanted.astype(float), rtol=0, atol=8 * step)


def test_noise_has_the_deviation_that_the_source_asks_for():
    native.seed(0)
    noise, scales = outcome(native.jit(CASES["add_noise"].function), CASES["add_noise"], 20_000)
    np.testing.assert_allclose(noise.std(axis=0), np.sqrt(scales**2 + 0.2**2 / 12), rtol=0.025)  # five standard errors
