"""A term that a user has edited in place keeps its name, and must stay the host's."""

import inspect
import textwrap

import pytest
from motrix_env_core.mdp import action
from motrix_envs.locomotion.humanoid.walk_manager_mdp import command as walk_command
from motrix_envs.locomotion.humanoid.walk_manager_mdp import reset as walk_reset
from motrix_envs.locomotion.humanoid.walk_manager_mdp import rewards as walk_rewards
from motrix_envs.locomotion.wbt.mdp import command, observations, reset, rewards, terminations

from tests.motrixlab.envs import TASKS, left_to_the_host, swapped

POSITION = "rewards.motion_relative_body_position_error_exp"
SPEEDS = "observations.policy.dof_vel observations.value.dof_vel"
DRAW = "ctx.rand.next_uniform(); "
WBT_EDITS = [
    (rewards.positions, "sigma**2", "sigma", POSITION),
    (rewards.positions, "len(gap) *", "1.001 * len(gap) *", POSITION),
    (rewards.positions, "return ", DRAW + "return ", POSITION),
    (rewards.positions, "return ", "return (ctx.env_id >= 0) * ", POSITION),
    (rewards.positions, "return ", "return (ctx.commands['motion'].steps[0] < 400) * ", POSITION),
    (rewards.positions, "return ", "return (ctx.sim['robot_dof_pos'][0] < 1e6) * ", POSITION),
    (rewards.positions, "gap * gap", "np.nan_to_num(gap * gap)", POSITION),
    (rewards.positions, "np.sum(gap * gap)", "min(np.sum(gap * gap), 10.0)", POSITION),
    (rewards.orientations, "range(len(", "range(1, len(", "rewards.motion_relative_body_orientation_error_exp"),
    (
        rewards.anchor_position,
        "motion.clip.reference_body_pos_w[motion.steps[0]]",
        "motion.target_body_position_relative[7]",
        "rewards.motion_global_ref_position_error_exp",
    ),
    (rewards.near_limits, ", cap)", ", 2 * cap)", "rewards.limits_dof_pos"),
    (rewards.contacts, "> threshold", "> 1.5 * threshold", "rewards.undesired_contacts"),
    (terminations.anchor_height, "> threshold", "> 1.01 * threshold", "terminations.bad_ref_z"),
    (terminations.anchor_height, "return ", DRAW + "return ", "terminations.bad_ref_z"),
    (terminations.past_limits, "[0] = worst", "[0] = -worst", "terminations.bad_dof_pos"),
    (terminations.too_fast, "[0] = worst", "[0] = min(worst, 1e3)", "terminations.bad_dof_vel"),
    (observations.joint_speeds, "= ctx", "= 1.001 * ctx", SPEEDS),
    (observations.joint_speeds, "out[:]", DRAW + "out[:]", SPEEDS),
    (observations.joint_speeds, "add_uniform", "out[:] = np.clip(out, -100, 100); add_uniform", SPEEDS),
    (observations.body_orientations, "out[:4]", "inverse(turns[7])", "observations.value.robot_body_ori_b"),
    (reset.position, ", noise)", ", 1.01 * noise)", "sim_reset.body_pos"),
    (reset.position, ", noise)", ", noise); " + DRAW, "sim_reset.body_pos"),
    (reset.joints, "= motion.clip.joint_vel", "= 0.99 * motion.clip.joint_vel", "sim_reset.body_dof_pos"),
    (command.OneClip.update, "axis == 2", "axis == 1", "commands.motion.update"),
    (command.OneClip.advance, "+= 1", "+= 2", "commands.motion.advance"),
    (command.OneClip.advance, "[0] = True", "[0] = False", "commands.motion.advance"),
    (command.OneClip.reset_env, "draw_frame", DRAW + "draw_frame", "commands.motion.reset_env"),
    (
        action.JointPositionActionTerm._process,
        "target_raw *",
        "np.clip(target_raw, -100, 100) *",
        "actions.joint_position",
    ),
]
WALK_EDITS = [
    (walk_command.Walk.advance, "choose_velocity", DRAW + "choose_velocity", "commands.walk.advance"),
    (walk_command.Walk.reset_env, "math.tau", "6.28", "commands.walk.reset_env"),
    (walk_reset.vary.py_func, "index, 1])", "index, 1] + 0.001)", "sim_reset.humanoid_state"),
    (walk_rewards.pose, "scaled(ctx, ", "(", "rewards.pose"),
    (walk_rewards.pose, "(angles - defaults) ** 2", "np.minimum((angles - defaults) ** 2, 100)", "rewards.pose"),
]
EDITS = [*(("wbt", *edit) for edit in WBT_EDITS), *(("flat", *edit) for edit in WALK_EDITS)]


@pytest.mark.parametrize(("task", "function", "old", "new", "names"), EDITS, ids=[edit[3] for edit in EDITS])
def test_an_edited_term_stays_the_hosts_with_a_warning(task, function, old, new, names, monkeypatch, tmp_path):
    source = textwrap.dedent(inspect.getsource(function))
    assert old in source
    scope, file = dict(function.__globals__), tmp_path / "edited.py"  # Numba caches only what has a file
    file.write_text(source[source.index("def ") :].replace(old, new))
    exec(compile(file.read_text(), file, "exec"), scope)
    monkeypatch.setattr(function, "__code__", scope[function.__name__].__code__)

    with pytest.warns(RuntimeWarning, match="stays MotrixLab's") as caught:
        assert left_to_the_host(swapped(TASKS[task]())) == set(names.split())
    assert len([warning for warning in caught if "stays" in str(warning.message)]) == len(names.split())
