import json
import signal
import subprocess
import sys

import numpy as np
import pytest

import motrix_env_core.native as native
from tests import g1

REWARDS = [f"motion_body_{name}" for name in ("pos", "ori", "lin_vel", "ang_vel")]
PNG = b"\x89PNG"


def test_info(command):
    assert json.loads(command("info").out) == native.info()


def test_the_built_in_humanoid_tracks_its_clip(command, tmp_path):
    printed = command("run", "--envs", 4, "--steps", 20, "--plot", tmp_path / "run.png")
    for word in (
        *REWARDS,
        "physics",
        "reset_done",
        "envs ended",
        "env steps per second",
        native.info()["isa"],
    ):
        assert word in printed.out
    assert "100%" in printed.err and (tmp_path / "run.png").read_bytes().startswith(PNG)
    first, again, other = (
        command("run", "--envs", 4, "--steps", 50, "--delay", 0, 2, "--seed", seed, "--json") for seed in (1, 1, 2)
    )
    assert first["rewards"] == again["rewards"] != other["rewards"]
    assert first["terminations"] == 0 and min(first["rewards"][name] for name in REWARDS) > 0.9
    assert list(first["phase_ms"]) == ["action", "physics", "update_state", "reset_done"]


@pytest.mark.parametrize(
    "clip",
    [
        ["M_ShortMove13.npz"],
        ["dance_isaac.npz"],
        ["dance_unilab.npz"],
        ["M_ShortMove13.csv", "--fps", 60, "--resample", 50],
    ],
)
def test_the_g1_without_a_policy_falls_and_resets(command, data, clip):
    report = command(
        "run",
        "--model",
        g1.MODEL,
        "--motion",
        data / clip[0],
        *clip[1:],
        "--envs",
        6,
        "--steps",
        80,
        "--json",
    )
    assert (report["envs"], report["steps"]) == (6, 80) and report["terminations"] > 0
    assert all(0.3 < report["rewards"][name] < 1 for name in REWARDS)


@pytest.mark.parametrize(
    ("delay", "rewards"), [(0, [0.986, 0.959, 0.980, 0.985]), (2, [0.984, 0.949, 0.958, 0.949]), (3, None)]
)
def test_a_real_policy(command, data, delay, rewards):
    files = "--model", g1.MODEL, "--motion", data / "B_Fence1.npz", "--policy", data / "B_Fence1.onnx"
    report = command("run", *files, "--envs", 1, "--steps", 1600, "--delay", delay, delay, "--json")
    assert (report["terminations"] == 0) == bool(rewards)
    if rewards:
        np.testing.assert_allclose([report["rewards"][name] for name in REWARDS], rewards, atol=0.02)


@pytest.mark.parametrize(
    ("files", "rewards"),
    [
        (
            "--model field/unitree_g1_motors.xml --motion g1/B_Fence1.npz --policy g1/B_Fence1.onnx --steps 1600",
            [0.986, 0.958, 0.978, 0.983],
        ),
        (
            "--model g1/g1_29dof_nomesh.xml --motion field/dance_102.npz --policy field/dance_102.onnx "
            "--deploy field/dance_102.deploy.yaml --steps 1450",
            [0.989, 0.931, 0.96, 0.955],
        ),
    ],
)
def test_a_vendors_robot_and_a_vendors_policy(command, data, monkeypatch, files, rewards):
    monkeypatch.chdir(data.parent)
    report = command("run", *files.split(), "--envs", 1, "--json")
    assert report["terminations"] == 0 and report["finished_share"] is None
    np.testing.assert_allclose([report["rewards"][name] for name in REWARDS], rewards, atol=0.02)
    # each reward is exp(-error^2 / std^2), and these errors vary little
    errors = report["errors"]["body_position_m"] / 0.3, report["errors"]["body_orientation_rad"] / 0.4
    np.testing.assert_allclose(np.exp(-np.square(errors)), rewards[:2], atol=0.01)


def test_motors_take_gains_from_the_flags(command, data):
    files = "--model", data.parent / "field/unitree_g1_motors.xml", "--motion", data / "dance_isaac.npz"
    assert "--stiffness and --damping" in command("run", *files, status=2).err
    weak, stiff = (
        command("run", *files, "--stiffness", gains, "--damping", 2, "--envs", 4, "--steps", 15, "--json")["errors"]
        for gains in (0, "left.*=60, right.*=60,waist.*=90")
    )
    assert stiff["body_orientation_rad"] < weak["body_orientation_rad"]


