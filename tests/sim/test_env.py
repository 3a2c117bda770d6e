import io

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.wrappers import vector as wrappers

import motrix_env_core.native as native
from motrix_env_core.native import sim, tracking

SHORT = tracking.TrackingCfg(episode_length_s=0.1, terminations={})
TILT = {"tilt": tracking.ReferenceTiltTerminationCfg(threshold=0.03)}
VARIED = {
    "cfg": tracking.TrackingCfg(episode_length_s=0.3, start="uniform", terminations=TILT),
    "action": native.JointPositionActionCfg(action_delay_steps=(0, 2)),
    "randomization": sim.RandomizationCfg(
        push_interval_s=0.1,
        friction_scale=(0.5, 1.5),
        mass_scale=(0.8, 1.2),
        stiffness_scale=(0.8, 1.2),
        damping_scale=(0.8, 1.2),
        encoder_bias=(-0.01, 0.01),
    ),
}


def play(env, steps=40, rows=slice(None), seed=0):
    actions = np.random.default_rng(seed).normal(size=(steps, 5, 29)).astype(np.float32)
    return np.array([np.column_stack(env.step(action[rows])[:4]) for action in actions])


def test_the_two_autoreset_modes_give_the_same_final_observation(humanoid):
    zeros = np.zeros((3, 29), np.float32)
    late, prompt = (sim.TrackingEnv(*humanoid, 3, cfg=SHORT, autoreset=mode) for mode in ("next_step", "same_step"))
    mode = getattr(gym.vector, "AutoresetMode", str)  # Gymnasium 1.0 has no such enum
    assert [env.metadata["autoreset_mode"] for env in (late, prompt)] == [mode("NextStep"), mode("SameStep")]
    with pytest.raises(gym.error.ResetNeeded):
        late.step(zeros)
    assert late.observation_space.contains(late.reset()[0])
    prompt.reset()
    for step in range(5):
        (final, _, terminated, truncated, late_info), (first, *_, info) = (
            late.step(zeros + 0.1),
            prompt.step(zeros + 0.1),
        )
        assert not terminated.any() and truncated.tolist() == [step == 4] * 3
    np.testing.assert_equal(
        (info["final_obs"], info["final_critic_obs"], info["_final_obs"]),
        (final, late_info["critic_obs"], truncated),
    )
    obs, reward, terminated, truncated, _ = late.step(zeros + 5)
    np.testing.assert_array_equal(obs, first)
    assert not (reward.any() or terminated.any() or truncated.any() or obs[:, -29:].any())


def test_gymnasiums_wrappers(humanoid):
    # one at a time: in some releases Gymnasium's DictInfoToList fails on its own RecordEpisodeStatistics
    def infos(inner, outer):
        env = inner(sim.TrackingEnv(*humanoid, 3, cfg=SHORT))
        env = outer(wrappers.ClipAction(wrappers.NormalizeReward(wrappers.NormalizeObservation(env))))
        env.reset(seed=0)
        return [env.step(np.zeros((3, 29), np.float32))[4] for _ in range(12)]

    recorded = infos(wrappers.RecordEpisodeStatistics, lambda env: env)
    assert [info["episode"]["l"][0] for info in recorded if "episode" in info] == [5, 5]
    assert infos(lambda env: env, wrappers.DictInfoToList)[0][0]["critic_obs"].shape == (286,)


def test_seeds_and_shards(humanoid):
    def run(envs, rows=slice(None), **options):
        env = sim.TrackingEnv(*humanoid, envs, seed=3, **VARIED, **options)
        env.reset()
        return env, play(env, rows=rows)

    env, whole = run(5)
    assert whole[..., -2].any() and whole[..., -1].any()
    np.testing.assert_array_equal(np.hstack([run(2, slice(2))[1], run(3, slice(2, 5), first_env_id=2)[1]]), whole)
    for seed in (4, 3):
        env.reset(seed=seed)
        assert np.array_equal(play(env), whole) == (seed == 3)


@pytest.mark.parametrize("autoreset", ["next_step", "same_step"])
def test_a_checkpoint_resumes_to_the_bit(humanoid, autoreset):
    options = {
        **VARIED,
        "cfg": tracking.TrackingCfg(
            episode_length_s=0.3, terminations=TILT, policy_observations=[tracking.ObservationCfg("dof_pos", history=3)]
        ),
        "autoreset": autoreset,
    }
    env, resumed = (sim.TrackingEnv(*humanoid, 5, seed=seed, **options) for seed in (1, 2))
    env.reset()
    play(env, 15)
    file = io.BytesIO()
    np.savez(file, **env.state_dict())
    file.seek(0)
    resumed.load_state_dict(np.load(file))
    np.testing.assert_array_equal(resumed.tracking.policy_obs, env.tracking.policy_obs)
    np.testing.assert_array_equal(play(resumed, seed=1), play(env, seed=1))

    before = env.state_dict()
    for damage in (
        {"format_version": 3},
        {"settings": before["settings"][:-1]},
        {"physics": before["physics"][1:]},
        {"actions/ctrl": before["actions/ctrl"] + 1, "tracking/num_frames": 7},
    ):
        with pytest.raises(ValueError, match="state_dict"):
            env.load_state_dict({**before, **damage})
        np.testing.assert_equal(env.state_dict(), before)


