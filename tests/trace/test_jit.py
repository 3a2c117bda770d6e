"""`native.jit` as a user calls it."""

import collections
import copy
import gc
import pickle
import sys
import threading
import weakref

import numpy as np
import pytest

import motrix_env_core.native as native
from examples import locomotion_terms
from tests.process import python

from .kernels import function_from, kernel_from, normal, operations_in


@native.jit(parallel=True, cache=True, fastmath=True, nogil=True)
def scaled_rows(x, out, factor=2.0):
    """Some words."""
    for e in native.prange(x.shape[0]):
        out[e] = x[e] * factor


def test_defaults_keywords_and_the_python_function():
    x, out = normal(9, 3), np.zeros((9, 3), np.float32)
    for call, factor in ((lambda: scaled_rows(x, out), 2), (lambda: scaled_rows(out=out, factor=4, x=x), 4)):
        assert call() is None
        np.testing.assert_array_equal(out, x * factor)
    scaled_rows.py_func(x, out, 8)
    np.testing.assert_array_equal(out, x * 8)
    assert (scaled_rows.__name__, scaled_rows.__doc__) == ("scaled_rows", "Some words.")


def test_it_pickles_and_copies():
    assert pickle.loads(pickle.dumps(scaled_rows)) is copy.deepcopy(scaled_rows) is scaled_rows
    wrapped = pickle.loads(pickle.dumps(native.jit(locomotion_terms.velocity_tracking)))
    assert wrapped.py_func is locomotion_terms.velocity_tracking


def test_it_needs_no_numba():
    python("""
        import sys
        import numpy as np
        from tests.trace.kernels import kernel_from
        kernel_from("out[e] = x[e]")(np.zeros(3), np.zeros(3))
        assert "numba" not in sys.modules and "torch" not in sys.modules
    """)


def test_it_takes_what_njit_has_wrapped_and_numbas_prange():
    numba = pytest.importorskip("numba")
    source = "def kernel(out):\n    for e in prange(len(out)):\n        out[e] = numba.float32(e)"
    compiled, out = numba.njit(parallel=True)(function_from(source, prange=numba.prange, numba=numba)), np.zeros(3)
    native.jit(compiled)(out)
    assert out.tolist() == [0, 1, 2] and not compiled.signatures


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: native.jit(3), "expected a function"),
        (lambda: native.jit(locals={}), "'locals' is not supported"),
        (lambda: scaled_rows([1.0], normal(1)), "expected arrays, numbers and tuples"),
        (lambda: scaled_rows(normal(1)), "'out' is missing"),
        (lambda: scaled_rows(normal(1, dtype=np.float16), normal(1)), "x has the dtype float16"),
        (lambda: scaled_rows(normal(1), normal(1), "two"), "Mult is not supported between"),
    ],
)
def test_a_wrong_call_says_what_is_wrong(call, message):
    with pytest.raises(TypeError, match=message):
        call()


def test_floats_batch_sizes_strides_and_indices_need_no_new_trace(traces):
    kernel = kernel_from("out[e] = x[e, column] * std + table[frames[e], 0]", "x, column, std, table, frames, out")
    for envs in (1, 0, 5, 200):
        for x in (normal(envs, 4), np.asfortranarray(normal(envs, 4)), normal(envs, 9)[::-1, 1::2]):
            table, out = normal(envs + 3, 2), np.zeros(2 * envs, np.float32)[::2]
            kernel(x, envs % 4 - 1, envs / 8, table, np.arange(envs) - 1, out)
            np.testing.assert_allclose(out, x[:, envs % 4 - 1] * (envs / 8) + table[np.arange(envs) - 1, 0], atol=1e-5)
    assert len(traces) == 1


def test_types_inner_shapes_bools_and_aliases_each_get_their_trace(traces):
    kernel = kernel_from("out[e] = 1\nout[e] += x[e].sum() if add else 0", "x, add, out")
    for _ in range(2):
        for x, add, expected in ((np.ones((3, 2)), True, 3), (np.ones((3, 4)), True, 5), (np.ones((3, 4)), False, 1)):
            kernel(x, add, out := np.zeros((3, 2)))
            assert (out == expected).all()
        kernel(out := np.full((3, 2), 9.0), True, out[:])
        assert (out == 3).all()
    assert len(traces) == 4


