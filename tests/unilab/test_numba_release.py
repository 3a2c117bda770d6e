"""Each kernel against UniLab 1.3.3's own."""

import functools
import inspect

import numpy as np
import pytest
import torch
from unilab.tasks.motion_tracking.common import kernels as theirs
from unisim.backend.body_state import copy_selected_body_state

from motrix_env_core.native import jit, kernels
from tests.kernels.awkward import LAYOUTS
from tests.kernels.calls import all_calls

PEERS = {name: getattr(theirs, name) for name in theirs.__all__} | {
    "copy_selected_body_state": copy_selected_body_state
}
NAMES = [name for name in PEERS if "configure" not in name]
COMPILED = [name for name in NAMES if hasattr(PEERS[name], "py_func")]


@functools.cache
def traced(name):
    return jit(PEERS[name])


def written_in_c(name):
    return getattr(kernels, name)


PAIRS = [*[(written_in_c, name) for name in NAMES], *[(traced, name) for name in COMPILED]]


def compare(ours, name, edit=lambda arguments: None, **sizes):
    results = []
    for kernel in (ours(name), PEERS[name]):
        call = all_calls(**sizes)[name]
        edit(call.arguments)
        for key, value in call.arguments.items():
            # as the call sites pass them
            if key.endswith("_ids"):
                value.flags.writeable = False
            elif (
                isinstance(value, np.ndarray)
                and key not in call.outputs
                and any(part in key for part in ("source", "joint", "anchor"))
            ):
                call.arguments[key] = LAYOUTS["arena"](value)
        results.append(call.run(kernel))
    call.compare(*results)


@pytest.mark.parametrize("name", PEERS)
def test_names_and_argument_order(name):
    peer = getattr(PEERS[name], "py_func", PEERS[name])
    assert list(inspect.signature(getattr(kernels, name)).parameters) == list(inspect.signature(peer).parameters)


@pytest.mark.parametrize(("ours", "name"), PAIRS)
@pytest.mark.parametrize("ids", [None, [3, 6, 10, 13], [-1, 2, 2]])
def test_real_g1_states(ours, isa, data, name, ids):
    compare(ours, name, envs=257, clip="B_Fence1.npz", ids=ids, env_ids=ids and np.int32([200, 3, 4]))


@pytest.mark.parametrize(("ours", "name"), [pair for pair in PAIRS if pair[1].startswith(("reward", "termination"))])
def test_edge_cases(ours, isa, name):
    def spoil(arguments):
        reference, actual = list(arguments.values())[:2]
        reference[0, 7, 2], reference[1, 7, 2], actual[2] = np.nan, np.inf, -reference[2]

    compare(ours, name, spoil)
    compare(ours, name, ids=np.empty(0, np.intp))


def test_metrics_without_bodies_are_nan(isa):
    call = all_calls()["update_motion_metrics_kernel"]
    call.arguments.update({key: value[:, :0] for key, value in call.arguments.items() if np.ndim(value) == 3})
    results = call.run()
    assert np.isnan(results[:8]).all() and np.isfinite(results[8:]).all()


@pytest.mark.parametrize("name", COMPILED)
def test_jit_takes_tensors_and_writes_into_them(name):
    arrays, tensors = all_calls()[name], all_calls()[name]
    traced(name)(*[torch.from_numpy(a) if isinstance(a, np.ndarray) else a for a in tensors.arguments.values()])
    for expected, output in zip(arrays.run(traced(name)), tensors.outputs, strict=True):
        np.testing.assert_array_equal(tensors.arguments[output], expected)
