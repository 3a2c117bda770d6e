"""Archives of Isaac Lab's AMP tasks and of GMR, and velocities by other differences than ours."""

import numpy as np
import pytest

from motrix_env_core.native import motion
from motrix_env_core.native._clips.clip import FRAME_KEYS
from motrix_env_core.native._clips.npz import unread_keys
from tests.oracles import formulas as f

from .test_layouts import assert_same, reload, stored

pytestmark = pytest.mark.filterwarnings("error::motrix_env_core.native.motion.ClipWarning")
SHUFFLED = np.random.default_rng(0).permutation(29)


def amp(clip, bodies=slice(None)):
    return {
        "fps": 50,
        "dof_names": np.array(clip.joint_names)[SHUFFLED],
        "body_names": np.array(clip.body_names)[bodies],
        "dof_positions": clip.joint_pos[:, SHUFFLED],
        "dof_velocities": clip.joint_vel[:, SHUFFLED],
        "body_positions": clip.body_pos_w[:, bodies],
        "body_rotations": clip.body_quat_w[:, bodies],
        "body_linear_velocities": clip.body_lin_vel_w[:, bodies],
        "body_angular_velocities": clip.body_ang_vel_w[:, bodies],
    }


def gmr(clip):
    return {
        "fps": 50.0,
        "root_pos": clip.body_pos_w[:, 0].astype(float),
        "root_rot": clip.body_quat_w[:, 0, [1, 2, 3, 0]].astype(float),
        "dof_pos": clip.joint_pos.astype(float),
        "local_body_pos": None,
        "link_body_list": None,
    }


@pytest.mark.parametrize("bodies", [slice(None, None, -1), [0, 6, 12, 18]])
def test_an_amp_archive_gives_the_same_clip(humanoid, tmp_path, bodies):
    model, clip = humanoid
    assert_same(reload(tmp_path, model, amp(clip, bodies)), clip)
    assert not unread_keys(tmp_path / "clip.npz")


def test_a_gmr_archive_gives_the_same_clip(humanoid, tmp_path):
    model, clip = humanoid
    assert_same(reload(tmp_path, model, gmr(clip)), clip)
    assert not unread_keys(tmp_path / "clip.npz")
    for key in ("joint_names", "dof_names"):
        named = {**gmr(clip), "dof_pos": clip.joint_pos[:, SHUFFLED], key: np.array(clip.joint_names)[SHUFFLED]}
        assert_same(reload(tmp_path, model, named), clip)
    wxyz = {**gmr(clip), "root_rot": clip.body_quat_w[:, 0]}
    assert_same(reload(tmp_path, model, wxyz, quaternion_order="wxyz"), clip)


@pytest.mark.parametrize(
    ("form", "edit", "words"),
    [
        (amp, lambda a: a.pop("body_rotations"), "missing key body_rotations$"),
        (amp, lambda a: a.update(dof_velocities=a["dof_velocities"][1:]), "dof_positions has 100 frames, dof_vel"),
        (gmr, lambda a: a.pop("root_rot"), "missing key root_rot$"),
        (gmr, lambda a: a.update(root_rot=a["root_rot"][:, :3]), r"root_rot: expected shape \(frames, 4\)"),
        (gmr, lambda a: a.update(root_rot=2 * a["root_rot"]), "not a unit quaternion"),
        (gmr, lambda a: a.update(root_rot=np.roll(a["root_rot"], 1, axis=1)), "--quaternion-order"),
        (gmr, lambda a: a.update(dof_pos=a["dof_pos"][1:]), "root_pos has 100 frames, dof_pos 99"),
        (gmr, lambda a: a.update(dof_pos=a["dof_pos"][:, :23]), "It has 23 joints"),
        (gmr, lambda a: a.update(dof_names=np.array(["a"] * 29, object)), "names are pickled"),
    ],
)
def test_a_fault_is_named_in_the_files_own_keys(humanoid, tmp_path, form, edit, words):
    arrays = form(humanoid[1])
    edit(arrays)
    with pytest.raises(motion.ClipError, match=words):
        reload(tmp_path, humanoid[0], arrays)


@pytest.mark.parametrize("padding", [(1, 0), (0, 1)], ids=["backward", "forward"])
def test_one_sided_differences_are_sound_velocities(humanoid, tmp_path, padding):
    model, smooth = humanoid
    shaken = gmr(smooth)
    shaken["dof_pos"] += np.random.default_rng(0).normal(0, 0.01, smooth.joint_pos.shape)
    clip = reload(tmp_path, model, shaken)
    turns = f.multiply(clip.body_quat_w[1:].astype(float), f.conjugate(clip.body_quat_w[:-1].astype(float)))
    steps = {
        "joint_vel": np.diff(clip.joint_pos, axis=0),
        "body_lin_vel_w": np.diff(clip.body_pos_w, axis=0),
        "body_ang_vel_w": 2 * turns[..., 1:] * np.sign(turns[..., :1]),
    }
    rates = {key: np.pad(50 * step, [padding] + [(0, 0)] * (step.ndim - 1)) for key, step in steps.items()}
    arrays = stored(clip) | rates
    loaded = reload(tmp_path, model, arrays)
    for key in FRAME_KEYS:
        np.testing.assert_array_equal(getattr(loaded, key), arrays[key].astype(np.float32))
    with pytest.warns(motion.ClipWarning, match="joint_vel is .* off"):
        reload(tmp_path, model, arrays | {"joint_vel": np.roll(rates["joint_vel"], 5, axis=0)})
