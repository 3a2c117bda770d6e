"""The three tasks in a real ManagerEnv on MotrixSim, original against swapped."""

import copy
import dataclasses
import logging
import pickle

import numpy as np
import pytest
from motrix_env_core.manager import ManagerEnv
from motrix_env_core.mdp.action import JointPositionActionCfg
from motrix_envs import common, configs
from motrix_envs.locomotion.wbt.mdp import rewards

from motrix_env_core.native import hosts
from motrix_env_core.native.hosts import motrixlab
from tests.process import python

pytestmark = pytest.mark.filterwarnings("error:.*stays MotrixLab's")
ENVS = 8


def native_terms(env):
    lanes = {**env._reward_terms, **env.termination_manager.terms}
    modules = {name: term.dispatch.__module__ for name, term in lanes.items()}
    modules.update({name: type(term).__module__ for name, term in env.action_terms.items()})
    return {name for name, module in modules.items() if module.startswith("motrix_env_core.native")}


def rollout(cfg):
    np.random.seed(3)
    env = ManagerEnv(cfg, num_envs=ENVS, seed=1)
    env.init_state()
    random = np.random.default_rng(0)
    steps = []
    for _ in range(200):
        state = env.step(random.normal(size=(ENVS, *env.action_space.shape)).astype(np.float32))
        exact = {
            "ctrl": env._action_writes.buffer("joint_position"),
            "delays": env.action_terms["joint_position"].state.delay_steps,
            "terminated": state.terminated,
            "masks": env._kernel_buffers[2],
            "obs": state.obs.policy,
        }
        steps.append(copy.deepcopy({**exact, "raw": env._kernel_buffers[0], **env.metrics}))
    return env, {key: np.array([step[key] for step in steps]) for key in steps[0]}, list(exact)


LEFT_TO_THE_HOST = {"bad_ref_ori", "bad_body_z"}
SHARED = {
    "joint_position",
    "action_rate_l2",
    "limits_dof_pos",
    "undesired_contacts",
    "bad_dof_pos",
    "bad_dof_vel",
}


@pytest.mark.parametrize("variant", ["no delay", "delay", "subset"])
@pytest.mark.parametrize("task", ["wbt", "walk", "ball_balance"])
def test_swapped_task_gives_the_hosts_numbers(task, variant):
    options = {"delay": (0, 0) if variant == "no delay" else (0, 2)}
    if variant == "subset":
        options.update(subset=common.robot_files()[1][20::-1], **({"optional_terms": True} if task == "wbt" else {}))
    cfg = getattr(configs, task)(**options)
    original, expected, exact = rollout(cfg)
    swapped, got, _ = rollout(motrixlab.accelerate(cfg))

    assert not native_terms(original)
    assert (
        native_terms(swapped)
        == {
            "wbt": {"joint_position", *cfg.reward_cfgs(), *cfg.termination_cfgs()} - LEFT_TO_THE_HOST,
            "walk": {"joint_position", "penalty_action_rate", "pose"},
            "ball_balance": SHARED,
        }[task]
    )
    assert expected["terminated"].sum() > ENVS
    assert expected["delays"].max() == options["delay"][1]
    assert list(got) == list(expected)
    for key in expected:
        if key in exact:
            np.testing.assert_array_equal(got[key], expected[key], err_msg=key)
        else:
            # 1e-5, as a share of the value for penalties above 1, where float32 is coarser than that
            gap = np.abs(got[key] - expected[key]) / np.maximum(np.abs(expected[key]), 1)
            assert gap.max() <= 1e-5, key


@pytest.mark.parametrize("delay", [(0, 0), (0, 2)])
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.float16, np.int64])
def test_controls_are_bit_equal_for_any_action_dtype(dtype, delay):
    cfg = configs.walk(delay=delay)
    terms = [
        ManagerEnv(each, num_envs=ENVS).action_terms["joint_position"] for each in (cfg, motrixlab.accelerate(cfg))
    ]
    for term in terms:
        np.random.seed(0)
        term.reset(np.arange(ENVS))
    for seed in range(5):
        actions = (3 * np.random.default_rng(seed).normal(size=(ENVS, 40))).astype(dtype)[:, 5:34]
        expected, got = (term.process(actions) for term in terms)
        np.testing.assert_array_equal(got, expected, strict=True)
        np.testing.assert_array_equal(*(term.state.previous() for term in terms))