def test_the_share_of_episodes_that_finish(command, tmp_path, humanoid):
    model, clip = humanoid
    native.motion.save_clip(tmp_path / "short.npz", native.sim.humanoid_clip(model, fps=50, seconds=0.1), "mjlab")
    native.motion.save_clip(tmp_path / "long.npz", clip, "mjlab")
    short = command("run", "--motion", tmp_path / "short.npz", "--envs", 3, "--steps", 20, "--json")
    assert short["finished_share"] == 1 and 3 * 20 / 5 <= short["finished"] <= 3 * 20 / 2
    limp = "--motion", tmp_path / "long.npz", "--stiffness", 0, "--envs", 8, "--steps", 60
    report = command("run", *limp, "--json")
    assert 0 < report["finished_share"] == report["finished"] / (report["finished"] + report["terminations"]) < 0.8
    assert f"finished their clip ({report['finished_share']:.0%})" in command("run", *limp).out


@pytest.mark.parametrize(
    ("name", "layout", "status"),
    [
        ("B_Fence1.npz", "mjlab", 0),
        ("M_ShortMove13.npz", "mjlab", 0),
        ("dance_isaac.npz", "isaaclab", 1),
        ("dance_unilab.npz", "unilab", 1),
    ],
)
def test_check(command, data, name, layout, status):
    report = command("check", data / name, "--model", g1.MODEL, "--json", status=status)
    assert (report["layout"], report["ok"]) == (layout, not status) and report["kinematic_error_m"] < 1e-5
    assert ("all zero" in command("check", data / name, "--model", g1.MODEL, status=status).out) == (layout == "unilab")


def test_check_reports_non_finite_frames_and_joint_limits(command, data, tmp_path):
    table = np.loadtxt(data / "M_ShortMove13.csv", delimiter=",")
    table[[7, 300], 9], table[400, 10] = np.nan, 4
    np.savetxt(tmp_path / "bad.csv", table, delimiter=",")
    report = command(
        "check",
        tmp_path / "bad.csv",
        "--model",
        g1.MODEL,
        "--fps",
        60,
        "--json",
        "--plot",
        tmp_path / "a.png",
        status=1,
    )
    assert (report["non_finite_frames"], report["joint_limit_frames"]) == ([7, 300], 1)
    assert "left_knee_joint is 1.12 past its limit at frame 400" in report["defects"]
    assert (tmp_path / "a.png").read_bytes().startswith(PNG)


def test_convert_mends_the_velocities(command, data, tmp_path):
    printed = command(
        "convert",
        data / "dance_unilab.npz",
        tmp_path / "out.npz",
        "--model",
        g1.MODEL,
        "--layout",
        "motrixlab",
    )
    assert "warning" in printed.err
    report = command("check", tmp_path / "out.npz", "--model", g1.MODEL, "--json", status=1)
    (defect,) = report["defects"]
    assert report["layout"] == "motrixlab" and "jumps" in defect


@pytest.mark.parametrize(
    ("name", "flags", "layout"), [("OUT.NPZ", ["--layout", "isaaclab"], "isaaclab"), ("a.csv", [], "csv")]
)
def test_convert_writes_what_unitree_rl_lab_reads(command, data, tmp_path, name, flags, layout):
    command("convert", data / "B_Fence1.npz", tmp_path / name, "--model", g1.MODEL, *flags)
    assert command("check", tmp_path / name, "--model", g1.MODEL, "--fps", 60, "--json")["layout"] == layout


def test_a_files_name_stays_as_typed(command, data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name = "./take_$1_$2  b.npz"
    assert f"{name}: No such file" in command("check", name, "--model", g1.MODEL, status=2).err
    (tmp_path / name).symlink_to(data / "M_ShortMove13.npz")
    assert command("check", name, "--model", g1.MODEL, "--plot", "a.svg").out.startswith(name)
    assert name in (tmp_path / "a.svg").read_text()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("run --delay 2 1", "action_delay_steps"),
        ("run --sim-dt 0.003", "whole number"),
        ("run --ctrl-dt 0", "ctrl_dt"),
        ("run --model a.xml", "--motion"),
        ("run --motion absent.npz", "absent.npz: No such file"),
        (f"run --policy {__file__}", "not a readable ONNX"),
        ("run --plot absent/a.png", "absent"),
        ("run --plot a.pgf", ".png"),
        ("run --resample 50", "--motion"),
        (f"check a.npz --model {__file__}", ""),
    ],
)
def test_errors_are_one_line(command, words, cause):
    (line,) = command(*words.split(), status=2).err.splitlines()
    assert line.startswith("motrix-native: error: ") and cause in line


def test_ctrl_c_stops_cleanly():
    code = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler);"
        "import motrix_env_core.native.cli.__main__"
    )
    with subprocess.Popen(
        [sys.executable, "-c", code, "run", "--steps", "100000"],
        stderr=subprocess.PIPE,
        env={"FORCE_COLOR": "1", "TERM": "xterm"},
    ) as process:
        while b"Stepping" not in process.stderr.read1() and process.poll() is None:
            pass
        process.send_signal(signal.SIGINT)
        rest = process.communicate(timeout=60)[1]
    assert process.returncode == 130 and b"interrupted" in rest and b"Traceback" not in rest
