import copy
import io
import pickle
import tracemalloc
from dataclasses import dataclass

import numpy as np
import pytest
from gymnasium.spaces import Box

import motrix_env_core.native as native
from motrix_env_core.native import JointPositionActionCfg as Cfg


def actuators(names="abc", **fields):
    return [native.ActuatorSpec(name, joint_name=f"{name}_joint", **fields) for name in names]


def manager_of(cfg, specs=None, envs=1, **options):
    return native.ActionManager({"joint_position": cfg}, specs or actuators("a"), envs, **options)


def push(manager, *values):
    """The first control of each env, by env, after each value."""
    shape = (manager.num_envs, *manager.action_space.shape)
    return np.array([manager.process(np.full(shape, value, np.float32))[:, 0].copy() for value in values]).T


class Gripper(native.ActionTerm):
    def _process(self, actions):
        return np.where(actions > 0, 1.0, -1.0)


@dataclass(kw_only=True)
class GripperCfg(native.ActionCfg):
    def __call__(self, env, actuators):
        return Gripper(Box(-1, 1, (len(actuators),)), env.num_envs)


def test_actions_do_not_outlive_a_reset():
    manager = manager_of(Cfg(action_scale=0.5, action_delay_steps=(2, 2)), actuators("a", default_angle=0.1))
    push(manager, 7, 8, 9)
    manager.reset([0])
    assert push(manager, 1) == pytest.approx(0.1)
    assert manager.terms["joint_position"].state.previous() == 0
    np.testing.assert_allclose(push(manager, 2, 3), [[0.1, 0.6]])


def test_one_envs_reset_leaves_the_others():
    manager = manager_of(Cfg(action_scale=1, action_delay_steps=(2, 2)), envs=2)
    first = push(manager, 1, 2)
    manager.reset([0])
    before = manager.state_dict()
    manager.reset([])
    np.testing.assert_equal(manager.state_dict(), before)
    assert np.hstack([first, push(manager, 3, 4, 5)]).tolist() == [[0, 0, 0, 0, 3], [0, 0, 1, 2, 3]]


def test_a_refused_delay_is_not_kept():
    manager = manager_of(Cfg(action_scale=1, action_delay_steps=(0, 3)), envs=3)
    term = manager.terms["joint_position"]
    term.set_delay_steps([0, 1, 2])
    for delays, error in (
        ([1, 4, 0], ValueError),
        ([1, -1, 0], ValueError),
        ([1, 2], ValueError),
        ([0.5] * 3, TypeError),
    ):
        with pytest.raises(error, match="delay_steps"):
            term.set_delay_steps(delays)
        assert term.state.delay_steps.tolist() == [0, 1, 2]
    term.set_delay_steps(3, [1])
    assert push(manager, 1, 2, 3, 4).tolist() == [[1, 2, 3, 4], [0, 0, 0, 1], [0, 0, 1, 2]]


def test_the_order_asked_for_is_kept_and_constants_follow_it():
    specs = [native.ActuatorSpec(name, joint_range=(-i, i + 1)) for i, name in enumerate("abc")]
    manager = manager_of(Cfg(actuator_names=("c", "a", "b"), action_scale=1), specs)
    assert manager.process(np.float32([[1, 2, 3]])).tolist() == [[2, 3, 1]]
    assert manager.terms["joint_position"].state.joint_upper.tolist() == [3, 1, 2]


@pytest.mark.parametrize(
    ("options", "target"),
    [
        ({}, 1.7),
        ({"raw_clip": 1}, 0.7),
        ({"raw_clip": (-1, 2)}, 1.2),
        ({"target_clip": True}, 1),
        ({"target_clip": (0, 0.5)}, 0.5),
    ],
)
def test_the_two_meanings_of_clip(options, target):
    manager = manager_of(Cfg(action_scale=0.5, **options), actuators("a", default_angle=0.2, joint_range=(-1, 1)))
    assert push(manager, 3) == pytest.approx(target)
    assert manager.terms["joint_position"].state.current() == 3


