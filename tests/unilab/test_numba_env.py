"""What only the NumPy releases have: other tracking tasks."""

import pytest

from . import stand_ins
from .rollout import compare, left_to_the_host


@pytest.mark.parametrize("algo", ["ppo", "sac"])
def test_flip_tracking(folder, algo):
    assert not left_to_the_host(compare(folder, task="g1_flip_tracking", algo=algo))


def left_in_shipped_scene(folder, task, algo, robot, scene, object_name=None):
    model = stand_ins.scene_with_cubes(folder, robot, scene)
    clip = stand_ins.swaying_clip(model, object_name)

    def edit(cfg):
        cfg.env.scene.model_file, cfg.env.scene.visual_model_file = str(model), None
        cfg.env.commands.motion.params.motion_file = str(clip)

    return left_to_the_host(compare(folder, task=task, algo=algo, edit=edit))


def test_box_tracking(tmp_path):
    left = left_in_shipped_scene(tmp_path, "g1_box_tracking", "ppo", "g1", "scene_flat_with_largebox.xml", "largebox")
    assert left == {
        "commands.motion.clip",
        "rewards.object_global_ref_position_error_exp",
        "rewards.object_global_ref_orientation_error_exp",
        "terminations.object_pos",
        "terminations.object_ori",
    }


def test_tracking_with_history_and_randomised_dynamics(tmp_path):
    left = left_in_shipped_scene(tmp_path, "g1_wbt_obs", "sac", "g1", "scene_flat.xml")
    assert left == {"observations.actor", "rewards.joint_acc_l2", "rewards.joint_torque_l2"}


def test_another_robot(tmp_path):
    assert not left_in_shipped_scene(tmp_path, "x2_wall_flip_tracking", "ppo", "x2", "scene_flat_with_wall.xml")
