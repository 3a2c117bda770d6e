"""Every kernel against its oracle, on every instruction set."""

import numpy as np
import pytest

import motrix_env_core.native as native
from motrix_env_core.native import _core

from .calls import NAMES, all_calls, kernel_call

DTYPES = [np.float32, np.float64]


def test_every_kernel_has_an_oracle():
    kernels = {name for name in dir(_core) if name.endswith("_kernel") or name.startswith("copy")}
    assert kernels == set(NAMES)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("ids", [None, [3, 6, 10, 13], [4, 5, 6], [-1, 0, 0, 13, -14], [*range(13, -1, -1)] * 3])
def test_random_states(isa, dtype, ids):
    for call in all_calls(257, dtype=dtype, ids=ids).values():
        call.check()


@pytest.mark.parametrize("clip", ["B_Fence1.npz", "M_ShortMove13.npz"])
def test_real_g1_states(isa, data, clip):
    for call in all_calls(2000, clip=clip).values():
        call.check()


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_tail_length(isa, dtype):
    for size in range(1, 35):
        for ids in (None, np.arange(size)[::-1]):
            for call in all_calls(size, bodies=size, joints=size - 1, dtype=dtype, ids=ids).values():
                call.check()


def test_no_envs(isa):
    for call in all_calls(0).values():
        call.check()


@pytest.mark.parametrize("env_ids", [[], [36], [3, 4, 5, 20], [-1, 5, 5, 4, -37]])
def test_only_the_listed_envs_are_written(isa, env_ids):
    for call in all_calls(env_ids=np.array(env_ids, np.int16)).values():
        call.check()


@pytest.mark.parametrize("name", NAMES)
def test_inputs_are_untouched_and_outputs_can_be_reused(isa, name):
    call = all_calls()[name]
    inputs = {
        key: value for key, value in call.arguments.items() if isinstance(value, np.ndarray) and key not in call.outputs
    }
    before = {key: value.copy() for key, value in inputs.items()}
    for value in inputs.values():
        value.flags.writeable = False
    for _ in range(3):
        call.check()
    np.testing.assert_equal(inputs, before)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", NAMES)
def test_bits_do_not_depend_on_threads_batch_or_position(isa, name, dtype):
    def run(threads, rows):
        native.set_num_threads(threads)
        call = kernel_call(name, envs=1000, dtype=dtype)
        for key, value in call.arguments.items():
            if np.shape(value)[:1] == (1000,):
                call.arguments[key] = np.arange(len(value[rows])) if key == "env_ids" else value[rows].copy()
        return call.run()

    whole = run(1, slice(None))
    for threads, rows in ((2, slice(None)), (5, slice(None)), (1, slice(13, 14)), (2, slice(None, 2, -1))):
        for got, expected in zip(run(threads, rows), whole, strict=True):
            assert got.tobytes() == (expected[rows] if len(expected) == 1000 else expected).tobytes()


@pytest.mark.parametrize("bad_value", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("name", [name for name in NAMES if name != "uniform_kernel"])
def test_one_bad_env_leaves_the_others_their_bits(isa, name, bad_value):
    clean = kernel_call(name, envs=17).run()
    good = np.setdiff1d(np.arange(17), [5, 16])
    for key, value in kernel_call(name, envs=17).arguments.items():
        if np.shape(value)[:1] != (17,) or value.dtype.kind != "f":
            continue
        call = kernel_call(name, envs=17)
        rows = call.arguments[key].reshape(17, -1)
        rows[5, 0] = rows[16, rows.shape[1] // 2] = bad_value
        expected, got = call.expected(), call.run()
        for ours, before, theirs in zip(got, clean, expected, strict=True):
            np.testing.assert_array_equal(np.isfinite(ours), np.isfinite(theirs), err_msg=key)
            assert len(ours) == 1 or ours[good].tobytes() == before[good].tobytes()
        if np.isnan(bad_value) or "reward" in name:
            call.compare(got, expected)
