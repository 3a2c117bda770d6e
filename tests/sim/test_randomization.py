"""The kinds of randomisation that BeyondMimic's task needs, by what they do in MuJoCo."""

import dataclasses

import mujoco
import numpy as np
import pytest

from motrix_env_core.native import sim, tracking

from .leg import idle, leg_env


def humanoids(humanoid, envs=64, cfg=None, **kinds):
    env = sim.TrackingEnv(*humanoid, envs, cfg=cfg, randomization=sim.RandomizationCfg(**kinds), num_threads=1)
    env.reset()
    return env


def data_of(env, index):
    data = env.batch.get_data(index)
    mujoco.mj_forward(env.batch.get_model(index), data)
    return data


def test_pushes_come_after_drawn_waits_and_turn_the_base_about_the_worlds_axes():
    pushes = sim.RandomizationCfg(push_interval_s=(0.2, 0.6), push_velocity=(0, 0, 0), push_angular_velocity=(0, 0, 1))
    env, _ = leg_env(randomization=pushes)
    env.batch.qpos[:, 3:7] = 0.5, 0.5, 0.5, 0.5  # the base's y is the world's z
    episodes, times = np.zeros(2, np.int64), [[0], [0]]
    for step in range(3000):
        env.batch.qvel[:] = 0
        env._randomizer.push(env.batch, np.arange(2), episodes, np.full(2, step))
        assert np.abs(env.batch.qvel[:, [0, 1, 2, 3, 5]]).max() < 1e-12 and np.abs(env.batch.qvel).max() <= 1
        for pushed in np.flatnonzero(env.batch.qvel[:, 4]):
            times[pushed].append(step)
    waits = np.concatenate(list(map(np.diff, times)))
    assert (waits.min(), waits.max()) == (11, 30) and waits.mean() == pytest.approx(20.5, abs=1)
    assert times[0] != times[1]


def test_the_friction_of_every_contact_is_the_drawn_one(humanoid):
    env = idle(humanoids(humanoid, friction=(0.3, 0.7)), 10)
    found = [set(data_of(env, each).contact.friction[:, 0]) for each in range(64)]
    assert all(len(each) <= 1 for each in found)
    drawn = [value for each in found for value in each]
    assert 0.3 <= min(drawn) < 0.35 and 0.65 < max(drawn) <= 0.7


def test_a_centre_of_mass_moves_also_from_its_links_origin():
    """MuJoCo skips the offset of a body whose centre of mass was compiled at its origin."""
    shift = sim.RandomizationCfg(com_offset=(0.1, 0, 0.2), com_body_names=("shin",))
    env = idle(leg_env(randomization=shift)[0])
    offsets = env.batch.expand("body_ipos")[:, 3]
    assert (np.abs(offsets) <= [0.1, 0, 0.2]).all() and offsets[:, [0, 2]].all()
    for each, offset in enumerate(offsets):
        data, turned = data_of(env, each), np.zeros(3)
        mujoco.mju_rotVecQuat(turned, offset, data.xquat[3])
        np.testing.assert_allclose(data.xipos[3] - data.xpos[3], turned, atol=1e-9)
        np.testing.assert_allclose(data.xipos[2], data.xpos[2], atol=1e-9)


def test_beyondmimics_starts_keep_within_the_soft_limits(humanoid):
    cfg = tracking.beyondmimic_cfg()
    wide = dataclasses.replace(cfg, reset_noise=dataclasses.replace(cfg.reset_noise, joint_position=3.0))
    env = humanoids(humanoid, cfg=wide)
    low, high = env.model.jnt_range[1:].T
    shares = np.abs(2 * (env.state.joint_pos - low) / (high - low) - 1)
    assert shares.max() == pytest.approx(0.9, abs=1e-5)


@pytest.mark.parametrize(
    ("kinds", "message"),
    [
        ({"friction": (1, 2), "friction_scale": (1, 2)}, "got both"),
        ({"friction": (0, 1)}, "friction: expected 0 < low"),
        ({"push_interval_s": (3, 1)}, "push_interval_s: expected 0 < low <= high"),
        ({"com_offset": (0.1, 0.1, 0.1), "com_body_names": ("tail",)}, "tail"),
    ],
)
def test_a_bad_range_is_named(humanoid, kinds, message):
    with pytest.raises(ValueError, match=message):
        humanoids(humanoid, 2, **kinds)
