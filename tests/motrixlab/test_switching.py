"""Turning the swap on and off, what it says, and hosts that it does not know."""

import copy
import dataclasses
import pickle
import sys

import numpy as np
import pytest
from motrix_env_core.manager import ManagerEnv
from motrix_env_core.mdp.action import JointPositionActionCfg, JointPositionActionTerm
from motrix_env_core.numba.manager.compiler.codegen import KernelSourceGenerator
from motrix_envs import common

from motrix_env_core.native import hosts, info
from motrix_env_core.native.hosts import motrixlab
from tests.motrixlab.envs import ENVS, ball_balance, flat, left_to_the_host, rest, swapped, wbt
from tests.process import python, run


@pytest.mark.parametrize("subset", [None, tuple(common.G1_POSE)[20::-1]])
@pytest.mark.parametrize("delay", [(0, 0), (0, 2)])
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.float16, np.int64])
def test_controls_are_bit_equal_for_any_action_dtype(dtype, delay, subset):
    cfg = flat()
    cfg.actions = {"joint_position": JointPositionActionCfg(action_delay_steps=delay, actuator_names=subset)}
    envs = ManagerEnv(cfg, num_envs=ENVS), swapped(cfg)
    terms = [env.action_terms["joint_position"] for env in envs]
    assert "process" in vars(terms[1]) and "process" not in vars(terms[0])
    for term in terms:
        np.random.seed(0)
        term.reset(np.arange(ENVS))
    for seed in range(5):
        actions = (3 * np.random.default_rng(seed).normal(size=(ENVS, 40))).astype(dtype)
        expected, got = (term.process(actions[:, 5 : 5 + term.action_space.shape[0]]) for term in terms)
        np.testing.assert_array_equal(got, expected, strict=True)
        np.testing.assert_array_equal(*(term.state.previous() for term in terms))
    reason = hosts.report(envs[1])["actions.joint_position"]
    assert reason == "runs in C" if dtype in (np.float32, np.float64) else reason.startswith("5 of 5 calls went back")


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, lambda term: pickle.loads(pickle.dumps(term))])
def test_a_copy_of_the_action_works_on_its_own_state(duplicate):
    env, actions = swapped(flat()), np.ones((ENVS, 29), np.float32)
    term = duplicate(env.action_terms["joint_position"])
    term.state = dataclasses.replace(copy.deepcopy(term.state), action_scales=term.state.action_scales / 2, delay_hi=0)
    np.testing.assert_array_equal(term.process(actions)[3], term.state.action_scales + term.state.default_angles)
    assert not left_to_the_host(env)


def test_accelerate_makes_a_copy_that_can_be_copied():
    cfg = wbt()
    fast = motrixlab.accelerate(cfg)
    assert type(cfg.actions["joint_position"]) is JointPositionActionCfg
    for each in (fast, motrixlab.accelerate(fast), pickle.loads(pickle.dumps(fast)), copy.deepcopy(fast)):
        assert each.reward_cfgs() == cfg.reward_cfgs()
        assert dataclasses.asdict(each.actions["joint_position"]) == dataclasses.asdict(cfg.actions["joint_position"])
        assert not left_to_the_host(ManagerEnv(each, num_envs=2))
    with pytest.raises(TypeError, match="ManagerBasedEnvCfg"):
        motrixlab.accelerate({})


def test_an_env_prints_one_line_and_reports_each_reason(capsys, monkeypatch):
    class MyAction(JointPositionActionTerm):
        def _process(self, actions):
            return super()._process(actions) / 2

    class MyActionCfg(JointPositionActionCfg):
        def __call__(self, *arguments):
            term = super().__call__(*arguments)
            term.__class__ = MyAction
            return term

    cfg = ball_balance()
    cfg.actions = {"joint_position": MyActionCfg()}
    env = swapped(cfg)
    rest(env), env.init_state(), env.warmup()
    assert capsys.readouterr().err == (
        f"motrix-native: MotrixLab: 36 of 37 terms run in C ({info()['isa']}); "
        "left to the host: actions.joint_position\n"
    )
    assert (
        hosts.report(env)["actions.joint_position"] == "MyAction._process is not the joint-position action that we know"
    )
    assert len(str(hosts.report(env)).splitlines()) == 37
    monkeypatch.setenv("MOTRIX_NATIVE_QUIET", "1")
    rest(swapped(cfg))
    assert not capsys.readouterr().err


def test_a_generator_with_one_more_method_changes_nothing(monkeypatch):
    monkeypatch.setattr(KernelSourceGenerator, "interval_events", lambda self: [], raising=False)
    assert not left_to_the_host(swapped(ball_balance()))


def test_the_env_keeps_the_users_own_config():
    motrixlab.install()
    cfg = ball_balance()
    cfg.terminations = {}
    env = ManagerEnv(cfg, num_envs=2)
    cfg.max_episode_seconds = 3 * cfg.ctrl_dt
    assert env.cfg is cfg
    assert [rest(env).truncated[0] for _ in range(3)] == [False, False, True]


def test_an_action_that_release_0_2_accelerated_and_pickled_still_asks_for_c():
    arguments = pickle.dumps((JointPositionActionCfg, vars(JointPositionActionCfg())), 0)[:-1]
    cfg = flat()
    cfg.actions = {
        "joint_position": pickle.loads(
            b"c" + motrixlab.__name__.encode() + b"._swap\n_native_cfg\n" + arguments + b"R."
        )
    }
    assert not left_to_the_host(ManagerEnv(cfg, num_envs=2))


def test_install_reaches_every_env_until_uninstall():
    motrixlab.install()
    motrixlab.install()
    assert not left_to_the_host(ManagerEnv(ball_balance(), num_envs=2))
    motrixlab.uninstall()
    assert hosts.report(ManagerEnv(ball_balance(), num_envs=2)) == {"ManagerEnv": "was built without motrix-native"}


def test_an_unknown_release_raises_if_asked_in_code(monkeypatch):
    monkeypatch.setattr("importlib.metadata.version", lambda name: "0.5.0")
    for call in (motrixlab.install, lambda: motrixlab.accelerate(flat())):
        with pytest.raises(hosts.UnsupportedHostError, match=r"0\.5\.0"):
            call()
    assert left_to_the_host(ManagerEnv(flat(), num_envs=2)) == {"ManagerEnv"}


def test_an_unknown_release_runs_as_stock_with_one_warning_under_the_variable():
    code = """
        import importlib.metadata as metadata
        version = metadata.version
        metadata.version = lambda name: "0.5.0" if name == "motrix-env-core" else version(name)
        from tests.motrixlab.envs import ManagerEnv, flat, left_to_the_host
        assert left_to_the_host(ManagerEnv(flat(), num_envs=2)) == {"ManagerEnv"}
    """
    assert python(code, MOTRIX_NATIVE_HOST="motrixlab").stderr.count("runs as stock: motrix-env-core 0.5.0") == 1


def test_install_reaches_a_spawned_worker(tmp_path):
    (tmp_path / "train.py").write_text("""
import multiprocessing

def worker():
    from tests.motrixlab.envs import ManagerEnv, flat, left_to_the_host
    print(len(left_to_the_host(ManagerEnv(flat(), num_envs=2))))

if __name__ == "__main__":
    import motrix_env_core.native as native
    for switch in (native.hosts.motrixlab.install, native.hosts.motrixlab.uninstall):
        switch()
        child = multiprocessing.get_context("spawn").Process(target=worker)
        child.start()
        child.join()
""")
    assert run(sys.executable, tmp_path / "train.py").stdout.split() == ["0", "1"]
