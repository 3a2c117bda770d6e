"""`motrix-native evaluate`."""

import csv

import mujoco
import numpy as np
import pytest

from motrix_env_core.native import motion, sim
from motrix_env_core.native._model.g1 import G1_BODIES, G1_EXTREMITIES
from tests import g1

pytestmark = pytest.mark.filterwarnings("ignore::motrix_env_core.native.motion.ClipWarning")


def plain_loop(path):
    """Sends the clip's joint angles to a G1 in plain MuJoCo. Gives the frames reached, both errors in mm, the body."""
    model = mujoco.MjModel.from_xml_path(str(g1.MODEL))
    model.opt.timestep = 0.005
    clip, data = motion.load_clip(path, model), mujoco.MjData(model)
    tracked, watched = (
        [model.body(name).id for name in names] for names in (G1_BODIES, ("torso_link", *G1_EXTREMITIES))
    )
    spin, inverse = np.zeros(3), clip.body_quat_w[0, 0] * np.float64([1, -1, -1, -1])
    mujoco.mju_rotVecQuat(spin, np.float64(clip.body_ang_vel_w[0, 0]), inverse)
    data.qpos[:] = np.r_[clip.body_pos_w[0, 0], clip.body_quat_w[0, 0], clip.joint_pos[0]]
    data.qvel[:] = np.r_[clip.body_lin_vel_w[0, 0], spin, clip.joint_vel[0]]
    errors = []
    for frame in range(clip.num_frames):
        data.ctrl[:] = clip.joint_pos[frame]
        mujoco.mj_step(model, data, 4)
        mujoco.mj_kinematics(model, data)
        gaps = data.xpos - np.vstack([np.zeros(3), clip.body_pos_w[frame]])
        errors.append([np.linalg.norm(each, axis=1).mean() for each in (gaps[tracked], gaps[tracked] - gaps[1])])
        if np.abs(gaps[watched, 2]).max() > 0.25:
            worst = watched[0] if abs(gaps[watched[0], 2]) > 0.25 else watched[np.abs(gaps[watched, 2]).argmax()]
            return frame, *1e3 * np.mean(errors, axis=0), model.body(worst).name
    return clip.num_frames, *1e3 * np.mean(errors, axis=0), None


def test_the_figures_are_those_of_a_plain_mujoco_loop(command, data):
    paths = [data / name for name in ("M_ShortMove13.npz", "B_Fence1.npz")]
    report = command("evaluate", "--model", g1.MODEL, "--motion", *paths, "--json")
    for path, clip in zip(paths, report["clips"], strict=True):
        reached, global_error, relative_error, body = plain_loop(path)
        assert (clip["failed_body"], clip["failed_bodies"]) == (body, {body: 1})
        assert (clip["name"], clip["success_rate"]) == (path.name, 0) and clip["failure"].startswith("bad_")
        assert clip["share_reached"] == reached / clip["frames"]
        assert clip["global_error_mm"] == pytest.approx(global_error, rel=1e-3)
        assert clip["root_relative_error_mm"] == pytest.approx(relative_error, rel=1e-3)


def test_each_clip_counts_once(command, data):
    paths = [data / name for name in ("dance_isaac.npz", "B_Fence1.npz", "M_ShortMove13.npz")]
    files = "--model", g1.MODEL, "--motion", *paths, "--resample", 50, "--policy", data / "B_Fence1.onnx"
    report = command("evaluate", *files, "--json")
    assert [clip["success_rate"] for clip in report["clips"]] == [0, 1, 0]
    assert report["success_rate"] == pytest.approx(1 / 3)
    fence = report["clips"][1]
    assert (fence["share_reached"], fence["failure"]) == (1, None)
    assert 5 < fence["root_relative_error_mm"] < fence["global_error_mm"] < 100


@pytest.fixture
def folder(tmp_path, humanoid):
    model, _ = humanoid
    mujoco.mj_saveModel(model, str(tmp_path / "robot.mjb"))
    (tmp_path / "clips/inner").mkdir(parents=True)
    for name, seconds in (("=1+1.npz", 0.2), ("[red]$x_$.npz", 0.3), ("inner/é.npz", 0.1)):
        motion.save_clip(tmp_path / "clips" / name, sim.humanoid_clip(model, 50, seconds), "mjlab")
    return "--model", tmp_path / "robot.mjb", "--motion", tmp_path / "clips"


def test_names_stay_text_in_the_table_the_csv_and_the_plot(command, folder, tmp_path):
    printed = command("evaluate", *folder, "--csv", tmp_path / "out.csv", "--plot", tmp_path / "out.svg")
    assert "[red]$x_$.npz" in printed.out and "over 3 clip(s)" in printed.out and "100%" in printed.err
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as file:
        assert [row["name"] for row in csv.DictReader(file)] == ["'=1+1.npz", "[red]$x_$.npz", "inner/é.npz"]
    assert "[red]$x_$.npz" in (tmp_path / "out.svg").read_text()


