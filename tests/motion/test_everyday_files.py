"""Clips, folders and scenes that are a little unlike the clean case."""

import dataclasses
import warnings

import mujoco
import numpy as np
import pytest

from motrix_env_core.native import cli, motion
from motrix_env_core.native.motion import ClipError, ClipWarning
from tests import g1

pytestmark = pytest.mark.filterwarnings("error::motrix_env_core.native.motion.ClipWarning")
BASE = ["x", "y", "z", "qx", "qy", "qz", "qw"]


@pytest.fixture
def rows(humanoid):
    _, clip = humanoid
    return np.hstack([clip.body_pos_w[:, 0], clip.body_quat_w[:, 0, [1, 2, 3, 0]], clip.joint_pos])


def table(folder, header, rows, ending=""):
    lines = [",".join(header)] if header else []
    lines += [",".join(map(str, row)) + ending for row in rows]
    (folder / "clip.csv").write_text("\n".join(lines))
    return folder / "clip.csv"


def test_a_notes_column_that_is_mostly_empty(tmp_path, humanoid, rows):
    model, clip = humanoid
    path = table(tmp_path, [*BASE, *clip.joint_names, "notes"], rows, ",")
    path.write_text(path.read_text() + "good take")
    np.testing.assert_array_equal(motion.load_clip(path, model, fps=50).joint_pos, clip.joint_pos)


@pytest.mark.parametrize("has_header", [False, True])
@pytest.mark.parametrize("column", [0, 20, 35])
def test_an_empty_cell_in_the_first_row_is_named(tmp_path, humanoid, rows, column, has_header):
    model, clip = humanoid
    cells = rows.astype(object)
    cells[0, column] = ""
    with pytest.raises(ClipError, match=f"line {1 + has_header}, column {column + 1}: expected a number"):
        motion.load_clip(table(tmp_path, [*BASE, *clip.joint_names] * has_header, cells), model, fps=50)


@pytest.mark.parametrize(("columns", "by", "words"), [([0, 1], (3, 2), "the base jumps by 3.6"), ([30], 2, "rad")])
def test_a_jump_names_its_frame(tmp_path, humanoid, rows, columns, by, words):
    rows[1:, columns] += by
    with pytest.warns(ClipWarning) as caught:
        motion.load_clip(table(tmp_path, None, rows), humanoid[0], fps=50)
    assert any(words in str(each.message) and "from frame 0 to frame 1" in str(each.message) for each in caught)


@pytest.fixture
def with_fingers(data):
    spec = mujoco.MjSpec.from_file(str(g1.MODEL))
    spec.delete(spec.keys[0])
    for side in ("left", "right"):
        finger = spec.body(f"{side}_wrist_yaw_link").add_body(name=f"{side}_thumb", pos=[0.1, 0, 0])
        finger.add_joint(name=f"{side}_hand_thumb_joint", ref=0.3)
        finger.add_geom(size=[0.01] * 3)
    return spec.compile()


@pytest.mark.parametrize("kind", ["csv", "npz"])
def test_joints_that_a_clip_lacks_hold_their_default(tmp_path, data, g1_model, with_fingers, kind):
    kick = motion.load_clip(data / "M_ShortMove13.csv", g1_model, fps=60)
    path = table(tmp_path, [*BASE, *kick.joint_names], np.loadtxt(data / "M_ShortMove13.csv", delimiter=","))
    if kind == "npz":
        motion.save_clip(path := tmp_path / "clip.npz", kick, "motrixlab")
    with pytest.warns(ClipWarning, match="lacks 2 of the model's joints.*left_hand_thumb_joint"):
        clip = motion.load_clip(path, with_fingers, fps=60)
    is_finger = np.array(["thumb" in name for name in clip.joint_names])
    np.testing.assert_array_equal(clip.joint_pos[:, ~is_finger], kick.joint_pos)
    assert (clip.joint_pos[:, is_finger] == np.float32(0.3)).all() and not clip.joint_vel[:, is_finger].any()


@pytest.mark.parametrize(("joint", "name"), [(3, "knie"), (28, "right_wirst_yaw_joint")])
def test_a_misnamed_joint_is_not_held_still(tmp_path, humanoid, rows, joint, name):
    names = list(humanoid[1].joint_names)
    names[joint] = name
    with pytest.raises(ClipError, match="no column is the model's"):
        motion.load_clip(table(tmp_path, [*BASE, *names], rows), humanoid[0], fps=50)


