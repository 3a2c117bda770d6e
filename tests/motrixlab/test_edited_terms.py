"""A term that a user has edited in place keeps its name, and must stay the host's."""

import inspect

import pytest
from motrix_env_core.manager import ManagerEnv
from motrix_env_core.mdp import action
from motrix_envs import configs
from motrix_envs.locomotion.wbt.mdp import rewards, terminations

from motrix_env_core.native.hosts import motrixlab
from tests.motrixlab.test_tasks import LEFT_TO_THE_HOST, native_terms

POSITION = "motion_relative_body_position_error_exp"
EDITS = [
    (rewards.positions, "sigma**2", "sigma", POSITION),
    (rewards.positions, "len(gap) *", "1.001 * len(gap) *", POSITION),
    (rewards.positions, "return ", "return (ctx.env_id >= 0) * ", POSITION),
    (rewards.positions, "return ", "return (ctx.commands['motion'].steps[0] < 400) * ", POSITION),
    (rewards.positions, "return ", "return (ctx.sim['robot_dof_pos'][0] < 1e6) * ", POSITION),
    (rewards.positions, "gap * gap", "np.nan_to_num(gap * gap)", POSITION),
    (
        rewards.orientations,
        "range(len(actual))",
        "range(1, len(actual))",
        "motion_relative_body_orientation_error_exp",
    ),
    (
        rewards.anchor_position,
        "motion.clip.reference_body_pos_w[motion.steps[0]]",
        "motion.target_body_position_relative[7]",
        "motion_global_ref_position_error_exp",
    ),
    (rewards.near_limits, ", cap)", ", 2 * cap)", "limits_dof_pos"),
    (rewards.contacts, "> threshold", "> 1.5 * threshold", "undesired_contacts"),
    (terminations.anchor_height, "> threshold", "> 1.01 * threshold", "bad_ref_z"),
    (terminations.past_limits, "[0] = worst", "[0] = -worst", "bad_dof_pos"),
    (
        action.JointPositionActionTerm._process,
        "target_raw *",
        "np.clip(target_raw, -100, 100) *",
        "joint_position",
    ),
]


@pytest.mark.parametrize(("function", "old", "new", "name"), EDITS, ids=[edit[2] for edit in EDITS])
def test_an_edited_term_stays_the_hosts_with_a_warning(function, old, new, name, monkeypatch):
    source = inspect.getsource(function).strip()
    assert old in source
    scope = dict(function.__globals__)
    exec(source.replace(old, new), scope)
    monkeypatch.setattr(function, "__code__", scope[function.__name__].__code__)

    cfg = configs.wbt()
    with pytest.warns(RuntimeWarning, match="stays MotrixLab's") as caught:
        env = ManagerEnv(motrixlab.accelerate(cfg), num_envs=2)
    assert len([warning for warning in caught if "stays" in str(warning.message)]) == 1
    assert {"joint_position", *cfg.reward_cfgs(), *cfg.termination_cfgs()} - native_terms(env) == {
        name,
        *LEFT_TO_THE_HOST,
    }