@pytest.mark.parametrize(("body", "cause"), [("torso_link", "bad_ref_z"), ("right_wrist_yaw_link", "bad_body_z")])
def test_a_clip_that_fails_early_says_so_beside_its_small_error(command, folder, humanoid, tmp_path, body, cause):
    clip = sim.humanoid_clip(humanoid[0], 50, 0.4)
    motion.save_clip(tmp_path / "good.npz", clip, "mjlab")
    rows = np.hstack([clip.body_pos_w[:, 0], clip.body_quat_w[:, 0, [1, 2, 3, 0]], clip.joint_pos])
    if cause == "bad_ref_z":
        rows[5:, 2] += 0.4
    else:
        rows[5:, 7 + clip.joint_names.index("right_shoulder_pitch_joint")] = -2.5
    np.savetxt(tmp_path / "bad.csv", rows, delimiter=",")
    words = "evaluate", *folder[:3], tmp_path / "bad.csv", tmp_path / "good.npz", "--fps", 50
    bad, good = command(*words, "--json")["clips"]
    assert (bad["failure"], bad["failed_body"], bad["errors_are_partial"]) == (cause, body, True)
    assert (good["failed_body"], good["failed_bodies"], good["errors_are_partial"]) == (None, {}, False)

    printed = command(*words, "--csv", tmp_path / "out.csv", "--plot", tmp_path / "out.svg").out
    bad_row, good_row = (line for line in printed.splitlines() if "bad.csv" in line or "good.npz" in line)
    assert f"{bad['global_error_mm']:.1f}*" in bad_row and f"{cause}: {body}" in bad_row and "*" not in good_row
    assert "* A run failed" in printed
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as file:
        written = [(row["failed_body"], row["errors_are_partial"]) for row in csv.DictReader(file)]
    assert written == [(body, "True"), ("", "False")]
    picture = (tmp_path / "out.svg").read_text()
    assert f"({cause}: {body})" in picture and "Hatched" in picture and "<pattern" in picture


def test_repeats_are_randomised_by_the_seed_and_may_fill_several_batches(command, folder):
    first, again, other = (command("evaluate", *folder, "--repeats", 90, "--seed", s, "--json") for s in (1, 1, 2))
    assert first == again != other and first["randomized"]
    assert [clip["share_reached"] for clip in first["clips"]] == [1, 1, 1]


def test_a_bad_target_is_refused_before_the_run(command, folder, tmp_path):
    (tmp_path / "taken.csv").mkdir()
    for target, words in (("no/out.csv", "No such"), ("out.txt", "ends in .csv"), ("taken.csv", "directory")):
        printed = command("evaluate", *folder, "--csv", tmp_path / target, status=2)
        assert words in printed.err and "Evaluating" not in printed.err


def test_check_gives_a_line_for_each_file_of_a_folder(command, folder, tmp_path):
    arguments = "check", tmp_path / "clips", *folder[:2]
    assert [": OK, " in line for line in command(*arguments).out.splitlines()] == [True] * 3
    (tmp_path / "clips/broken.npz").write_bytes(b"PK")
    lines = command(*arguments, status=2).out.splitlines()
    assert len(lines) == 4 and sum("broken.npz: ERROR" in line for line in lines) == 1
    assert [file["ok"] for file in command(*arguments, "--json", status=2)["files"]].count(False) == 1


def test_the_table_is_followed_by_the_tuned_options(command, folder):
    options = command("evaluate", *folder, "--tune-physics", "--json")["tuned_options"]
    assert options and f"Tuned physics: {', '.join(options)}" in command("evaluate", *folder, "--tune-physics").out


def test_beside_a_csv_an_archive_keeps_its_rate_or_takes_the_one_given(command, folder, humanoid, tmp_path):
    model, clip = humanoid
    paths = [tmp_path / name for name in ("table.csv", "bare.npz", "other.npz")]
    motion.save_clip(paths[0], clip, "csv")
    motion.save_clip(paths[1], clip, "mjlab")
    np.savez(paths[1], **{key: array for key, array in dict(np.load(paths[1])).items() if key != "fps"})
    motion.save_clip(paths[2], sim.humanoid_clip(model, 100, 2), "mjlab")
    report = command("check", *paths, *folder[:2], "--fps", 50, "--json")
    assert [file["fps"] for file in report["files"]] == [50, 50, 100]
    loaded = motion.load_clip(paths, model, fps=50, resample_fps=50)
    assert loaded.num_frames == 3 * clip.num_frames
    env = sim.TrackingEnv(model, paths, 1, fps=50, resample_fps=50)
    np.testing.assert_array_equal(env.clip.joint_pos, loaded.joint_pos)
