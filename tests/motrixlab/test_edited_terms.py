"""A term that a user has edited in place keeps its name. The edit runs in C."""

import inspect
import textwrap

import numpy as np
import pytest
from motrix_env_core.mdp import action
from motrix_envs.locomotion.humanoid.walk_manager_mdp import command as walk_command
from motrix_envs.locomotion.humanoid.walk_manager_mdp import reset as walk_reset
from motrix_envs.locomotion.humanoid.walk_manager_mdp import rewards as walk_rewards
from motrix_envs.locomotion.wbt.mdp import command, observations, reset, rewards, terminations

from tests.motrixlab.envs import ENVS, TASKS, assert_agree, left_to_the_host, pair, rest, swapped, wbt

DRAW = "ctx.rand.next_uniform(); "
EDITS = {
    "wbt": {
        rewards.positions: [
            ("sigma**2", "sigma"),
            ("return ", DRAW + "return (ctx.env_id >= 2) * (ctx.commands['motion'].steps[0] < 150) * "),
            ("np.sum(gap * gap)", "min(np.sum(np.nan_to_num(gap * gap)), 0.1)"),
        ],
        rewards.orientations: [("range(len(", "range(1, len(")],
        rewards.anchor_position: [
            ("motion.clip.reference_body_pos_w[motion.steps[0]]", "motion.target_body_position_relative[7]")
        ],
        rewards.near_limits: [(", cap)", ", 0.001 * cap)")],
        rewards.contacts: [("> threshold", "> 1.5 * threshold")],
        terminations.anchor_height: [("> threshold", "> 0.5 * threshold"), ("return ", DRAW + "return ")],
        terminations.past_limits: [("[0] = worst", "[0] = -worst")],
        terminations.too_fast: [("[0] = worst", "[0] = min(worst, 3.0)")],
        observations.joint_speeds: [
            ("= ctx", "= 1.001 * ctx"),
            ("add_uniform", "out[:] = np.clip(out, -1, 1); add_uniform"),
        ],
        observations.body_orientations: [("out[:4]", "inverse(turns[7])")],
        reset.position: [(", noise)", ", 1.01 * noise); " + DRAW)],
        reset.joints: [("= motion.clip.joint_vel", "= 0.99 * motion.clip.joint_vel")],
        command.OneClip.update: [("axis == 2", "axis == 1")],
        command.OneClip.advance: [("+= 1", "+= ctx.env_id % 2"), ("[0] = True", "[0] = False")],
        command.OneClip.reset_env: [("draw_frame", DRAW + "draw_frame")],
    },
    "rough": {
        walk_command.Walk.advance: [("choose_velocity", DRAW + "choose_velocity")],
        walk_command.Walk.reset_env: [("math.tau", "6.28")],
        walk_reset.vary.py_func: [("index, 1])", "index, 1] + 0.001)")],
        walk_rewards.pose: [
            ("scaled(ctx, ", "("),
            ("(angles - defaults) ** 2", "np.minimum((angles - defaults) ** 2, 0.01)"),
        ],
    },
}


@pytest.fixture
def edit(monkeypatch, tmp_path):
    def replace_source(function, replacements):
        source = textwrap.dedent(inspect.getsource(function))
        source = source[source.index("def ") :]
        for old, new in replacements:
            assert old in source
            source = source.replace(old, new)
        scope, file = dict(function.__globals__), tmp_path / f"{function.__qualname__}.py"
        file.write_text(source)
        exec(compile(source, file, "exec"), scope)
        monkeypatch.setattr(function, "__code__", scope[function.__name__].__code__)

    return replace_source


@pytest.mark.parametrize("task", EDITS)
def test_edits_run_in_c_and_give_what_numba_makes_of_them(task, edit):
    for function, replacements in EDITS[task].items():
        edit(function, replacements)
    cfg = TASKS[task]()
    cfg.max_episode_seconds = 0.6
    assert_agree(pair(cfg))


def test_an_edit_that_only_a_few_frames_meet_is_paid(edit):
    early_return = "    if 100 <= ctx.commands['motion'].steps[0] < 105:\n        return 0.0\n    gap ="
    edit(rewards.positions, [("    gap =", early_return)])
    env = swapped(wbt())
    env.init_state()
    frames = 98 + np.arange(ENVS)
    env.command_terms["motion"].steps[:, 0] = frames
    paid = rest(env).reward_terms["motion_relative_body_position_error_exp"]
    assert (paid == 0).tolist() == ((frames >= 100) & (frames < 105)).tolist()
    assert not left_to_the_host(env)


def test_an_edited_action_stays_the_hosts_with_a_warning(edit):
    edit(action.JointPositionActionTerm._process, [("target_raw *", "np.clip(target_raw, -100, 100) *")])
    with pytest.warns(RuntimeWarning, match="stays MotrixLab's"):
        assert left_to_the_host(swapped(wbt())) == {"actions.joint_position"}
