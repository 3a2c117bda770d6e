"""The tasks in a real ManagerEnv on MotrixSim."""

import copy
import re
import sys

import numpy as np
import pytest
from motrix_env_core.mdp import terminations
from motrix_env_core.numba.manager import rand

from motrix_env_core import manager
from tests.motrixlab.envs import (
    ENVS,
    TASKS,
    assert_agree,
    diverge,
    kernels_of,
    left_to_the_host,
    pair,
    rest,
    swapped,
    wbt,
)
from tests.process import python, run

pytestmark = pytest.mark.filterwarnings("error:.*stays MotrixLab's")
RECORDINGS = "g1-wbt-dance", "g1-walk-flat", "g1-walk-rough", "microduck-ball-balance"
PLAY = {"sequential_clips": True, "adaptive_sampling_enabled": False, "start_at_timestep_zero_prob": 1.0}
MODES = {
    "training": {},
    "hold": {"hold_at_clip_end": True, "start_at_timestep_zero_prob": 0.3, "adaptive_sampling_enabled": False},
    "play": PLAY,
    "play and hold": {**PLAY, "hold_at_clip_end": True},
}
REPLAY = """
import runpy, sys
from motrix_env_core.manager import ManagerEnv
from motrix_env_core.native import hosts, info

envs, init_state = [], ManagerEnv.init_state
ManagerEnv.init_state = lambda env: envs.append(env) or init_state(env)
sys.argv = sys.argv[1:]
try:
    runpy.run_path(sys.argv[0], run_name="__main__")
finally:
    reports = list(map(hosts.report, envs))
    others = {name.partition(".")[0] for each in reports for name in each if each[name] != "runs in C"}
    print(info()["isa"], [list(each.values()).count("runs in C") for each in reports], others)
"""


def test_recordings_of_the_real_tasks_replay_through_c_with_nothing_compiled(isa, data, tmp_path):
    folder = data.parent / "motrixlab"
    tool, files = folder.parents[1] / "tools/motrixlab_replay.py", [folder / f"{name}.npz" for name in RECORDINGS]
    variables = {"MOTRIX_NATIVE_HOST": "motrixlab", "MOTRIX_NATIVE_ISA": isa, "NUMBA_CACHE_DIR": tmp_path}
    done = run(sys.executable, "-c", REPLAY, tool, *files, **variables, STAND_IN_FILES=folder, STAND_IN_RECORDED=1)
    assert done.stdout.count("agrees") == 4
    assert done.stdout.splitlines()[-1] == f"{isa} [38, 32, 32, 36] {{'actions'}}"  # it calls only the kernels
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_numba_compiles_nothing_through_a_whole_life():
    python("""
        from numba.core import event
        from tests.motrixlab.envs import TASKS, rest, swapped
        with event.install_recorder("numba:compile") as compiled:
            for task in TASKS.values():
                env = swapped(task())
                env.warmup(), env.compile(), rest(env)
        assert not compiled.buffer, compiled.buffer[0][1].data
    """)


def test_every_generic_term_of_the_host_runs_in_c():
    walk = TASKS["flat"]()
    walk.terminations["too_fast"] = terminations.BadDofVelocityTerminationCfg(threshold=30.0)
    used = set()
    for cfg in (walk, TASKS["ball"]()):
        assert not left_to_the_host(swapped(cfg))
        for group in (cfg.rewards, cfg.terminations, *cfg.observations.values()):
            used.update(map(type, group.values()))
    kinds = manager.RewardTermCfg, manager.TerminationTermCfg, manager.ObservationTermCfg
    classes = [cls for kind in kinds for cls in kind.__subclasses__()]
    generic = {cls for cls in classes if cls.__module__.startswith("motrix_env_core.mdp.")}
    assert generic and generic <= used


@pytest.mark.parametrize("mode", MODES)
def test_many_clips_give_the_stock_numbers_and_draws(mode):
    cfg = wbt(repeats=3, **MODES[mode])
    cfg.max_episode_seconds = 0.3
    both = pair(cfg)
    stock = both.envs["stock"]
    stock.command_terms["motion"].steps[:3, 0] = 229, 459, 689  # about to end each clip
    assert not both.differences(1).wrong
    assert stock._sim_reset_requested.any() == (mode != "hold")
    assert_agree(both)


