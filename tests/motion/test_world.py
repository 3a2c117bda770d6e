"""Clips against the floor and the way up, and the files that other projects really ship."""

import contextlib
import re
import xml.etree.ElementTree as ET

import mujoco
import numpy as np
import pytest

from motrix_env_core.native import motion
from motrix_env_core.native.cli import main
from tests import g1
from tests.oracles import formulas as f

pytestmark = pytest.mark.filterwarnings(
    "error::motrix_env_core.native.motion.ClipWarning",
    "ignore:.*the base jumps by 0.116 m from frame 0 to frame 1",  # the dance does, as test_jumps.py shows
)
FIELD = g1.FOLDER.parent / "field"


@pytest.fixture(scope="module")
def clips(data, g1_model):
    return {
        name: motion.load_clip(data / f"{name}.npz", g1_model) for name in ("dance_isaac", "M_ShortMove13", "B_Fence1")
    }


def about(axis, angle):
    half = np.reshape(angle, (-1, 1)) / 2
    return np.hstack([np.cos(half), np.sin(half) * np.eye(3)[axis]])


def turned(clip, turn, frames=slice(400)):
    """As rows of qpos."""
    pos, quat = clip.body_pos_w[frames, 0], clip.body_quat_w[frames, 0]
    return np.hstack([f.into_frame(f.conjugate(turn), pos), f.multiply(turn, quat), clip.joint_pos[frames]])


def saved(folder, qpos, order="xyzw", header=""):
    columns = np.r_[0:3, [3 + "wxyz".index(axis) for axis in order], 7:36]
    np.savetxt(folder / "clip.csv", qpos[:, columns], delimiter=",", header=header, comments="")
    return folder / "clip.csv"


@pytest.mark.sweep
@pytest.mark.parametrize("name", ["dance_isaac", "M_ShortMove13", "B_Fence1"])
def test_the_quaternion_order_is_checked_at_every_heading(clips, g1_model, tmp_path, name):
    clip = clips[name]
    for heading in np.radians(np.arange(0, 360, 15)):
        qpos = turned(clip, about(2, heading))
        motion.load_clip(saved(tmp_path, qpos), g1_model, fps=clip.fps)
        with pytest.raises(motion.ClipError, match="--quaternion-order"):
            motion.load_clip(saved(tmp_path, qpos, "wxyz"), g1_model, fps=clip.fps)
    motion.load_clip(tmp_path / "clip.csv", g1_model, fps=clip.fps, quaternion_order="wxyz")


def test_a_header_that_lies_is_doubted_and_so_is_an_archive_made_from_it(clips, g1_model, tmp_path):
    kick = clips["M_ShortMove13"]
    header = ",".join(["pos x", "pos y", "pos z", "rot w", "rot x", "rot y", "rot z", *kick.joint_names])
    with pytest.warns(motion.ClipWarning, match="other order"):
        wrong = motion.load_clip(saved(tmp_path, turned(kick, about(2, 0)), header=header), g1_model, fps=60)
    motion.save_clip(tmp_path / "clip.npz", wrong, "mjlab")
    with pytest.warns(motion.ClipWarning, match="other order"):
        motion.load_clip(tmp_path / "clip.npz", g1_model)


@pytest.mark.parametrize("shift", [-0.4, 0, 0.2, 0.35, 1])
def test_a_y_up_clip_is_a_defect_wherever_it_stands(clips, tmp_path, capsys, shift):
    qpos = turned(clips["M_ShortMove13"], about(0, -np.pi / 2), slice(None))
    qpos[:, 2] += shift
    assert main(["check", str(saved(tmp_path, qpos)), "--model", str(g1.MODEL), "--fps", "60"]) == 1
    assert "stands along +y" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("shift", "cause"), [(-0.79, "into the floor"), (-0.25, "into the floor"), (0.5, "never comes within")]
)
def test_a_clip_off_the_floor(clips, g1_model, tmp_path, shift, cause):
    qpos = turned(clips["dance_isaac"], about(2, 0))
    qpos[:, 2] += shift
    with pytest.warns(motion.ClipWarning, match=cause):
        motion.load_clip(saved(tmp_path, qpos), g1_model, fps=50, quaternion_order="xyzw")