def test_index_lists_and_loop_bounds_that_keep_changing_are_read_at_run_time(traces):
    kernel = kernel_from("for i in range(count):\n    out[e] += x[e, ids[0]] - x[e, ids[1]]", "x, ids, count, out")
    x, ids = normal(7, 30, dtype=float), np.zeros(2, np.int32)
    for count in range(30):
        ids[:] = count, 29 - count
        kernel(x, ids, count, out := np.zeros(7))
        np.testing.assert_allclose(out, count * (x[:, count] - x[:, 29 - count]))
    assert len(traces) == 9


def test_an_array_argument_is_read_at_each_call_and_a_global_is_frozen():
    weights, constant, out = np.ones(2), np.ones(2), np.zeros(2)
    kernel = kernel_from("out[e] = weights[1] * CONSTANT[e]", "weights, out", CONSTANT=constant)
    kernel(weights, out)
    weights[1] = constant[1] = 5
    kernel(weights, out)
    assert out.tolist() == [5, 5]


def test_tuples_records_and_arrays_of_many_axes():
    limits = collections.namedtuple("Limits", "low high")(np.float32(-0.5), 0.25)
    body = "history, (row, _) = state\nout[e, 1] = np.clip(history[e, row], limits.low, limits.high)"
    history, out = normal(5, 2, 3, 4), np.zeros((5, 2, 3, 4), np.float32)
    kernel_from(body, "state, limits, out")((history, (-1, None)), limits, out)
    np.testing.assert_array_equal(out[:, 1], history[:, -1].clip(-0.5, 0.25))


LISTED = """
def kernel(ids, x, counts, compact):
    for row in prange(len(ids)):
        env = ids[row]
        counts[env] += 1
        compact[row] = x[env] + counts[env]
"""


@pytest.mark.parametrize("ids", [[], [5], [9, 2, 2, -1, 2], list(range(200)), list(range(199, 0, -3)) * 2])
@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_the_loop_may_go_over_listed_envs(ids, dtype):
    kernel = native.jit(function_from(LISTED))
    ours, theirs = ([np.array(ids, dtype), normal(200), np.zeros(200, np.uint8), np.zeros(300)] for _ in range(2))
    kernel(*ours)
    kernel.py_func(*theirs)
    np.testing.assert_allclose(ours[3], theirs[3], rtol=1e-6)
    np.testing.assert_array_equal(ours[2], theirs[2])


FILLED = """
def kernel(ids, x, out):
    if len(ids) == 0:
        out[:] = np.nan
        return None
    out[:] = 7
    doubled = np.empty((len(x), 2), np.float32)
    for row in prange(len(ids)):
        out[ids[row]] = x[ids[row]]
        doubled[ids[row]] = 2 * x[ids[row]]
    return doubled, out
"""


def test_an_output_may_be_filled_first_or_made_and_returned():
    kernel, x, out = native.jit(function_from(FILLED)), np.arange(4.0), np.zeros(4)
    assert kernel(np.arange(0), x, out) is None and np.isnan(out).all()
    doubled, same = kernel(np.array([3, 1]), x, out)
    assert same is out and out.tolist() == [7, 1, 7, 3] and doubled[[1, 3]].tolist() == [[2, 2], [6, 6]]
    assert kernel(np.array([3, 1]), x, out)[0] is not doubled


def test_a_refused_call_changes_nothing():
    kernel, x, out = native.jit(function_from(FILLED)), np.arange(4.0), np.zeros(4)
    with pytest.raises(IndexError, match="expected an index in"):
        kernel(np.array([0, 4]), x, out)
    with pytest.raises(IndexError, match="out: expected at least 5 rows, got 4"):
        scaled_rows(np.ones(5), out)
    out.flags.writeable = False
    with pytest.raises(ValueError, match="out: expected a writable array"):
        scaled_rows(x, out)
    assert not out.any()