def test_accelerate_copies_and_keeps_names_order_and_fields(caplog):
    cfg = configs.wbt()
    with caplog.at_level(logging.INFO):
        fast = motrixlab.accelerate(cfg)
    assert "rewards.limits_dof_pos" in caplog.text
    assert type(cfg.rewards.limits_dof_pos) is rewards.DofLimitRewardCfg
    for each in (fast, motrixlab.accelerate(fast), pickle.loads(pickle.dumps(fast)), copy.deepcopy(fast)):
        assert list(each.reward_cfgs()) == list(cfg.reward_cfgs())
        for ours, theirs in zip(each.reward_cfgs().values(), cfg.reward_cfgs().values(), strict=True):
            assert type(ours).__mro__[1] is type(theirs)
            assert dataclasses.asdict(ours) == dataclasses.asdict(theirs)
    with pytest.raises(TypeError, match="ManagerBasedEnvCfg"):
        motrixlab.accelerate({})


def test_a_subclass_is_left_alone_and_works_beside_ours(caplog):
    class Mine(rewards.RelativeBodyPositionRewardCfg):
        pass

    cfg = configs.wbt()
    cfg.rewards = {
        "mine": Mine(weight=1, sigma=0.3),
        "known": rewards.RelativeBodyPositionRewardCfg(weight=1, sigma=0.3),
    }
    cfg.terminations = {}
    with caplog.at_level(logging.INFO):
        env = ManagerEnv(motrixlab.accelerate(cfg), num_envs=ENVS)
    assert "left to the host: rewards.mine" in caplog.text
    assert native_terms(env) == {"joint_position", "known"}
    terms = env.step(np.ones((ENVS, 29), np.float32)).reward_terms
    np.testing.assert_allclose(terms["known"], terms["mine"], rtol=1e-5)


def test_resets_are_right_beside_an_original_env_when_the_action_stays_the_hosts():
    class MyAction(JointPositionActionCfg):
        pass

    cfg = configs.wbt()
    cfg.actions = {"joint_position": MyAction()}
    # ours takes one argument more than the original, which moves the reset's
    cfg.rewards, cfg.terminations = {"limits_dof_pos": cfg.rewards.limits_dof_pos}, {}
    original, swapped = (ManagerEnv(each, num_envs=2, seed=1) for each in (cfg, motrixlab.accelerate(cfg)))
    assert native_terms(swapped) == {"limits_dof_pos"}
    for env in (original, swapped):
        env.init_state()
    np.testing.assert_array_equal(*(env.sim_data.view("tracked_body_pos") for env in (swapped, original)))


def test_the_fused_kernel_counts_no_references(tmp_path):
    """One path that raises would bring the counting back, and make the swapped kernel the slower one."""
    code = """
        from motrix_env_core.manager import ManagerEnv
        from motrix_envs import configs
        env = ManagerEnv(configs.wbt(), num_envs=2)
        env.init_state()
        (code,) = env._task_program.evaluate_kernel.inspect_llvm().values()
        loops = [body for body in code.split("\\ndefine ") if "parfor_gufunc" in body.partition("\\n")[0]]
        assert loops and "motrix_native_lane_table" in "".join(loops) and "NRT_incref" not in "".join(loops)
    """
    python(code, NUMBA_CACHE_DIR=tmp_path, MOTRIX_NATIVE_HOST="motrixlab")


def test_install_reaches_every_env_until_uninstall():
    motrixlab.install()
    motrixlab.install()
    assert native_terms(ManagerEnv(configs.ball_balance(), num_envs=2)) == SHARED
    motrixlab.uninstall()
    assert not native_terms(ManagerEnv(configs.ball_balance(), num_envs=2))


def test_an_unknown_release_is_refused_whole(monkeypatch):
    monkeypatch.setattr("importlib.metadata.version", lambda name: "0.5.0")
    for call in (motrixlab.install, lambda: motrixlab.accelerate(configs.walk())):
        with pytest.raises(hosts.UnsupportedHostError, match=r"0\.5\.0"):
            call()
    assert not native_terms(ManagerEnv(configs.walk(), num_envs=2))
