"""Small inputs with known answers."""

import numpy as np
import pytest

from motrix_env_core.native import kernels
from tests.oracles import formulas as f

from .calls import all_calls

ONE = np.array([0])


def reward(kernel, reference, actual, std, ids=ONE, dtype=np.float32):
    reference, actual = (np.array(array, dtype, ndmin=3) for array in (reference, actual))
    out = np.empty(len(reference), dtype)
    kernel(reference, actual, ids, std, out)
    return out


def angles(a, b):
    """Through the metrics kernel's error_anchor_rot."""
    a, b = np.reshape(a, (-1, 1, 4)), np.reshape(b, (-1, 1, 4))
    call = all_calls(len(a), bodies=1, joints=1)["update_motion_metrics_kernel"]
    call.arguments["motion_body_quat_w"][:], call.arguments["robot_body_quat_w"][:] = a, b
    return call.run()[1]


def test_the_short_way_round(isa):
    left, right = f.yaw_turn(np.radians([179, -179]))
    assert angles(left, right) == pytest.approx(0.0349066, abs=2e-7)
    assert reward(kernels.reward_motion_body_ori_kernel, left, right, 0.4) == pytest.approx(0.992413, abs=1e-6)
    assert angles(left, -left) == pytest.approx(0, abs=1e-8)
    assert reward(kernels.reward_motion_body_ori_kernel, left, -left, 0.4) == 1


def test_precision_near_zero_and_pi(isa, data):
    quats = np.load(data / "B_Fence1.npz")["body_quat_w"].reshape(-1, 4)
    assert angles(quats, quats).max() < 1e-6
    for turn, expected, within in ((1e-4, 1e-4, 5e-7), (np.pi + 0.001, 3.140593, 1.5e-6)):
        turned = f.multiply(f.yaw_turn(turn), quats.astype(float))
        np.testing.assert_allclose(angles(quats, turned), expected, rtol=0, atol=within)


def test_the_whole_range_of_the_angle_and_of_exp(isa):
    turns = np.linspace(0, 2 * np.pi, 20001)
    quats = f.yaw_turn(turns).astype(np.float32)
    identity = np.broadcast_to([1.0, 0, 0, 0], quats.shape)
    np.testing.assert_allclose(angles(identity, quats), f.angle(identity, quats.astype(float)), rtol=4e-7)
    # squares that float32 holds exactly, so that only exp is measured
    offsets = np.zeros((700, 1, 3))
    offsets[:, 0, 0] = np.arange(700) / 64
    got = reward(kernels.reward_motion_body_pos_kernel, offsets, 0 * offsets, 1.0)
    np.testing.assert_allclose(got, np.exp(-(offsets[:, 0, 0] ** 2)), rtol=2e-7, atol=2e-38)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_empty_subsets_zero_quaternions_and_extreme_std(isa, dtype):
    position, orientation = kernels.reward_motion_body_pos_kernel, kernels.reward_motion_body_ori_kernel
    assert np.isnan(reward(position, [0, 0, 0], [0, 0, 0], 1, ONE[:0], dtype))
    assert np.isnan(reward(orientation, [1, 0, 0, 0], [1, 0, 0, 0], 1, ONE[:0], dtype))
    assert reward(orientation, [0, 0, 0, 0], [1, 0, 0, 0], 1, dtype=dtype) == 1
    assert reward(position, [1, 0, 0], [1, 0, 0], 1e-200, dtype=dtype) == 1
    assert reward(position, [np.inf, 0, 0], [1, 0, 0], 1e200, dtype=dtype) == 0
    assert reward(position, [[0, 0, 0], [np.nan] * 3], np.zeros((2, 3)), 1, np.array([0, 0]), dtype) == 1


def test_the_termination_is_strict_and_ignores_nan(isa):
    heights = np.zeros((4, 1, 3), np.float32)
    heights[:, 0, 2] = 0.25, np.nextafter(np.float32(-0.25), -1, dtype=np.float32), np.nan, np.inf
    out = np.empty(4, bool)
    kernels.termination_anchor_pos_kernel(heights, np.zeros_like(heights), -1, 0.25, out)
    assert out.tolist() == [False, True, False, True]


