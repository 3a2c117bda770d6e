"""Autograd learns of each tensor that we write, and of no other."""

import numpy as np
import pytest
import torch

import motrix_env_core.native as native
from motrix_env_core.native import _core, kernels
from motrix_env_core.native._program import Builder, Instruction
from tests.kernels.calls import NAMES, kernel_call
from tests.process import python
from tests.trace.kernels import function_from, kernel_from

MODIFIED = "modified by an inplace operation"


def loss_that_saves(tensor):
    return (torch.ones_like(tensor, requires_grad=True) * tensor).sum()


def assert_only_out_is_marked(call):
    x, out = torch.ones(4), torch.ones(4)
    from_x, from_out = loss_that_saves(x), loss_that_saves(out)
    call(x, out)
    from_x.backward()
    with pytest.raises(RuntimeError, match=MODIFIED):
        from_out.backward()


copy = kernel_from("out[e] = 2 * x[e]")
in_tuples = kernel_from("given[1][1][e] = given[1][0][e] * given[0]", "given, rows")
by_first_name = kernel_from("out[e] = 2 * x[e]", "same, x, out")
fill = native.jit(function_from("def kernel(x, out):\n    out[:] = 3"))


def failing_midway(x, out):
    with pytest.raises(AssertionError):
        kernel_from("out[e] = 2 * x[e]\nassert e < 2")(x, out)


JIT_CALLS = {
    "plain": copy,
    "by keyword": lambda x, out: copy(out=out, x=x),
    "a view": lambda x, out: copy(x[::2], out[::2]),
    "in tuples": lambda x, out: in_tuples((2.0, (x, out)), np.zeros(4)),
    "also given as an array": lambda x, out: by_first_name(out.numpy(), x, out),
    "after a call with arrays": lambda x, out: (copy(x.numpy().copy(), out.numpy().copy()), copy(x, out)),
    "filled": fill,
    "failing midway": failing_midway,
}


@pytest.mark.parametrize("call", JIT_CALLS)
def test_a_jit_function_marks_what_it_writes(call):
    assert_only_out_is_marked(JIT_CALLS[call])


def copying_program():
    builder = Builder("copy")
    x, out = builder.array("x", ()), builder.array("out", ())
    builder.body.append(Instruction("copy", [out, x]))
    return builder.build()


def test_a_program_marks_what_it_writes():
    assert_only_out_is_marked(lambda x, out: copying_program()({"x": x, "out": out}))


@pytest.mark.parametrize("name", NAMES)
def test_a_fixed_kernel_marks_its_outputs_alone(name):
    call = kernel_call(name)
    given = {key: torch.tensor(each) if isinstance(each, np.ndarray) else each for key, each in call.arguments.items()}
    getattr(_core, name)(*given.values())
    assert {key for key, each in given.items() if torch.is_tensor(each) and each._version} == set(call.outputs)


def test_a_refused_or_only_checked_call_marks_nothing():
    out = torch.ones(4, 2, 3)
    with pytest.raises(IndexError):
        kernels.reset_action_queue_kernel(out, np.array([4]))
    copying_program().check([torch.ones(4), out[:, 0, 0]], None)
    assert out._version == 0


def test_a_parameter_that_is_written_without_gradients_is_marked():
    out = torch.ones(4, requires_grad=True)
    loss = (out * out).sum()
    with torch.no_grad():
        copy(np.ones(4, np.float32), out)
    with pytest.raises(RuntimeError, match=MODIFIED):
        loss.backward()


def test_an_inference_tensor_has_no_version_and_is_written():
    with torch.inference_mode():
        out = torch.zeros(4)
        copy(torch.ones(4), out)
    copying_program()({"x": out + 1, "out": out})
    assert out.tolist() == [3] * 4


def test_another_librarys_tensor_is_written_before_and_after_torch_is_imported():
    python("""
        import sys, types
        import numpy as np
        from motrix_env_core.native import kernels

        def reset():
            queue = np.ones((1, 2, 3))
            tensor = types.SimpleNamespace(__dlpack__=None, numpy=lambda: queue)
            kernels.reset_action_queue_kernel(tensor, np.array([0]))
            assert not queue.any()

        reset()
        assert "torch" not in sys.modules
        import torch
        reset()
        tensor = torch.ones(1, 2, 3)
        kernels.reset_action_queue_kernel(tensor, np.array([0]))
        assert tensor._version
    """)


def test_a_torch_that_cannot_be_told_is_still_written_to():
    python("""
        import numpy as np, torch
        from motrix_env_core.native import kernels

        del torch.autograd.graph.increment_version
        tensor = torch.ones(1, 2, 3)
        kernels.reset_action_queue_kernel(tensor, np.array([0]))
        assert not tensor.any()
    """)
