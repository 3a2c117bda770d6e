"""Threads, closing, forks, steps that do not finish, and checkpoints that do not match."""

import dataclasses
import sys

import gymnasium as gym
import numpy as np
import pytest

import motrix_env_core.native as native
from motrix_env_core.native import sim, tracking
from tests.process import run

ZEROS = np.zeros((4, 29), np.float32)
PRELUDE = """
import os, signal, sys
import numpy as np
from motrix_env_core.native import sim
signal.alarm(100)
model = sim.humanoid_model()
clip, zeros = sim.humanoid_clip(model, fps=50, seconds=1), np.zeros((8, 29), np.float32)
"""
linux = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc and CPU affinity")


@linux
def test_threads_follow_the_affinity_or_the_user_and_end_at_close():
    script = """
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
assert sim.TrackingEnv(model, clip, 8).batch.nthread == 1
before = len(os.listdir("/proc/self/task"))
env = sim.TrackingEnv(model, clip, 8, num_threads=4, randomization=sim.RandomizationCfg(mass_scale=(1, 2)))
env.reset(), env.step(zeros), env.state_dict()
assert len(os.listdir("/proc/self/task")) == before + 3
env.close(), env.close()
import time
while len(os.listdir("/proc/self/task")) != before:  # a joined thread may stay listed for a moment
    time.sleep(0.01)
"""
    run(sys.executable, "-c", PRELUDE + script)


def test_a_closed_env_can_be_read_and_not_stepped(humanoid):
    env = sim.TrackingEnv(*humanoid, 4, num_threads=2, randomization=sim.RandomizationCfg(mass_scale=(1, 2)))
    env.reset()
    env.step(ZEROS)
    before = env.state_dict(), [array.copy() for array in env.state]
    env.close()
    np.testing.assert_equal((env.state_dict(), list(env.state)), before)
    for call in (env.reset, lambda: env.step(ZEROS)):
        with pytest.raises(gym.error.ClosedEnvironmentError):
            call()


@pytest.mark.parametrize("last_words", ["pass", "env.close()", "del env; import gc; gc.collect()"])
def test_a_forked_child_gets_an_error_and_exits(last_words):
    script = f"""
env, serial = (sim.TrackingEnv(model, clip, 8, num_threads=count) for count in (2, 1))
env.reset(), serial.reset()
if not (child := os.fork()):
    signal.alarm(50)
    for call in (lambda: env.step(zeros), lambda: env.reset()):
        try:
            call()
            sys.exit("no error")
        except RuntimeError as error:
            assert "before a fork" in str(error)
    serial.step(zeros)
    sim.TrackingEnv(model, clip, 8, num_threads=2).reset()
    {last_words}
    sys.exit(0)
assert os.waitpid(child, 0)[1] == 0
env.step(zeros)
"""
    run(sys.executable, "-c", PRELUDE + script)


@pytest.mark.parametrize("error", [KeyboardInterrupt, ValueError])
@pytest.mark.parametrize("where", ["reward", "on_reset"])
@pytest.mark.parametrize("remedy", ["reset", "load"])
def test_half_a_step_is_never_saved_or_stepped(humanoid, error, where, remedy):
    failing = set()

    def visit(place):
        if place in failing:
            raise error
        return np.zeros(4)

    rewards = {"mine": tracking.PythonRewardCfg(weight=1, function=lambda *_: visit("reward"))}
    cfg = tracking.TrackingCfg(rewards=rewards, episode_length_s=0.02)
    env = sim.TrackingEnv(*humanoid, 4, cfg=cfg, autoreset="same_step", on_reset=lambda *_: visit("on_reset"))
    env.reset(seed=1)
    saved, expected = env.state_dict(), env.step(ZEROS)[0]
    failing.add(where)
    with pytest.raises(error):
        env.step(ZEROS)
    failing.clear()
    with pytest.raises(ValueError, match="format_version"):
        env.load_state_dict({})
    for call in (env.state_dict, lambda: env.step(ZEROS), lambda: env.reset(options={"reset_mask": ZEROS[:, 0] > 0})):
        with pytest.raises(RuntimeError, match="did not finish"):
            call()
    env.reset(seed=1) if remedy == "reset" else env.load_state_dict(saved)
    np.testing.assert_array_equal(env.step(ZEROS)[0], expected)


def swapped(observations):
    return tracking.TrackingCfg(policy_observations=observations[::-1])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"delay": (1, 1)}, "delay_lo, delay_hi"),
        ({"default_pose": {".*knee.*": 1.0}}, "default_pose"),
        ({"servos": sim.ServoCfg(damping=1)}, "damping"),
        ({"sim_dt": 0.002}, "time steps"),
        ({"autoreset": "same_step"}, "autoreset"),
        ({"randomization": sim.RandomizationCfg(mass_scale=(1, 2))}, "randomization"),
        ({"cfg": swapped(tracking.TrackingCfg().policy_observations)}, "observations"),
        ({"cfg": tracking.TrackingCfg(rotation_6d="columns")}, "observations"),
        ({"cfg": tracking.TrackingCfg(anchor_body_name="pelvis")}, "body_names"),
        ({"cfg": tracking.TrackingCfg(imu_quat=(0, 1, 0, 0))}, "observations"),
        ({"randomization": sim.RandomizationCfg(push_interval_s=1)}, "randomization"),
        ({"action": native.JointPositionActionCfg(raw_clip=1)}, "raw_clip"),
        ({}, "clips"),
    ],
)
def test_a_checkpoint_of_another_config_is_refused_by_name(humanoid, options, words):
    model, clip = humanoid
    saving = sim.TrackingEnv(model, clip, 4)
    saving.reset(seed=5)
    env = sim.TrackingEnv(
        model, clip if options else dataclasses.replace(clip, joint_pos=clip.joint_pos[::-1]), 4, **options
    )
    env.reset()
    before = env.state_dict()
    with pytest.raises(ValueError, match=f"saved with other {words}"):
        env.load_state_dict(saving.state_dict())
    np.testing.assert_equal(env.state_dict(), before)
    env.load_state_dict(saving.state_dict(), strict=False)
    np.testing.assert_array_equal(env.batch.qpos, saving.batch.qpos)


def test_format_1_is_checked_against_the_action(humanoid):
    saved = {**sim.TrackingEnv(*humanoid, 4).state_dict(), "format_version": np.array(1)}
    del saved["settings"]
    with pytest.raises(ValueError, match="other delay_lo, delay_hi, default_angles"):
        sim.TrackingEnv(*humanoid, 4, delay=(1, 1), default_pose={".*knee.*": 1.0}).load_state_dict(saved)
    with pytest.raises(ValueError, match="encoder_bias"):
        sim.TrackingEnv(*humanoid, 4, randomization=sim.RandomizationCfg(encoder_bias=(0, 1))).load_state_dict(saved)
    with pytest.warns(UserWarning, match="action_scales replace"):
        sim.TrackingEnv(*humanoid, 4, action=native.JointPositionActionCfg()).load_state_dict(saved)


@pytest.mark.parametrize("strict", [True, False])
def test_a_checkpoint_with_another_ring_names_the_delay(humanoid, strict):
    saving, env = (sim.TrackingEnv(*humanoid, 2, delay=(0, longest)) for longest in (2, 3))
    saving.reset(seed=5)
    env.reset()
    before = env.state_dict()
    with pytest.raises(ValueError, match="another longest delay, so its ring has 3 slots and not 4"):
        env.load_state_dict(saving.state_dict(), strict=strict)
    np.testing.assert_equal(env.state_dict(), before)