def test_every_trace_sees_the_globals_of_the_first_that_succeeded():
    kernel, out = (
        kernel_from("for _ in range(turns):\n    out[e] += GAIN * TABLE[0]", "turns, out", GAIN={}),
        np.zeros(1),
    )
    with pytest.raises(native.TraceError, match="GAIN is a dict"):
        kernel(1, out)
    names = kernel.py_func.__globals__
    names.update(GAIN=1.0, TABLE=np.ones(1))
    kernel(1, out)
    names["GAIN"], names["TABLE"][0] = 10.0, 7.0
    kernel(2, out)
    assert out[0] == 3


def test_an_array_that_only_a_branch_reads_may_be_a_placeholder():
    kernel, out = kernel_from("if x[e] > 0:\n    out[e] = bonus[e]", "x, bonus, out"), np.zeros(3)
    kernel(np.ones(3), np.arange(3.0), out)
    kernel(np.zeros(3), np.empty(0), out)
    kernel(np.array([1.0, 0, 0]), np.array([5.0]), out)
    assert out.tolist() == [5, 1, 2]
    with pytest.raises(IndexError, match="index 1 is out of range"):
        kernel(np.ones(3), np.array([5.0]), out)


def test_listed_envs_may_read_a_longer_array_in_a_later_call():
    kernel = kernel_from("out[ids[e]] = x[ids[e]]", "x, out, ids")
    for length in (4, 8, 4):
        kernel(np.arange(length) + 1.0, out := np.zeros(4), np.array([2]))
        assert out.tolist() == [0, 0, 3, 0]


def test_an_array_that_is_filled_may_not_overlap_another():
    source = "def kernel(part, whole, out):\n    whole[:] = 0\n    for e in prange(len(out)):\n        out[e] = part[0]"
    whole = np.ones(4)
    with pytest.raises(ValueError, match="part shares some of its memory"):
        native.jit(function_from(source))(whole[:3], whole, np.zeros(2))
    assert whole.all()


def test_a_write_through_ravel_is_refused_where_numpy_would_copy():
    kernel, packed = kernel_from("out[e].ravel()[1] = 9", "out"), np.zeros((2, 2, 3))
    kernel(packed)
    assert packed[:, 0, 1].tolist() == [9, 9]
    with pytest.raises(native.TraceError, match="ravel would copy out"):
        kernel(np.asfortranarray(packed))


def test_other_threads_run_meanwhile():
    """The kernel waits for a flag that only this thread can set."""
    kernel = kernel_from("started[e] = 1\nwhile flags[e, e - e] == 0:\n    flags[e, 1] += 1", "started, flags")
    started, flags = np.zeros(10_000), np.ones((10_000, 2))
    kernel(started, flags)
    started[:], flags[0, 0] = 0, 0
    thread = threading.Thread(target=kernel, args=(started, flags))
    thread.start()
    while thread.is_alive() and not started[0]:
        pass
    saw_it_running = thread.is_alive()
    flags[0, 0] = 1
    thread.join()
    assert saw_it_running


def test_bits_do_not_depend_on_the_batch_or_the_threads(isa):
    body = "out[e] = np.sum((x[e] - y[e]) ** 2)\nif x[e, 0] > 2:\n    out[e] = np.sin(x[e]).sum() + math.exp(y[e, 1])"
    kernel, x, y = kernel_from(body, "x, y, out"), normal(5000, 29), normal(5000, 29, seed=1)
    kernel(x, y, whole := np.zeros(5000, np.float32))
    for threads, rows in ((3, slice(None)), (1, slice(77, 78)), (2, slice(None, None, -3))):
        native.set_num_threads(threads)
        kernel(x[rows], y[rows], out := np.zeros_like(whole[rows]))
        assert out.tobytes() == whole[rows].tobytes()


def test_the_program_shows_the_source_beside_its_instructions():
    text = scaled_rows.program(normal(2), normal(2))
    assert "multiply_float32" in text and "test_jit.py:" in text and "out[e] = x[e] * factor" in text