def test_randomisation_reaches_the_physics(humanoid):
    def after_a_step(**options):
        env = sim.TrackingEnv(*humanoid, 5, randomization=sim.RandomizationCfg(**options))
        env.reset()
        return env, play(env, 8)

    _, plain = after_a_step()
    for options in ({"push_interval_s": 0.02}, {"friction_scale": (0.1, 0.2)}, {"mass_scale": (2, 3)}):
        env, varied = after_a_step(**options)
        assert (varied != plain).any(axis=(0, 2)).all(), options
    ratios = env.batch.expand("body_mass")[:, 1:] / humanoid[0].body_mass[1:]
    assert 2 <= ratios.min() < 2.1 and 2.9 < ratios.max() <= 3


def test_a_clips_end_keeps_the_episode_and_the_actions(humanoid):
    env = sim.TrackingEnv(*humanoid, 1, cfg=tracking.TrackingCfg(start="zero", reset_noise=None))
    env.reset(options={"frames": 99})
    obs, _, terminated, truncated, _ = env.step(np.full((1, 29), 0.1, np.float32))
    assert (env.tracking.frames[0], env.tracking.episode_steps[0], terminated[0], truncated[0]) == (
        0,
        1,
        False,
        False,
    )
    np.testing.assert_allclose(obs[0, -29:], 0.1)
    np.testing.assert_array_equal(env.state.joint_pos[0], humanoid[1].joint_pos[0])


@pytest.mark.parametrize("fault", ["velocity", "action"])
def test_divergence_ends_the_episode(humanoid, fault, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # MuJoCo writes a log
    env = sim.TrackingEnv(*humanoid, 3, cfg=SHORT)
    env.reset()
    actions = np.zeros((3, 29), np.float32)
    (env.batch.qvel if fault == "velocity" else actions)[1, 8] = 1e12 if fault == "velocity" else np.nan
    obs, reward, terminated, _, _ = env.step(actions)
    assert terminated.tolist() == [False, True, False] and np.isfinite(obs).all() and np.isfinite(reward).all()
    for _ in range(2):
        assert not env.step(np.zeros_like(actions))[2].any()
    assert env.tracking.non_finite_count == 1


def test_bad_input(humanoid):
    with pytest.raises(ValueError, match="whole number"):
        sim.TrackingEnv(*humanoid, 1, sim_dt=0.003)
    with pytest.warns(native.motion.ClipWarning, match="50 fps .* 100 Hz"):
        env = sim.TrackingEnv(*humanoid, 2, ctrl_dt=0.01)
    assert humanoid[0].opt.timestep == 0.002
    env.reset()
    env.reset(seed=np.int64(3))
    before, words_for_masses = env.state_dict(), {"model/body_mass": np.full((2, env.model.nbody), "heavy")}
    for call in (
        lambda: env.step(np.zeros((2, 28))),
        lambda: env.reset(seed=1, options={"frames": 100}),
        lambda: env.reset(options={"frame": 0}),
        lambda: env.reset(options={"reset_mask": [1, 0]}),
        lambda: env.reset(seed=-1),
        lambda: env.load_state_dict({**before, "actions/ctrl": before["actions/ctrl"] + 1, **words_for_masses}),
    ):
        with pytest.raises(ValueError, match="expected"):
            call()
        np.testing.assert_equal(env.state_dict(), before)


@pytest.mark.filterwarnings("ignore:the clip has 60 fps")
def test_a_policy_described_in_python_in_another_joint_order(data, g1_model):
    exported = sim.load_policy(data / "B_Fence1.onnx")

    def act(obs, frames):
        obs = obs.copy()
        for start in (0, 29, 73, 102, 131):
            obs[:, start : start + 29] = obs[:, start : start + 29][:, ::-1]
        return exported.act(obs, frames)[:, ::-1]

    flipped = {key: getattr(exported, key)[::-1] for key in ("joint_names", "default_joint_pos", "action_scale")}
    described = sim.Policy(
        act=act,
        observations=exported.observations,
        anchor_body_name="torso_link",
        body_names=exported.body_names,
        **flipped,
    )
    poses = []
    for policy in (exported, described):
        env = policy.make_env(g1_model, data / "B_Fence1.npz", 2)
        obs, _ = env.reset()
        for _ in range(30):
            obs = env.step(policy.act(obs, env.tracking.frames))[0]
        poses.append(env.batch.qpos.copy())
    np.testing.assert_array_equal(*poses)


@pytest.mark.parametrize("own_geometry", [False, True])
def test_our_kinematics_give_the_state_that_mujocos_do(humanoid, own_geometry):
    states = []
    for derived_fields in (True, False):
        env = sim.TrackingEnv(*humanoid, 19, derived_fields=derived_fields)
        if own_geometry:
            env.batch.expand("body_pos")[3, 5, 2] -= 0.05
        env.reset(seed=0)
        states.append([])
        for actions in np.random.default_rng(0).normal(size=(30, 19, 29)).astype(np.float32):
            env.step(actions)
            states[-1].append(np.hstack([array.reshape(19, -1) for array in env.state]))
    np.testing.assert_allclose(*states, atol=2e-5, rtol=1e-5)
    assert np.array_equal(*states) == own_geometry
