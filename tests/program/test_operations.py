"""Every operation in C's list against its oracle, on every instruction set."""

import numpy as np
import pytest

import motrix_env_core.native as native
from motrix_env_core.native._program import ARRAY_OPERATIONS
from tests.kernels.awkward import at_guard_page

from .calls import operation_call

pytestmark = pytest.mark.parametrize("name", ARRAY_OPERATIONS)


def per_env(call):
    return [spec.name for spec in ARRAY_OPERATIONS[call.name] if spec.access != "setting"]


def test_every_tail_length(isa, name):
    for size in range(36):
        operation_call(name, envs=size, items=(size * 7) % 36, seed=size).check()
    operation_call(name, envs=70, items=1).check()


@pytest.mark.parametrize("env_ids", [[], [36], [3, 4, 5, 20], [-1, 5, 5, 4, -37, 5], range(2, 36), range(36, -1, -1)])
def test_only_the_listed_envs_are_written(isa, name, env_ids):
    for items in (1, 19):
        operation_call(name, items=items, env_ids=env_ids).check()


def test_bits_do_not_depend_on_threads_batch_or_position(isa, name):
    def run(threads, rows):
        native.set_num_threads(threads)
        call = operation_call(name, envs=1000)
        call.arguments.update({key: call.arguments[key][rows].copy() for key in {*per_env(call), *call.outputs}})
        return call.run()

    whole = run(1, slice(None))
    for threads, rows in ((2, slice(None)), (5, slice(None)), (1, slice(13, 14)), (2, slice(None, 2, -1))):
        for got, expected in zip(run(threads, rows), whole, strict=True):
            assert got.tobytes() == expected[rows].tobytes()


@pytest.mark.parametrize("bad_value", [np.nan, np.inf, -np.inf, 3e38])
def test_one_bad_env_leaves_the_others_their_bits(isa, name, bad_value):
    clean = operation_call(name, envs=17).run()
    good = np.setdiff1d(np.arange(17), [5, 16])
    for key in per_env(operation_call(name)):
        call = operation_call(name, envs=17)
        if call.arguments[key].dtype.kind != "f":
            continue
        rows = call.arguments[key].reshape(17, -1)
        rows[5, 0] = rows[16, rows.shape[1] // 2] = bad_value
        expected, got = call.expected(), call.run()
        for ours, before in zip(got, clean, strict=True):
            assert ours[good].tobytes() == before[good].tobytes()
        if np.isnan(bad_value):
            call.compare(got, expected)


def test_no_integer_or_setting_reaches_outside_an_array(isa, name):
    """The arrays end at pages that fault, and the sanitizers watch the rest."""
    for spec in ARRAY_OPERATIONS[name]:
        wild = {"int64": [-(2**63), -1, 0, 1, 2**31, 2**63 - 1]}.get(spec.dtype, [])
        wild += [np.nan, np.inf, -np.inf, 0, -1e30, 1e30] * (spec.access == "setting" and "float" in spec.dtype)
        for value in wild * (spec.access != "out"):
            call = operation_call(name, envs=19)
            call.arguments[spec.name][...] = value
            call.arguments = {key: at_guard_page(array) for key, array in call.arguments.items()}
            inputs = {key: array.copy() for key, array in call.arguments.items() if key not in call.outputs}
            if spec.access == "frame" and value not in (0, 1):
                with pytest.raises(ValueError, match="frame"):
                    call.run()
            else:
                call.run()
            np.testing.assert_equal({key: call.arguments[key] for key in inputs}, inputs)