def test_scales_by_name_pattern_and_effort():
    cfg = Cfg(action_scale={"[ab].*": 2.0, "b_joint": 3.0, "c": 4.0}, action_scales_by_effort_limit_over_p_gain=True)
    specs = actuators("ab", kp=10.0, force_range=(-5, 2)) + actuators("c", kp=0.0, force_range=(-1, 1))
    assert manager_of(cfg, specs).terms["joint_position"].state.action_scales.tolist() == [1, 1.5, 0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"actuator_names": ("z",)}, "unknown actuator 'z'; valid names: a, b, c"),
        ({"actuator_names": ("a", "a")}, "each actuator once"),
        ({"actuator_names": "a"}, "the string"),
        *[
            ({"action_scale": scale}, "action_scale")
            for scale in (
                0,
                -1,
                np.nan,
                np.inf,
                "1",
                {"a": 1},
                {".*": 1, "z": 1},
                {".": 1, ".*": 1},
                {"(": 1},
            )
        ],
        *[({"action_delay_steps": delay}, "action_delay_steps") for delay in ((-1, 0), (2, 1), (0, 1.5), 2)],
        ({"action_scales_by_effort_limit_over_p_gain": True}, "force limit of actuator 'a'"),
        ({"raw_clip": (1, 0)}, "raw_clip"),
        ({"target_clip": (np.nan, 0)}, "target_clip"),
        ({"reset_fill": "ones"}, "reset_fill"),
    ],
)
def test_bad_configs(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        manager_of(Cfg(**options), actuators())


def mixed(envs=6, **options):
    cfgs = {
        "grip": GripperCfg(actuator_names=("b",)),
        "arm": Cfg(actuator_names=("d", "a"), action_delay_steps=(0, 3), reset_fill="first_action", target_clip=True),
        "nothing": Cfg(actuator_names=()),
    }
    return native.ActionManager(cfgs, actuators("abcd", joint_range=(-9, 9)), envs, **options)


def test_several_terms_share_one_control_array():
    manager = mixed(1)
    assert manager.process(np.float32([[-0.1, 4, 8]])) is manager.ctrl
    assert manager.ctrl.tolist() == [[2, -1, 0, 1]]
    assert manager.terms["grip"].state.current() == np.float32(-0.1)
    assert manager.terms["nothing"].process(np.zeros((1, 0))) is None
    with pytest.raises(ValueError, match="'a' is driven by both 'x' and 'y'"):
        native.ActionManager({"x": Cfg(), "y": Cfg(actuator_names=("a",))}, actuators(), 1)


def test_bad_calls_change_nothing():
    manager = mixed()
    before = manager.state_dict()
    for call, error, message in (
        (lambda: manager.process(np.ones((6, 4))), ValueError, r"expected shape \(6, 3\), got \(6, 4\)"),
        (lambda: manager.process(np.ones((6, 3), int)), TypeError, "dtype"),
        (lambda: manager.process(manager.ctrl[:, :3]), ValueError, "of its own"),
        (lambda: manager.terms["arm"].process(np.ones((6, 4))), ValueError, r"\(6, 2\)"),
        (lambda: manager.reset([0, 6]), IndexError, "got 6"),
        (lambda: manager.reset([0.5]), TypeError, "integers"),
        (lambda: manager.load_state_dict({**before, "format_version": 2}), ValueError, "format_version"),
        (lambda: manager.load_state_dict(mixed(5).state_dict()), ValueError, "expected"),
        (
            lambda: manager.load_state_dict({**before, "ctrl": before["ctrl"] + 1, "arm/state/action_ptr": [9]}),
            ValueError,
            "action_ptr",
        ),
    ):
        with pytest.raises(error, match=message):
            call()
        np.testing.assert_equal(manager.state_dict(), before)


def play(manager, rows=slice(None), seed=0):
    random, controls = np.random.default_rng(seed), []
    for _ in range(25):
        controls.append(manager.process(random.normal(size=(6, 3)).astype(np.float32)[rows]).copy())
        manager.reset((random.random(6) < 0.2)[rows])
    return np.array(controls)


def test_a_batch_gives_the_same_results_however_it_is_split():
    shards = [play(mixed(2, seed=7), slice(2)), play(mixed(4, seed=7, first_env_id=2), slice(2, 6))]
    np.testing.assert_array_equal(np.hstack(shards), play(mixed(seed=7)))
    assert not np.array_equal(np.hstack(shards), play(mixed(seed=8)))


def test_delays_are_uniform_and_redrawn():
    manager = manager_of(Cfg(action_delay_steps=(1, 3)), envs=9000)
    delays = manager.terms["joint_position"].state.delay_steps
    first = delays.copy()
    manager.reset()
    np.testing.assert_allclose(np.bincount(3 * first + delays - 4), [1000] * 9, rtol=0.12)


def test_checkpoints_pickles_and_copies_resume_to_the_bit():
    manager, resumed, file = mixed(seed=1), mixed(seed=2), io.BytesIO()
    play(manager)
    np.savez(file, **manager.state_dict())
    file.seek(0)
    resumed.load_state_dict(np.load(file))
    twins = resumed, pickle.loads(pickle.dumps(manager)), copy.deepcopy(manager)
    expected = play(manager, seed=5)
    for twin in twins:
        np.testing.assert_array_equal(play(twin, seed=5), expected)


def test_a_subclass_can_build_on_the_targets():
    class Doubled(native.JointPositionActionTerm):
        def _process(self, actions):
            return 2 * super()._process(actions + 10)

    class DoubledCfg(Cfg):
        def __call__(self, env, actuators):
            term = super().__call__(env, actuators)
            return Doubled(term.action_space, term.state, env=env)

    assert push(manager_of(DoubledCfg(action_scale=1, action_delay_steps=(1, 1))), 1, 2, 3).tolist() == [[0, 22, 24]]


@pytest.mark.parametrize("delay", [(0, 0), (0, 2)])
def test_a_step_allocates_no_array(delay):
    manager = manager_of(Cfg(actuator_names=("c", "a"), action_delay_steps=delay, raw_clip=1), actuators(), 50_000)
    actions = np.ones((50_000, 2), np.float32)
    tracemalloc.start()
    manager.process(actions)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4000


def test_action_spaces():
    ranges, defaults, scales = np.array([[-1, 2], [0, 4], [-3, 3]]), [0.5, 1, 0], [0.5, 1, 0]
    lopsided = native.asymmetric_residual_action_space(ranges.T, defaults, scales)
    assert (lopsided.low.tolist(), lopsided.high.tolist(), lopsided.dtype) == (
        [-3, -1, 0],
        [3, 3, 0],
        np.float32,
    )
    assert native.symmetric_residual_action_space(ranges.T, defaults, scales).low.tolist() == [-3, -3, 0]
    specs = [native.ActuatorSpec(name, ctrl_range=tuple(pair)) for name, pair in zip("abc", ranges, strict=True)]
    for function, first in (
        (native.joint_position_action_space_from_ctrl_ranges, ranges),
        (native.joint_position_action_space, specs),
    ):
        assert function(first, [1, 0], [2, 1], [2, 0]).high.tolist() == [2, 2]
    with pytest.raises(ValueError, match=r"\(2, A\)"):
        native.symmetric_residual_action_space(ranges, defaults, scales)
    with pytest.raises(ValueError, match="lower <= upper"):
        native.asymmetric_residual_action_space(ranges.T[::-1], defaults, scales)


def test_a_scale_that_float32_rounds_to_zero_is_refused():
    with pytest.raises(ValueError, match="action_scale"):
        manager_of(Cfg(action_scale=1e-60))


@pytest.mark.parametrize("field", ["action_scales", "default_angles"])
def test_a_checkpoint_that_would_make_every_target_nan_is_refused(field):
    manager = manager_of(Cfg())
    before, damaged = manager.state_dict(), manager.state_dict()
    (key,) = (key for key in damaged if key.endswith(field))
    damaged[key][-1] = np.nan
    with pytest.raises(ValueError, match=field):
        manager.load_state_dict(damaged, strict=False)
    np.testing.assert_equal(manager.state_dict(), before)


def test_a_path_is_not_a_checkpoint():
    with pytest.raises(TypeError, match=r"expected a mapping of arrays.*got str"):
        manager_of(Cfg()).load_state_dict("actions.npz")
