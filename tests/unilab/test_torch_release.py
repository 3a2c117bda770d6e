"""The swapped torch terms, and the tensors that must go on to the host's code."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from unilab.tasks.motion_tracking.common import manager_terms as terms

import motrix_env_core.native as native
from tests import g1
from tests.kernels.calls import all_calls


def body_reward(reference, actual):
    return terms._BodyTerm._body_reduce(SimpleNamespace(a=reference, b=actual), "a", "b", 0.4)


@pytest.mark.parametrize("quantity", range(4))
def test_rewards_on_real_states(data, quantity):
    pair = [torch.from_numpy(side[quantity]) for side in g1.frames("B_Fence1.npz", 257, 0)]
    expected = body_reward(*pair)
    native.hosts.unilab.install()
    torch.testing.assert_close(body_reward(*pair), expected, rtol=2e-6, atol=2e-7)


def test_gradients_and_other_devices_go_through_the_host():
    native.hosts.unilab.install()
    reference = torch.ones(3, 14, 3, requires_grad=True)
    body_reward(reference, 0.9 * torch.ones(3, 14, 3)).sum().backward()
    assert reference.grad.abs().min() > 0
    assert body_reward(*torch.ones(2, 3, 14, 3, device="meta")).device.type == "meta"
    assert body_reward(*torch.ones(2, 3, 14, 3, dtype=torch.bfloat16)).tolist() == [1, 1, 1]


@pytest.mark.parametrize("needs_gradient", [False, True])
def test_relative_state_is_written_in_place(needs_gradient, monkeypatch):
    monkeypatch.setattr(terms, "_update_motion_relative_state_compiled", terms._update_motion_relative_state_torch)
    native.hosts.unilab.install()
    call = all_calls(env_ids=[30, 2])["update_motion_relative_state_kernel"]
    expected = call.expected()
    tensors = {
        key: torch.from_numpy(value) if isinstance(value, np.ndarray) else value
        for key, value in call.arguments.items()
    }
    tensors["robot_body_pos_w"].requires_grad_(needs_gradient)
    terms._bind_compiled_motion_relative_state()(*tensors.values())
    call.compare([call.arguments[key] for key in call.outputs], expected)
    assert tensors["robot_body_pos_b"].requires_grad == needs_gradient
