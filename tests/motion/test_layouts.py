"""Every layout loads to the same clip."""

import warnings

import mujoco
import numpy as np
import pytest

from motrix_env_core.native import motion, sim
from motrix_env_core.native._clips.clip import BODY_KEYS, FRAME_KEYS
from motrix_env_core.native._model.robot import Robot
from tests import g1
from tests.oracles import formulas as f

pytestmark = pytest.mark.filterwarnings(
    "error::motrix_env_core.native.motion.ClipWarning",
    "ignore:.*the base jumps by 0.116 m from frame 0 to frame 1",  # the dance does, as test_jumps.py shows
)


@pytest.fixture(scope="module")
def kick(data, g1_model):
    return motion.load_clip(data / "M_ShortMove13.npz", g1_model)


def assert_same(clip, expected, atol=1e-5):
    assert (clip.fps, clip.joint_names, clip.body_names) == (
        expected.fps,
        expected.joint_names,
        expected.body_names,
    )
    for key in FRAME_KEYS:
        assert getattr(clip, key).dtype == np.float32 and getattr(clip, key).flags.c_contiguous
        np.testing.assert_allclose(getattr(clip, key), getattr(expected, key), atol=atol, err_msg=key)


def stored(clip, model=None, joints=slice(None), bodies=slice(None)):
    """The clip's arrays in another order; with a model, its velocities are those of the centres of mass."""
    arrays = {key: getattr(clip, key) for key in FRAME_KEYS}
    if model:
        lever = f.into_frame(f.conjugate(clip.body_quat_w), model.body_ipos[1:])
        arrays["body_lin_vel_w"] = clip.body_lin_vel_w + np.cross(clip.body_ang_vel_w, lever)
    return {
        "fps": [clip.fps],
        **{key: value[:, bodies if key in BODY_KEYS else joints] for key, value in arrays.items()},
    }


def reload(tmp_path, model, arrays, **options):
    np.savez(tmp_path / "clip.npz", **arrays)
    return motion.load_clip(tmp_path / "clip.npz", model, **options)


@pytest.mark.parametrize("name", ["B_Fence1.npz", "M_ShortMove13.npz"])
def test_mjlab_clips_come_back_as_stored(data, g1_model, name):
    clip, file = motion.load_clip(data / name, g1_model), np.load(data / name)
    for key in FRAME_KEYS:
        np.testing.assert_array_equal(getattr(clip, key), file[key])
    assert (clip.fps, clip.body_names[15], clip.joint_names[3]) == (60, "torso_link", "left_knee_joint")


def test_the_isaac_and_unilab_dances_agree(data, g1_model):
    isaac = motion.load_clip(data / "dance_isaac.npz", g1_model)
    with pytest.warns(motion.ClipWarning, match="body_lin_vel_w is all zero.*recomputed"):
        unilab = motion.load_clip(data / "dance_unilab.npz", g1_model)
    np.testing.assert_allclose(isaac.body_pos_w, unilab.body_pos_w, atol=1e-3)
    np.testing.assert_allclose(isaac.joint_pos, unilab.joint_pos, atol=1e-4)
    assert f.angle(isaac.body_quat_w, unilab.body_quat_w).max() < 5e-3
    assert np.abs(isaac.body_lin_vel_w - unilab.body_lin_vel_w).mean() < 0.025
    with pytest.warns(motion.ClipWarning, match="kept as stored"):
        assert not motion.load_clip(data / "dance_unilab.npz", g1_model, keep_velocities=True).body_ang_vel_w.any()


@pytest.mark.parametrize("layout", ["mjlab", "unilab", "motrixlab"])
def test_written_layouts_read_back(kick, g1_model, tmp_path, layout):
    motion.save_clip(tmp_path / "clip.npz", kick, layout)
    assert_same(motion.load_clip(tmp_path / "clip.npz", g1_model), kick, atol=0)
    quats = np.load(tmp_path / "clip.npz")["body_quat_w"]
    assert quats.shape[1] == 30 + (layout == "unilab")
    np.testing.assert_array_equal(quats[:, -1, 3 if layout == "motrixlab" else 0], kick.body_quat_w[:, -1, 0])


@pytest.mark.parametrize("layout", ["mjlab", "unilab", "motrixlab"])
def test_a_robot_without_joints_reads_back(tmp_path, layout):
    model = mujoco.MjModel.from_xml_string(
        '<mujoco><worldbody><body name="ball"><freejoint/><geom size=".1"/></body></worldbody></mujoco>'
    )
    np.savetxt(tmp_path / "roll.csv", [[0.01 * frame, 0, 1, 0, 0, 0, 1] for frame in range(5)], delimiter=",")
    clip = motion.load_clip(tmp_path / "roll.csv", model, fps=50)
    motion.save_clip(tmp_path / "roll.npz", clip, layout)
    assert_same(motion.load_clip(tmp_path / "roll.npz", model), clip)


