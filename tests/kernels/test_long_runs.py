"""Hostile timing, huge offsets, leaks and the floating-point mode."""

import ctypes
import ctypes.util
import mmap
import platform
import sys
import threading
import tracemalloc

import numpy as np
import pytest

import motrix_env_core.native as native
from motrix_env_core.native import _core, kernels

from .awkward import LAYOUTS, at_guard_page
from .test_awkward_arguments import KERNELS, REFUSALS, arrays_of, valid_call


@pytest.mark.parametrize("name", [name for name in KERNELS if "termination" not in name and "limit" not in name])
def test_indices_rewritten_during_a_call_stay_in_bounds(name):
    call = valid_call(name, envs=1500)
    call.arguments.update({key: at_guard_page(value) for key, value in arrays_of(call).items()})
    indices = [(array, array.copy()) for array in arrays_of(call).values() if array.dtype.kind == "i"]
    stop = threading.Event()

    def vandalise():
        while not stop.is_set():
            for array, good in indices:
                array[len(array) // 2 :] = 2**30
                array[...] = good

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    vandal = threading.Thread(target=vandalise)
    vandal.start()
    try:
        finished = 0
        for _ in range(100_000):
            try:
                getattr(_core, name)(*call.arguments.values())
                finished += 1
            except REFUSALS:
                pass
            if finished == 30:
                break
    finally:
        stop.set()
        vandal.join()
        sys.setswitchinterval(interval)
    assert finished == 30


@pytest.mark.parametrize("name", KERNELS)
def test_offsets_past_two_to_the_31_elements(isa, name):
    """Rows 2**31 elements apart, in memory that is mapped but never touched between them."""
    expected, call = valid_call(name, envs=2).run(), valid_call(name, envs=2)
    for key, array in arrays_of(call).items():
        if len(array) == 2:
            gap = (2**31 + 8) * array.itemsize
            memory = mmap.mmap(-1, gap + array.nbytes + 8, flags=mmap.MAP_PRIVATE | mmap.MAP_ANON | NO_RESERVE)
            call.arguments[key] = np.ndarray(array.shape, array.dtype, memory, strides=(gap, *array.strides[1:]))
            call.arguments[key][...] = array
    np.testing.assert_equal(call.run(), expected)


NO_RESERVE = 0x4000 if sys.platform == "linux" else 0x40


def test_a_million_calls_leak_nothing():
    calls = []
    for name in KERNELS:
        plain, awkward = (valid_call(name, envs=1, bodies=2, joints=2) for _ in range(2))
        awkward.arguments.update({key: LAYOUTS["unaligned"](value) for key, value in arrays_of(awkward).items()})
        values = list(plain.arguments.values())
        variants = (
            values,
            list(awkward.arguments.values()),
            [*values[:-1], "text"],
            [*values[:-1], np.zeros((1, 1, 1, 1), np.float32)],
        )
        calls += [(getattr(_core, name), tuple(variant)) for variant in variants]
    rows = np.zeros((1, 300, 3), np.float32)
    # a subset too long for the call's own arena, and an overlap that NumPy has to settle
    calls += [
        (kernels.reward_motion_body_pos_kernel, (rows, rows, np.arange(300), 1, out))
        for out in (np.zeros(1, np.float32), rows[:, 0, 0])
    ]
    watched = [
        None,
        np.dtype(np.float32),
        *(value for _, values in calls for value in values if isinstance(value, np.ndarray)),
    ]

    def repeat(total):
        for _ in range(total // len(calls)):
            for function, values in calls:
                try:  # noqa: SIM105 - suppress() would take most of the time
                    function(*values)
                except REFUSALS:
                    pass

    repeat(10_000)
    counts, heap = list(map(sys.getrefcount, watched)), heap_in_use()
    repeat(1_000_000)
    assert heap_in_use() - heap < 100_000
    assert list(map(sys.getrefcount, watched))[1:] == counts[1:] and abs(sys.getrefcount(None) - counts[0]) < 100
    tracemalloc.start()
    repeat(50_000)
    # CPython's attribute cache keeps up to 4096 names alive
    (getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache)()
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 10_000


def heap_in_use():
    """Python's blocks, and the bytes that malloc has out where the C library can say."""

    class Report(ctypes.Structure):
        _fields_ = [("counts", ctypes.c_size_t * 10)]

    report = getattr(ctypes.CDLL(None), "mallinfo2", None)
    if report:
        report.restype = Report
    return 16 * sys.getallocatedblocks() + (report().counts[7] if report else 0)


@pytest.mark.skipif(
    platform.machine() != "x86_64" or sys.platform != "linux", reason="sets MXCSR through glibc's fenv_t"
)
@pytest.mark.parametrize("mode", [0, 0x8040, 0x6000], ids=["default", "flush to zero", "round to zero"])
def test_the_floating_point_mode_is_the_callers_on_every_thread(isa, mode):
    libm, control_bits = ctypes.CDLL(ctypes.util.find_library("m")), ~0x3F
    call = valid_call("joint_position_action_kernel", envs=500)
    call.arguments["action_queue"][:] = call.arguments["actions"][:] = 0.3
    call.arguments["action_scales"][:2], call.arguments["default_angles"][:2] = (1e-38, 0.7), 0
    native.set_num_threads(2)
    usual = call.run()[0]
    saved, changed, after = ((ctypes.c_uint32 * 8)() for _ in range(3))
    libm.fegetenv(saved)
    changed[:] = [*saved[:7], saved[7] | mode]
    libm.fesetenv(changed)
    try:
        targets = call.run()[0]
        libm.fegetenv(after)
    finally:
        libm.fesetenv(saved)
    assert after[7] & control_bits == changed[7] & control_bits
    assert (targets == targets[0]).all() and np.array_equal(targets, usual) == (mode == 0)
    np.testing.assert_array_equal(call.run()[0], usual)
