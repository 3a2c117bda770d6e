"""The swapped torch terms, and the tensors that must go on to the host's code."""

import numpy as np
import pytest
import torch
from unilab.tasks.motion_tracking.common import manager_terms as terms

import motrix_env_core.native as native
from motrix_env_core.native.hosts._parts import Alarm
from motrix_env_core.native.hosts.unilab import _env, _kernels
from tests.kernels.calls import all_calls


def test_an_env_on_a_gpu_says_so(capsys):
    """This machine has none, so only the device is there."""
    env = type("Env", (), {"step": lambda _: None, "_backend": None, "device": torch.device("cuda:0")})()
    _env.Attachment(env).attach()
    env.step()
    assert "its tensors are on cuda:0" in capsys.readouterr().err
    assert "cuda:0" in native.hosts.report(env)["update_state"]


@pytest.fixture
def calls():
    counted = _kernels.KernelCalls(Alarm())
    with counted.counting():
        yield counted


@pytest.mark.parametrize("ids", [list(range(31)), [30, 2]])
def test_the_metrics_kernel_against_the_hosts(isa, ids, calls):
    native.hosts.unilab.install()
    results = []
    for kernel in (terms._bind_compiled_motion_metrics(), terms._update_motion_metrics_torch):
        call = all_calls(env_ids=ids)["update_motion_metrics_kernel"]
        tensors = [torch.from_numpy(a) if isinstance(a, np.ndarray) else a for a in call.arguments.values()]
        kernel(*tensors[:-10], tuple(tensors[-10:]))
        results.append([call.arguments[key] for key in call.outputs])
    call.compare(*results)
    assert calls.part("metrics").reason() == "runs in C"


def test_tensors_on_another_device_go_to_the_hosts_compiled_kernel(monkeypatch):
    calls = []
    monkeypatch.setattr(terms, "_motion_reset_values_compiled", lambda *tensors: calls.append(tensors))
    native.hosts.unilab.install()
    terms._bind_compiled_motion_reset_values()(torch.ones(3, device="meta"))
    assert len(calls) == 1


@pytest.mark.parametrize("needs_gradient", [False, True])
def test_relative_state_is_written_in_place(needs_gradient, monkeypatch, calls):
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
    assert ("no gradient" if needs_gradient else "runs in C") in calls.part("relative_state").reason()
