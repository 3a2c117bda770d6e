"""Declared signatures convert numbers as they do in Numba."""

import pickle

import numpy as np
import pytest

import motrix_env_core.native as native

from .kernels import function_from, kernel_from

numba = pytest.importorskip("numba")


def scaled(x, gain, count):
    total = x[0] * 0
    for i in range(len(x)):
        total += x[i] * gain / count
    return total, count


X = np.linspace(0, 1, 100, dtype=np.float32)
SIGNATURES = [
    "Tuple((f8, i8))(f4[:], f4, i8)",
    "UniTuple(float32, 2)(float32[::1], float64, uint8)",
    "(f4[:], f8, f4)",
    (numba.float32[:], numba.int32, numba.int16),
    numba.types.Tuple((numba.int64, numba.boolean))(numba.float32[:], numba.float32, numba.float64),
    ["(f8[:], f8, f8)", "(f4[:], f4, i4)", "(f4[:], f8, i4)", "(f4[:, :], f8, i8)"],
]


@pytest.mark.parametrize("signature", SIGNATURES, ids=str)
def test_a_signature_converts_the_arguments_and_the_result(signature):
    ours, expected = native.jit(signature)(scaled), numba.njit(signature)(scaled)(X, 7.1, 300)
    for function in (
        ours,
        pickle.loads(pickle.dumps(ours)),
        native.jit(ours),
        native.jit(numba.njit(signature)(scaled)),
    ):
        assert repr(function(X, 7.1, 300)) == repr(expected)


def test_a_helper_takes_the_signature_that_fits_each_call():
    source = "def helper(value):\n    return value * 1.5"
    signatures = ["i8(i8)", "f4(f4)", "f8[:](f8[:])"]
    for wrap in (numba.njit, native.jit):
        helper, out = wrap(signatures)(function_from(source, "helper")), np.zeros((2, 3))
        body = "out[e, 0], out[e, 1], out[e, 2] = helper(np.int8(3)), helper(np.float32(x[e, 0])), helper(x[e])[0]"
        kernel_from(body, helper=helper)(np.full((2, 1), 0.1), out)
        assert out[1].tolist() == [4, np.float32(float(np.float32(0.1)) * 1.5), 0.1 * 1.5]


@pytest.mark.parametrize(
    ("signature", "reason"),
    [
        ("(f8[:], f8, i8)", "fit none"),
        ("(f4[:, :], f8, i8)", "fit none"),
        ("(f4[:], f8)", "fit none"),
        (["(f4[:], f4, i8)", "(f4[:], i4, i8)"], "fit several"),
        ("f8(f4[:], f8, i8)", "the result does not have the type"),
    ],
)
def test_a_call_that_does_not_fit_is_refused(signature, reason):
    with pytest.raises(native.TraceError, match=reason):
        native.jit(signature)(scaled)(X, 0.5, 3)


@pytest.mark.parametrize("signature", ["f8(", "f8", "c16(f8)", "f8(List(f8))", (numba.complex64,), [3], []])
def test_a_bad_signature_is_refused_at_once(signature):
    with pytest.raises(ValueError, match="signature"):
        native.jit(signature)