def test_isaac_and_csv_read_back(data, kick, g1_model, tmp_path):
    dance = motion.load_clip(data / "dance_isaac.npz", g1_model)
    motion.save_clip(tmp_path / "clip.npz", dance, "isaaclab", model=g1_model)
    assert_same(motion.load_clip(tmp_path / "clip.npz", g1_model), dance)
    for key in ("joint_pos", "body_pos_w"):
        np.testing.assert_array_equal(np.load(tmp_path / "clip.npz")[key], np.load(data / "dance_isaac.npz")[key])
    table = motion.load_clip(data / "M_ShortMove13.csv", g1_model, fps=60)
    motion.save_clip(tmp_path / "clip.csv", table, "csv")
    assert_same(motion.load_clip(tmp_path / "clip.csv", g1_model, fps=60), table, atol=1e-4)
    ours, theirs = (np.loadtxt(path, delimiter=",") for path in (tmp_path / "clip.csv", data / "M_ShortMove13.csv"))
    np.testing.assert_allclose(ours, theirs, atol=1e-5)


def test_unilabs_rows_follow_the_scenes_body_ids(kick, tmp_path):
    box = '<worldbody><body name="box"><geom size=".1"/></body>'
    model = mujoco.MjModel.from_xml_string(g1.MODEL.read_text().replace("<worldbody>", box, 1))
    motion.save_clip(tmp_path / "clip.npz", kick, "unilab", model=model)
    rows = np.load(tmp_path / "clip.npz")["body_pos_w"]
    assert model.body("pelvis").id == 2
    np.testing.assert_array_equal(rows[:, model.body("torso_link").id], kick.body_pos_w[:, 15])
    assert_same(motion.load_clip(tmp_path / "clip.npz", model), kick)


def test_holosoma(kick, g1_model, tmp_path):
    random = np.random.default_rng(0)
    joints, bodies = random.permutation(29), random.permutation(30)
    arrays = {key: np.array(value, float) for key, value in stored(kick, g1_model, joints, bodies).items()}
    arrays.update({key: np.insert(arrays[key], 0, 0, axis=1) for key in BODY_KEYS})
    arrays["joint_pos"] = np.hstack([kick.body_pos_w[:, 0], kick.body_quat_w[:, 0], arrays["joint_pos"]])
    arrays["joint_vel"] = np.hstack([kick.body_lin_vel_w[:, 0], kick.body_ang_vel_w[:, 0], arrays["joint_vel"]])
    names = {
        "joint_names": np.array(kick.joint_names)[joints],
        "body_names": ["world", *np.array(kick.body_names)[bodies]],
    }
    assert_same(reload(tmp_path, g1_model, {**arrays, **names}), kick)


def test_bodies_that_a_named_file_lacks_come_from_the_model(kick, g1_model, tmp_path):
    arrays = {**stored(kick, bodies=g1.TRACKED), "body_names": np.array(kick.body_names, "S")[g1.TRACKED]}
    clip = reload(tmp_path, g1_model, arrays)
    np.testing.assert_allclose(clip.body_pos_w, kick.body_pos_w, atol=1e-5)
    assert np.abs(clip.body_lin_vel_w - kick.body_lin_vel_w).mean() < 0.005


def test_isaac_order_with_fixed_frames(kick, g1_model, tmp_path):
    robot = Robot(g1_model)
    assert robot.breadth_first_joints().tolist()[:13] == [0, 6, 12, 1, 7, 13, 2, 8, 14, 3, 9, 15, 22]
    arrays = stored(kick, g1_model, robot.breadth_first_joints(), robot.breadth_first_bodies())
    arrays.update(
        {
            key: np.insert(arrays[key], [1, 12], arrays[key][:, [0, 9]] + 0.05 * (key == "body_pos_w"), axis=1)
            for key in BODY_KEYS
        }
    )
    assert_same(reload(tmp_path, g1_model, arrays), kick)


def test_breadth_first_order_of_another_robot(tmp_path):
    limb = """<body pos="{} 0 .1"><joint axis="0 1 0"/><geom size=".1"/>
        <body pos="0 .1 .3"><joint axis="1 0 0"/><geom size=".1"/></body></body>"""
    ball = '<body><freejoint/><geom size=".1"/></body>'
    limbs = "".join(map(limb.format, (-0.2, 0, 0.2)))
    model = mujoco.MjModel.from_xml_string(
        f'<mujoco><worldbody>{ball}<body><freejoint/><geom size=".1"/>{limbs}</body></worldbody></mujoco>'
    )
    time = np.arange(80)[:, None] / 50
    np.savetxt(
        tmp_path / "a.csv",
        np.hstack([time * [1, 0, 0, 0, 0, 0, 0] + np.eye(7)[6], np.sin(time + np.arange(6))]),
        delimiter=",",
    )
    clip = motion.load_clip(tmp_path / "a.csv", model, fps=50)
    assert_same(reload(tmp_path, model, stored(clip, None, [0, 2, 4, 1, 3, 5], [0, 1, 3, 5, 2, 4, 6])), clip)