def scene(kind, height):
    spec = mujoco.MjSpec.from_file(str(g1.MODEL))
    (floor,) = (geom for geom in spec.geoms if geom.type == mujoco.mjtGeom.mjGEOM_PLANE)
    if kind == "field":
        bumps = np.random.default_rng(0).random(400)
        spec.add_hfield(name="rough", nrow=20, ncol=20, size=[5, 5, height, 0.1], userdata=bumps)
        floor.type, floor.hfieldname = mujoco.mjtGeom.mjGEOM_HFIELD, "rough"
    elif kind == "box":
        floor.type, floor.size, floor.pos = mujoco.mjtGeom.mjGEOM_BOX, [5, 5, 1], [0, 0, height - 1]
    elif kind == "ceiling":
        spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, size=[5, 5, 0.1], pos=[0, 0, height])
    else:
        floor.pos = [0, 0, height]
    return spec.compile()


@pytest.mark.parametrize(("kind", "height"), [("plane", 0.15), ("plane", -0.15), ("field", 0.16), ("box", 0.15)])
def test_a_ground_that_is_elsewhere(data, tmp_path, kind, height):
    model = scene(kind, height)
    with pytest.warns(ClipWarning, match=f"m {'inside' if height > 0 else 'above'} the model's ground"):
        motion.load_clip(data / "M_ShortMove13.npz", model)
    mujoco.mj_saveModel(model, str(tmp_path / "scene.mjb"))
    assert cli.main(["check", str(data / "M_ShortMove13.npz"), "--model", str(tmp_path / "scene.mjb")]) == 1


def test_a_clip_on_a_raised_ground_or_under_a_ceiling_is_sound(data, tmp_path):
    kick = motion.load_clip(data / "M_ShortMove13.npz", scene("ceiling", 2.5))
    raised = dataclasses.replace(kick, body_pos_w=kick.body_pos_w + np.float32([0, 0, 0.5]))
    motion.save_clip(tmp_path / "raised.npz", raised, "mjlab")
    assert motion.load_clip(tmp_path / "raised.npz", scene("plane", 0.5)).num_frames == kick.num_frames


def test_a_folder_gives_the_clips_below_it_too_and_they_keep_their_names(tmp_path, humanoid):
    model, clip = humanoid
    names = ["z.npz", "a/one.npz", "a/deep/two.npz", "b/three.npz"]
    for name in [*names, ".cache/old.npz"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        motion.save_clip(tmp_path / name, clip, "mjlab")
    (tmp_path / "b/back").symlink_to(tmp_path)
    assert motion.load_clip(tmp_path, model).clip_names == tuple(str(tmp_path / name) for name in names)
    (tmp_path / "a/walk.pkl").touch()
    with pytest.warns(ClipWarning, match=r"walk\.pkl are skipped"):
        motion.load_clip(tmp_path, model)


def test_archives_with_more_or_less_than_a_clip(tmp_path, humanoid, capsys):
    model, clip = humanoid
    mujoco.mj_saveModel(model, robot := str(tmp_path / "robot.mjb"))
    motion.save_clip(path := tmp_path / "clip.npz", clip, "mjlab")
    np.savez(path, **{**np.load(path), "fps": [], "object_pos_w": np.zeros((clip.num_frames, 3))})
    with pytest.raises(ClipError, match="fps is missing or empty"):
        motion.load_clip(path, model)
    with warnings.catch_warnings():
        warnings.simplefilter("always")
        assert cli.main(["convert", str(path), str(tmp_path / "out.csv"), "--model", robot, "--fps", "50"]) == 0
    assert "object_pos_w will not be in" in capsys.readouterr().err

    assert cli.main(["check", str(tmp_path / "out.csv"), "--model", robot, "--fps", "50"]) == 0
    printed = capsys.readouterr().out
    assert "kinematic error    not measured" in printed and "joint limits       never exceeded" in printed
    (tmp_path / "policy.onnx").write_bytes(b"\x08\x07")
    with pytest.raises(ClipError, match="this is a policy"):
        motion.load_clip(tmp_path / "policy.onnx", model)
