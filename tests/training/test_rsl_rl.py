"""The wrapper under rsl-rl's own runner, and the way from training to playback."""

import dataclasses

import numpy as np
import pytest
import torch
from rsl_rl.runners import OnPolicyRunner

from motrix_env_core.native import sim, tracking
from motrix_env_core.native.hosts.rsl_rl import RslEnv, export_policy
from motrix_env_core.native.tracking import ObservationCfg as Obs


def runner_for(env, **actor):
    network = {"class_name": "MLPModel", "hidden_dims": [32], "obs_normalization": True}
    cfg = {
        "num_steps_per_env": 4,
        "save_interval": 100,
        "obs_groups": {"actor": actor.pop("groups", ["policy"]), "critic": ["critic"]},
        "algorithm": {"class_name": "PPO"},
        "actor": {**network, "distribution_cfg": {"class_name": "GaussianDistribution"}, **actor},
        "critic": network,
    }
    return OnPolicyRunner(RslEnv(env), cfg, None)


def test_time_outs_final_observations_and_the_log(humanoid):
    second = tracking.PythonTerminationCfg(function=lambda state, _: state.action[:, 0] > 0)
    cfg = tracking.TrackingCfg(episode_length_s=0.06, terminations={"mine": second})
    env = RslEnv(sim.TrackingEnv(*humanoid, 3, cfg=cfg, autoreset="same_step", copy=False))
    twin = sim.TrackingEnv(*humanoid, 3, cfg=cfg)
    twin.reset()
    actions, returns, kept = torch.zeros(3, 29), np.zeros(3), []
    for step in range(3):
        actions[1, 0] = step == 2
        observations, reward, done, extras = env.step(actions)
        final, expected, *_, info = twin.step(actions.numpy())
        np.testing.assert_array_equal(reward, expected)
        kept.append((observations["policy"], final, reward, expected))
        returns += expected
        assert ("log" in extras) == (step == 2)
    assert done.tolist() == [True] * 3 and extras["time_outs"].tolist() == [True, False, True]
    np.testing.assert_array_equal(extras["final_obs"]["policy"], final)
    np.testing.assert_array_equal(extras["final_obs"]["critic"], info["critic_obs"])
    np.testing.assert_equal([kept[0][0].numpy(), kept[0][2].numpy()], [kept[0][1], kept[0][3]])
    log = extras["log"]
    assert [log[f"Episode_Termination/{name}"] for name in ("mine", "time_out", "non_finite")] == [1, 2, 0]
    assert sum(log[f"Episode_Reward/{name}"] for name in cfg.rewards) == pytest.approx(returns.mean() / 0.06, rel=1e-5)


def test_random_episode_lengths_reach_the_env(humanoid):
    env = sim.TrackingEnv(*humanoid, 16, cfg=tracking.TrackingCfg(terminations={}), autoreset="same_step")
    runner_for(env).learn(1, init_at_random_ep_len=True)
    assert len(set(env.tracking.episode_steps)) > 10 and 100 < env.tracking.episode_steps.max() < 500


@pytest.mark.filterwarnings("ignore:playback replaces")
@pytest.mark.parametrize("preset", [tracking.default_cfg, tracking.beyondmimic_cfg])
def test_an_exported_policy_sees_and_does_what_it_did_in_training(humanoid, tmp_path, preset):
    clean = [getattr(each, "name", each) for each in preset().policy_observations]
    observations = *clean, Obs("base_lin_vel", scale=0.3, clip=(-0.1, 0.1), history=3)
    cfg = dataclasses.replace(preset(), policy_observations=observations, start="zero", reset_noise=None)
    options = {"servos": sim.ServoCfg(damping=3), "delay": (1, 1), "autoreset": "same_step"}
    training = sim.TrackingEnv(*humanoid, 5, cfg=cfg, **options)
    runner = runner_for(training)
    runner.learn(3)
    export_policy(runner, tmp_path / "policy.onnx")
    assert [path.name for path in tmp_path.iterdir()] == ["policy.onnx"] and runner.alg.get_policy().training

    policy, trained = sim.load_policy(tmp_path / "policy.onnx"), runner.get_inference_policy()
    playback = policy.make_env(*humanoid, 5, cfg=cfg, autoreset="same_step")
    seen, _ = playback.reset()
    training.reset()
    for _ in range(10):
        np.testing.assert_array_equal(seen, training.tracking.policy_obs)
        actions = trained(runner.env.get_observations()).detach().numpy()
        np.testing.assert_allclose(policy.act(seen, playback.tracking.frames), actions, atol=1e-5)
        seen = playback.step(actions)[0]
        training.step(actions)
    assert np.abs(actions).max() > 0.05


def test_refusals(humanoid, tmp_path):
    with pytest.raises(ValueError, match="same_step"):
        RslEnv(sim.TrackingEnv(*humanoid, 2))
    for actor in ({"groups": ["critic"]}, {"class_name": "RNNModel"}):
        runner = runner_for(sim.TrackingEnv(*humanoid, 2, autoreset="same_step"), **actor)
        with pytest.raises(ValueError, match="can be played back"):
            export_policy(runner, tmp_path / "policy.onnx")
    assert not list(tmp_path.iterdir())