def test_a_long_loop_is_not_unrolled():
    kernel = kernel_from("for i in range(x.shape[1]):\n    out[e, i] = math.sqrt(abs(x[e, i])) + i")
    x, out = normal(3, 10_000), np.zeros((3, 10_000), np.float32)
    assert len(operations_in(kernel, x, out)) < 60
    kernel(x, out)
    np.testing.assert_allclose(out, np.sqrt(np.abs(x)) + np.arange(10_000), rtol=1e-6)


def test_the_locomotion_example_gives_numpys_rewards():
    state, dt = locomotion_terms.random_state(300), 0.02
    air_time, rewards = state.air_time.copy(), np.zeros((300, 4), np.float32)
    locomotion_terms.score(state, 0.25, dt, rewards)

    touching = state.foot_force > 1
    landed = touching & (air_time > 0)
    moving = np.linalg.norm(state.command[:, :2], axis=1) > 0.1
    expected = [
        np.exp(-np.sum((state.command[:, :2] - state.lin_vel[:, :2]) ** 2, axis=1) / 0.25),
        np.exp(-((state.command[:, 2] - state.ang_vel[:, 2]) ** 2) / 0.25),
        np.sum(state.torque**2, axis=1),
        np.sum((air_time + dt - 0.5) * landed, axis=1) * moving,
    ]
    assert landed.any() and not moving.all()
    np.testing.assert_allclose(rewards.T, expected, rtol=1e-5, atol=1e-6)
    np.testing.assert_allclose(state.air_time, np.where(touching, 0, air_time + dt), rtol=1e-6)


@pytest.mark.parametrize("large", [2**63, 2**64 - 1])
def test_a_constant_beyond_int64_is_unsigned(large):
    @native.jit
    def shift(places, out):
        for env in native.prange(len(out)):
            out[env] = large >> places[env]

    out = np.zeros(2, np.uint64)
    shift(np.array([1, 60], np.uint64), out)
    assert out.tolist() == [large >> 1, large >> 60]


def test_no_argument_is_kept_alive():
    kernel, references = kernel_from("out[e] = x[e].sum() + table[ids].sum()", "x, table, ids, out"), []
    gc.disable()
    try:
        for width in range(1, 51):
            arrays = normal(3, width), normal(4), np.arange(2), np.zeros(3)
            kernel(*arrays)
            references += map(weakref.ref, arrays)
        del arrays
        assert not [reference for reference in references if reference() is not None]
    finally:
        gc.enable()


def calls_in(action):
    count = 0

    def count_call(*_):
        nonlocal count
        count += 1

    sys.setprofile(count_call)
    try:
        action()
    finally:
        sys.setprofile(None)
    return count


SHARED_STEPS = {
    "a root": ("v = square", "v = 0.5 * (v + square / v)", "w = 1.0 if v > 1 else 2.0", "out[e] = x[e, 0] * w"),
    "a sum": (
        "",
        "",
        "",
        "v = abs(x[e, 0])\n        for _ in range(STEPS):\n            v = v + v\n        out[e] = v",
    ),
    "a slice": (
        "",
        "",
        "",
        "v = e\n        for _ in range(STEPS):\n            v = v + v - v\n        out[e] = x[e, v : v + 1][0]",
    ),
}


@pytest.mark.parametrize(("start", "step", "after", "body"), SHARED_STEPS.values(), ids=SHARED_STEPS)
def test_the_work_grows_in_step_with_a_chain_whose_values_are_used_twice(start, step, after, body):
    source = (
        f"def kernel(x, square, out):\n    {start}\n    for _ in range(STEPS):\n        {step or 'pass'}\n    {after}\n"
    )
    source += f"    for e in prange(len(out)):\n        {body}"

    def work(steps):
        kernel = native.jit(function_from(source, STEPS=steps))
        return np.array([calls_in(lambda: kernel(normal(2, 2), 2.0, normal(2))) for _ in ("tracing", "calling")])

    assert (work(16) < 2.5 * work(8)).all()
