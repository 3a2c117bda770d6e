"""What only the NumPy releases have: other tracking tasks, and the backend's kinematics."""

import numpy as np
import pytest

from motrix_env_core.native import hosts

from . import stand_ins
from .rollout import compare, left_to_the_host, step, swapped_env
from .task import make_env

pytestmark = pytest.mark.filterwarnings("error:.*stays UniLab's")
CHEAP = {"terminations.time_out", "terminations.motion_clip_end"}


@pytest.mark.parametrize("algo", ["ppo", "sac"])
def test_flip_tracking(folder, algo):
    left = left_to_the_host(compare(folder, task="g1_flip_tracking", algo=algo))
    assert left <= CHEAP


def left_in_shipped_scene(folder, task, algo, robot, scene, object_name=None):
    model = stand_ins.scene_with_cubes(folder, robot, scene)
    clip = stand_ins.swaying_clip(model, object_name)

    def edit(cfg):
        cfg.env.scene.model_file, cfg.env.scene.visual_model_file = str(model), None
        cfg.env.commands.motion.params.motion_file = str(clip)

    return left_to_the_host(compare(folder, task=task, algo=algo, edit=edit)) - CHEAP


def test_box_tracking(data, tmp_path):
    left = left_in_shipped_scene(tmp_path, "g1_box_tracking", "ppo", "g1", "scene_flat_with_largebox.xml", "largebox")
    assert left == {
        "commands.motion.clip",
        "rewards.object_global_ref_position_error_exp",
        "rewards.object_global_ref_orientation_error_exp",
        "terminations.object_pos",
        "terminations.object_ori",
    }


def test_tracking_with_history_and_randomised_dynamics(data, tmp_path):
    left = left_in_shipped_scene(tmp_path, "g1_wbt_obs", "sac", "g1", "scene_flat.xml")
    assert left == {"observations.actor", "rewards.joint_acc_l2", "rewards.joint_torque_l2"}


def test_another_robot(data, tmp_path):
    assert not left_in_shipped_scene(tmp_path, "x2_wall_flip_tracking", "ppo", "x2", "scene_flat_with_wall.xml")


@pytest.mark.parametrize("asked_for_early", [False, True])
def test_geometry_that_differs_between_envs_stays_the_backends(folder, asked_for_early):
    seen = []
    for build in (make_env, swapped_env):
        env = build(folder, 4)
        pool = env._backend._pool
        if not asked_for_early:
            step(env, np.zeros((4, 29)))
        # through the class, as code does that took the array before we looked
        (type(pool).expand(pool, "body_pos") if asked_for_early else pool.expand("body_pos"))[2, 5, 2] -= 0.05
        seen.append([step(env, np.zeros((4, 29))).obs["critic"].copy() for _ in range(3)])
    np.testing.assert_allclose(*seen, atol=1e-5)
    assert hosts.report(env)["state.kinematics"] == "the envs' geometry differs"