@pytest.mark.parametrize("yaw", [0, 1e-7, np.pi / 2, np.pi - 1e-4, np.pi, 1e-4 - np.pi])
def test_alignment_at_every_heading(isa, yaw):
    call = all_calls(50)["update_motion_relative_state_kernel"]
    call.arguments["robot_body_quat_w"][:] = f.multiply(f.yaw_turn(yaw), call.arguments["motion_body_quat_w"])
    call.check()


def test_a_joint_with_no_limits_costs_nothing(isa):
    lower, upper, out = np.array([-np.inf, -1, 0]), np.array([np.inf, 1, np.inf]), np.empty(1)
    kernels.reward_joint_limit_kernel(np.array([[9.0, 1, 9]]), lower, upper, 0.9, 5, out)
    assert out == pytest.approx(0.1)


def test_motrixlabs_own_example(isa):
    queue = np.array([[10, 20, 0, 40], [1, 2, 0, 4]], np.float32)[..., None]
    cursor, out, one = np.array([1]), np.empty((2, 1), np.float32), np.ones(1, np.float32)
    kernels.joint_position_action_kernel(
        np.float32([[30], [3]]), queue, cursor, np.array([1, 2]), 2 * one, 100 * one, out
    )
    assert (out.ravel().tolist(), cursor[0]) == ([140, 102], 2)


@pytest.mark.parametrize("delayed", [False, True])
@pytest.mark.parametrize("clipped", [False, True])
@pytest.mark.parametrize("columns", [None, np.arange(3, 32), np.random.default_rng(0).permutation(40)[:29]])
@pytest.mark.parametrize("dtypes", ["fff", "dff", "dfd", "ffd", "ddd"])
def test_targets_are_bit_equal_with_every_option(isa, dtypes, columns, clipped, delayed):
    action_type, ring_type, out_type = dtypes
    random = np.random.default_rng(1)
    queue, cursor = random.normal(size=(19, 4, 29)).astype(ring_type), np.array([3], np.uint8)
    their_queue, their_cursor = queue.copy(), cursor.copy()
    delays = random.integers(4, size=19) if delayed else None
    scales, defaults = random.normal(size=(2, 29)).astype(ring_type)
    raw, target = ((-0.7, 1.1), (defaults - np.float32(0.4), defaults + np.float32(0.3))) if clipped else (None, None)
    options = (
        dict(zip(("raw_lower", "raw_upper", "target_lower", "target_upper"), raw + target, strict=True))
        if clipped
        else {}
    )
    out = np.zeros((19, 29 if columns is None else 40), out_type)
    expected = out.copy()
    for _ in range(5):
        actions = random.normal(size=(19, 29)).astype(action_type)
        actions[0, :2] = np.nan, np.inf
        fill = random.random(19) < 0.3
        their_queue[fill] = actions[fill, None]
        kernels.joint_position_action_kernel(
            actions, queue, cursor, delays, scales, defaults, out, columns=columns, fill=fill, **options
        )
        targets = f.action_step(actions, their_queue, their_cursor, delays, scales, defaults, raw, target)
        expected[:, slice(None) if columns is None else columns] = targets
        np.testing.assert_equal((out, queue, cursor, fill.any()), (expected, their_queue, their_cursor, False))


@pytest.mark.parametrize("bodies", [4, 14, 32, 40])
@pytest.mark.parametrize("quantity", ["pos", "ori"])
def test_a_body_outside_the_subset_may_hold_anything(isa, quantity, bodies):
    name = f"reward_motion_body_{quantity}_kernel"
    call = all_calls(bodies=bodies, ids=[-1, 0, 0])[name]
    call.check()
    expected = call.run()
    call.arguments["actual"][:, 1], call.arguments["reference"][:, 2] = np.nan, np.inf
    np.testing.assert_array_equal(call.run(), expected)
