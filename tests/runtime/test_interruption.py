"""Signals during one long call, and a fork or a second thread during a trace."""

import gc
import textwrap
import threading

import numpy as np
import pytest

import motrix_env_core.native as native
from motrix_env_core.native._compiler import kernel as kernel_module
from tests.process import python
from tests.trace.kernels import kernel_from

LAYERS = ["helpers", "openmp"] if native.info()["openmp"] else ["helpers"]
SET_UP = """
import os, signal, threading, time
import numpy as np
import motrix_env_core.native as native
from tests.trace.kernels import kernel_from

signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job starts with it ignored
step = "x = math.sin(x) + math.cos(x)\\n"
start, parameters = "begun[e] = turns[e] > 10\\nx = 0.5 + turns[e]\\n", "turns, begun, out"
looping = kernel_from(start + "for _ in range(turns[e]):\\n" + f"    {step}" * 40 + "out[e] = x", parameters)
straight = kernel_from(start + step * 1000 + "out[e] = x", parameters)

def no_turns():
    out = np.zeros(8192)
    looping(np.zeros(8192, int), np.zeros(8192, bool), out)
    return out

def once_begun(action):
    def watch():
        while not begun.any():
            time.sleep(0.001)
        action()

    threading.Thread(target=watch, daemon=True).start()

def press_ctrl_c():
    os.kill(os.getpid(), signal.SIGINT)
"""
# The kernel, its turns for each env, and the threads. Left alone, each call takes from many seconds to hours.
LONG_CALLS = {
    "one thread": ("looping", "np.full(8192, 10**6)", 1),
    "so few bytes that it keeps the GIL": ("looping", "np.full(8, 10**6)", 1),
    "every thread": ("looping", "np.full(8192, 10**6)", 2),
    "short loops": ("looping", "np.full(10**6, 50)", 2),
    "no loop": ("straight", "np.full(4 * 10**6, 50)", 2),
    # the caller has the first rows, which last until a helper is awake
    "only a helper": ("looping", "np.repeat([10] + [0] * 2 + [10**6] + [0] * 4, 1024)", 2),
}


def assert_ctrl_c_is_heard_before_the_end(statement, kernel, turns, threads, **variables):
    code = f"""
        native.set_num_threads({threads})
        turns = {turns}
        begun, out = np.zeros(len(turns), bool), np.zeros(len(turns))
        call = lambda: {kernel}(turns, begun, out)
        once_begun(press_ctrl_c)
        try:
            {statement}
        except KeyboardInterrupt:
            print("ended" if out[turns > 10].all() else "interrupted")
        assert (no_turns() == 0.5).all()
    """
    assert python(SET_UP + textwrap.dedent(code), **variables).stdout == "interrupted\n"


@pytest.mark.parametrize("layer", LAYERS)
@pytest.mark.parametrize("case", LONG_CALLS)
def test_ctrl_c_stops_a_long_call_and_the_next_one_works(case, layer):
    assert_ctrl_c_is_heard_before_the_end("call()", *LONG_CALLS[case], MOTRIX_NATIVE_THREADING_LAYER=layer)


@pytest.mark.parametrize("case", ["so few bytes that it keeps the GIL", "every thread"])
def test_ctrl_c_reaches_the_main_thread_while_another_is_in_a_long_call(case):
    statement = "thread = threading.Thread(target=call, daemon=True); thread.start(); thread.join()"
    assert_ctrl_c_is_heard_before_the_end(statement, *LONG_CALLS[case])


@pytest.mark.parametrize("layer", LAYERS)
def test_a_handler_that_returns_lets_the_call_finish_and_may_call_us(layer):
    code = """
        native.set_num_threads(2)
        midway = []

        def handler(*_):
            midway.append(not out.all())
            assert (no_turns() == 0.5).all()

        signal.signal(signal.SIGINT, handler)
        turns, expected = np.full(8192, 8), np.zeros(8192)
        while not any(midway):  # until a call is long enough on this machine
            turns *= 2
            assert turns[0] < 5000
            begun, out = np.zeros(8192, bool), np.zeros(8192)
            once_begun(press_ctrl_c)
            heard = len(midway)
            looping(turns, begun, out)
            while len(midway) == heard:
                time.sleep(0.001)
        looping(turns, begun, expected)
        assert (out == expected).all()
    """
    python(SET_UP + textwrap.dedent(code), MOTRIX_NATIVE_THREADING_LAYER=layer)


@pytest.mark.parametrize("collecting", [True, False])
def test_a_fork_during_another_threads_trace_leaves_the_collector_as_it_was(collecting):
    python(f"""
        import gc, os, threading
        import numpy as np
        from motrix_env_core.native._compiler import kernel
        from tests.trace.kernels import kernel_from

        meeting, trace = threading.Barrier(2), kernel.traced
        kernel.traced = lambda *arguments: (meeting.wait(), meeting.wait(), trace(*arguments))[-1]
        gc.enable() if {collecting} else gc.disable()
        thread = threading.Thread(target=kernel_from("out[e] = 1", "out"), args=[np.zeros(1)])
        thread.start()
        meeting.wait()
        if os.fork() == 0:
            os._exit(gc.isenabled())
        meeting.wait()
        thread.join()
        assert os.waitstatus_to_exitcode(os.wait()[1]) == gc.isenabled() == {collecting}
    """)


def test_a_trace_that_begins_as_another_ends_leaves_the_collector_on(monkeypatch):
    tracing, may_end = threading.Event(), threading.Event()
    trace, is_enabled = kernel_module.traced, gc.isenabled
    first = threading.Thread(target=kernel_from("out[e] = 1", "out"), args=[np.zeros(1)])

    def waiting_trace(*arguments):
        tracing.set()
        may_end.wait(60)
        return trace(*arguments)

    def overtaken():
        answer = is_enabled()
        may_end.set()
        first.join()
        return answer

    monkeypatch.setattr(kernel_module, "traced", waiting_trace)
    first.start()
    assert tracing.wait(60)
    monkeypatch.setattr(gc, "isenabled", overtaken)
    kernel_from("out[e] = 2", "out")(np.zeros(1))
    left_on = is_enabled()
    gc.enable()
    assert left_on