def on_the_floor(model, qpos):
    data = mujoco.MjData(model)
    for row in qpos:
        data.qpos[:] = row
        mujoco.mj_kinematics(model, data)
        row[2] -= min(data.xpos[1:, 2].min(), data.geom_xpos[model.geom_bodyid > 0, 2].min()) - 0.02
    return qpos


@pytest.mark.parametrize("heading", np.radians([0, 90, 180, 270]))
@pytest.mark.parametrize("feat", ["crawl", "lie on a side", "handstand", "flip", "climb"])
def test_acrobatics_are_quiet(clips, g1_model, tmp_path, feat, heading):
    """Real joint motion, with the base turned and lifted."""
    qpos, share = turned(clips["dance_isaac"], about(2, 0), slice(1, 201)), np.clip(np.arange(-80, 120) / 40, 0, 1)
    tilts = {
        "crawl": about(1, 1.5),
        "lie on a side": about(0, 1.57),
        "handstand": about(1, np.pi),
        "flip": about(1, -2 * np.pi * share),
    }
    qpos[:, 3:7] = f.multiply(tilts.get(feat, about(0, 0)), qpos[:, 3:7])
    qpos = on_the_floor(g1_model, qpos)
    qpos[:, 2] += {"flip": 2.4 * share * (1 - share), "climb": 0.8 * share}.get(feat, 0)
    qpos[:, :3], qpos[:, 3:7] = (
        f.into_frame(about(2, -heading), qpos[:, :3]),
        f.multiply(about(2, heading), qpos[:, 3:7]),
    )
    assert motion.load_clip(saved(tmp_path, qpos), g1_model, fps=50).num_frames == 200


@pytest.mark.parametrize(
    ("model", "clip"),
    [(g1.MODEL, FIELD / "holosoma_g1_largebox.npz"), (FIELD / "unitree_g1_motors.xml", g1.FOLDER / "B_Fence1.npz")],
)
def test_another_revision_loads_with_a_warning_unless_a_tolerance_is_given(data, model, clip):
    model = mujoco.MjModel.from_xml_path(str(model))
    with pytest.warns(motion.ClipWarning) as caught:
        motion.load_clip(clip, model)
    messages = [str(warning.message) for warning in caught if "velocities" not in str(warning.message)]
    assert len(messages) == 1 and re.search(r"(torso|waist_roll)_link is 0\.010\d m off", messages[0])
    with pytest.raises(motion.ClipError, match=r"0\.01 m"):
        motion.load_clip(clip, model, tolerance=0.01)
    with pytest.warns(match="velocities") if "holosoma" in clip.name else contextlib.nullcontext():
        motion.load_clip(clip, model, tolerance=0.02)


def test_real_files_of_other_projects_are_quiet(data, g1_model):
    t1 = mujoco.MjModel.from_xml_path(str(FIELD / "holosoma_t1.xml"))
    assert motion.load_clip(FIELD / "holosoma_t1_walking.npz", t1).num_frames > 50
    assert motion.load_clip(FIELD / "dance_102.npz", g1_model).num_frames > 1450


def test_isaac_sorts_siblings_by_joint_name(data, clips):
    tree = ET.parse(g1.MODEL).getroot()
    pelvis = tree.find(".//body[@name='pelvis']")
    waist = pelvis.find("body[@name='waist_yaw_link']")
    pelvis.remove(waist)
    pelvis.insert(list(pelvis).index(pelvis.find("body")), waist)
    clip = motion.load_clip(data / "dance_isaac.npz", mujoco.MjModel.from_xml_string(ET.tostring(tree).decode()))
    usual = clips["dance_isaac"]
    assert clip.joint_names[0] == "waist_yaw_joint"
    np.testing.assert_array_equal(
        clip.joint_pos, usual.joint_pos[:, list(map(usual.joint_names.index, clip.joint_names))]
    )


def test_beyondmimics_velocities_fit_the_poses(clips):
    clip = clips["dance_isaac"]
    errors = f.distance(clip.body_lin_vel_w, np.gradient(clip.body_pos_w, 1 / 50, axis=0))
    assert errors[:, 0].mean() < 0.01 and errors.mean() < 0.01