def test_xyzw_is_found_and_each_guess_can_be_given(kick, g1_model, tmp_path):
    arrays = {
        **stored(kick, joints=slice(None, None, -1)),
        "body_quat_w": np.roll(kick.body_quat_w, -1, axis=2),
    }
    with pytest.raises(motion.ClipError, match=r"layouts tried. The nearest: joints .* m; "):
        reload(tmp_path, g1_model, arrays)
    given = {"joint_order": kick.joint_names[::-1]}
    assert_same(reload(tmp_path, g1_model, arrays, **given), kick)
    right = {
        "body_order": "model",
        "world_row": False,
        "quaternion_order": "xyzw",
        "velocity_point": "origin",
    }
    assert_same(reload(tmp_path, g1_model, arrays, **given, **right), kick)
    for wrong in ({"body_order": "breadth_first"}, {"world_row": True}, {"quaternion_order": "wxyz"}):
        with pytest.raises(motion.ClipError, match="wrong robot or layout"):
            reload(tmp_path, g1_model, arrays, **given, **wrong)
    with pytest.warns(motion.ClipWarning, match="body_lin_vel_w is .* off"):
        moved = reload(tmp_path, g1_model, arrays, **given, velocity_point="centre_of_mass", keep_velocities=True)
    assert np.abs(moved.body_lin_vel_w - kick.body_lin_vel_w).max() > 0.1


@pytest.mark.parametrize("key", ["body_lin_vel_w", "body_ang_vel_w"])
@pytest.mark.parametrize("bodies", [slice(None), slice(1)], ids=["all", "base"])
def test_velocities_in_the_body_frame_are_recomputed(kick, g1_model, tmp_path, key, bodies):
    local = getattr(kick, key).copy()
    local[:, bodies] = f.into_frame(kick.body_quat_w, local)[:, bodies]
    with pytest.warns(motion.ClipWarning, match=f"{key} is [0-9]+% off"):
        clip = reload(tmp_path, g1_model, {**stored(kick), key: local})
    assert np.abs(getattr(clip, key) - getattr(kick, key)).mean() < 0.01


def test_the_csv_matches_its_npz(data, kick, g1_model):
    clip = motion.load_clip(data / "M_ShortMove13.csv", g1_model, fps=60)
    np.testing.assert_allclose(clip.body_pos_w[:538], kick.body_pos_w, atol=1e-4)
    for key in ("joint_vel", "body_lin_vel_w", "body_ang_vel_w"):
        assert np.abs(getattr(clip, key)[:538] - getattr(kick, key)).mean() < 0.01


def test_resampling_keeps_the_motion_and_turns_the_short_way(humanoid, tmp_path):
    model = humanoid[0]
    slow, fast = (sim.humanoid_clip(model, fps, 2) for fps in (60, 50))
    for clip in (slow, fast):
        # spin at 3 rad/s, through the heading at which stored quaternions change sign
        turn = f.yaw_turn(3 * np.arange(clip.num_frames)[:, None] / clip.fps)
        clip.body_pos_w = f.into_frame(f.conjugate(turn), clip.body_pos_w)
        clip.body_quat_w = f.multiply(turn * np.where(turn[..., :1] < 0, -1, 1), clip.body_quat_w)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        assert reload(tmp_path, model, stored(slow)).num_frames == 120
        clip = reload(tmp_path, model, stored(slow), resample_fps=50)
    assert (clip.fps, clip.num_frames) == (50, 100)
    np.testing.assert_allclose(clip.body_pos_w, fast.body_pos_w, atol=1e-3)
    assert f.angle(clip.body_quat_w, fast.body_quat_w).max() < 2e-3


def test_a_folder_is_a_library(data, g1_model, tmp_path):
    for name in ("B_Fence1.npz", "M_ShortMove13.npz", "M_ShortMove13.csv", "SOURCES.md"):
        (tmp_path / name).symlink_to(data / name)
    library = motion.load_clip(tmp_path, g1_model)
    assert library.clip_starts == (0, 1619)
    assert library.frame_clip_end[[0, 1618, 1619, -1]].tolist() == [1618, 1618, 2156, 2156]
    mixed = [tmp_path, data / "dance_isaac.npz"]
    with pytest.raises(motion.ClipError, match=r"dance_isaac\.npz: it has 50 fps .* 60"):
        motion.load_clip(mixed, g1_model)
    assert len(motion.load_clip(mixed, g1_model, resample_fps=50).clip_starts) == 3
    with pytest.raises(ValueError, match="library of 2"):
        motion.save_clip(tmp_path / "out.npz", library, "mjlab")


def test_a_body_of_another_revision_does_not_take_its_neighbours_column(kick, g1_model, tmp_path):
    """The ankle's two links are 18 mm apart, so the other one is nearer than a link that is 20 mm off."""
    ankle, arrays = kick.body_names.index("left_ankle_pitch_link"), stored(kick)
    arrays["body_pos_w"] = kick.body_pos_w.copy()
    arrays["body_pos_w"][:, ankle, 0] += 0.02
    with pytest.warns(motion.ClipWarning, match=r"left_ankle_pitch_link is 0\.02 m off.*another revision"):
        reload(tmp_path, g1_model, arrays)
    clip = reload(tmp_path, g1_model, arrays, tolerance=0.1)
    np.testing.assert_array_equal(clip.body_pos_w, arrays["body_pos_w"])