def test_draws_and_copies_reach_the_tuned_operations_and_rewards_keep_their_precision():
    """The host adds rewards of both signs, so their sum may cancel."""
    kernels = kernels_of(swapped(wbt()))
    evaluate, observe = (str(kernels[kind]) for kind in ("evaluate", "observe"))
    assert not re.search(r"\b(squared_difference|squared_\w*angles|fast_\w+_float32|fused_\w+)\b", evaluate)
    assert "rewards.py:" in evaluate and "np.sum(gap * gap)" in evaluate
    assert all(re.search(rf"\b{name}\b", observe) for name in ("move_run_float32", "add_splitmix_noise"))
    assert "shift_right" not in observe


def test_a_changed_generator_is_traced_as_it_is_written(monkeypatch):
    monkeypatch.setattr(rand, "_MIX_MULTIPLIER_1", np.uint64(3))
    observe = str(kernels_of(swapped(wbt()))["observe"])
    assert "splitmix" not in observe and "shift_right" in observe


def test_a_diverged_env_on_rough_ground_ends_its_episode_and_spares_the_others():
    cfg = TASKS["rough"]()
    cfg.terminations["guard"] = terminations.BadDofVelocityTerminationCfg()
    healthy, diverged = swapped(cfg), swapped(cfg)
    expected = [copy.deepcopy(rest(healthy)) for _ in range(2)][1]
    rest(diverged)
    diverge(diverged, 3)
    state, others = rest(diverged), np.arange(ENVS) != 3
    assert state.terminated[3] and not expected.terminated[3]
    np.testing.assert_array_equal(state.reward[others], expected.reward[others])
    np.testing.assert_array_equal(state.obs.policy[others], expected.obs.policy[others])


def test_a_spawn_with_no_input_for_each_env_runs_in_c():
    cfg = TASKS["flat"]()
    cfg.sim_reset.humanoid_state.randomization.enabled = False
    env = swapped(cfg)
    assert not rest(env).terminated.any()
    assert not left_to_the_host(env)


def test_an_array_argument_can_change_after_the_build():
    env = swapped(wbt(start_at_timestep_zero_prob=1.0))

    def spread():
        env.init_state()
        return np.ptp(env.sim_data.view("tracked_body_pos")[:, 0], axis=0).max()

    assert spread() > 0.01
    env.sim_reset_terms["body_pos"].args[0][:] = 0
    assert spread() == 0


@pytest.mark.parametrize("hold", [False, True])
def test_the_end_of_one_clip_holds_or_resets_the_simulator_alone(hold):
    cfg = wbt(hold_at_clip_end=hold, start_at_timestep_zero_prob=1.0)
    cfg.terminations = {}
    env = swapped(cfg)
    env.init_state()
    motion = env.command_terms["motion"]
    assert not motion.steps.any()
    motion.steps[0] = 229
    state = env.step(np.ones((ENVS, 29), np.float32))
    assert motion.steps[:2, 0].tolist() == [229 * hold, 1] and not state.done.any()
    assert env.action_terms["joint_position"].state.current().all()
    assert hold or np.abs(env.sim_data.view("robot_dof_pos")[0] - motion.clip.joint_pos[0]).max() <= 0.1001


@pytest.mark.parametrize("task", TASKS)
def test_warming_up_changes_nothing_and_time_outs_have_final_observations(task):
    cfg = TASKS[task]()
    cfg.max_episode_seconds = 0.04
    plain = swapped(cfg)
    expected = [rest(plain).obs.policy.copy() for _ in range(2)]
    warmed = swapped(cfg)
    assert warmed.warmup().signatures and warmed.compile() >= 0
    np.testing.assert_array_equal([rest(warmed).obs.policy.copy() for _ in range(2)], expected)
    final = warmed.state.final_obs
    assert len(final.env_ids) and np.isfinite(final.obs.policy).all()
    assert not np.array_equal(final.obs.policy, warmed.state.obs.policy[final.env_ids])
    assert not left_to_the_host(warmed)
