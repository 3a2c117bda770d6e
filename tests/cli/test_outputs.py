"""An output harms no other file, and keeps what the user set on the one that it replaces."""

import os
import stat
from pathlib import Path

import matplotlib.image
import mujoco
import numpy as np
import pytest

from motrix_env_core.native import motion, sim
from motrix_env_core.native._storage.files import check_writable, replacing

EVALUATE = "evaluate --model robot.mjb --fps 50 --motion"


@pytest.fixture(autouse=True)
def files(tmp_path, humanoid, monkeypatch):
    monkeypatch.chdir(tmp_path)
    mujoco.mj_saveModel(humanoid[0], "robot.mjb")
    clip = sim.humanoid_clip(humanoid[0], 50, 0.2)
    for folder in ("clips", "elsewhere", "parts"):
        Path(folder).mkdir()
    motion.save_clip("clips/kick.npz", clip, "mjlab")
    for name in ("clips/kick.csv", "elsewhere/walk.csv"):
        motion.save_clip(name, clip, "csv")
    Path("clips/more").symlink_to("../elsewhere")
    for name in ("clips/kick.mp4", "policy.onnx", "deploy.yaml"):
        Path(name).write_text("precious")
    Path("scene.xml").write_text('<mujoco><compiler texturedir="parts"/><include file="parts/floor.xml"/></mujoco>')
    Path("parts/floor.xml").write_text('<mujoco><asset><texture type="2d" file="floor.png"/></asset></mujoco>')
    matplotlib.image.imsave("parts/floor.png", np.zeros((2, 2, 3)))


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("words", "role"),
    [
        (f"{EVALUATE} clips --csv clips/kick.csv", "input folder"),
        (f"{EVALUATE} clips --csv elsewhere/walk.csv", "input folder"),
        (f"{EVALUATE} clips/kick.csv --csv parts/../clips/kick.csv", "one of the clips"),
        ("run --motion clips --video clips/kick.mp4", "input folder"),
        ("convert clips/kick.npz ./clips/kick.npz --model robot.mjb", "one of the clips"),
        ("check clips/kick.npz --model scene.xml --plot parts/floor.png", "a file of the model"),
    ],
)
def test_an_input_is_not_overwritten(command, words, role):
    before = contents()
    assert role in command(*words.split(), status=2).err
    assert contents() == before


@pytest.mark.parametrize("link", [os.symlink, os.link])
@pytest.mark.parametrize("source", ["clips/kick.npz", "scene.xml", "parts/floor.xml", "policy.onnx", "deploy.yaml"])
@pytest.mark.parametrize("name", ["run", "evaluate"])
def test_nor_through_a_link(command, link, source, name):
    link(source, "out.png")
    before = contents()
    words = "--model scene.xml --motion clips/kick.npz --policy policy.onnx --deploy deploy.yaml --plot out.png"
    assert "would be overwritten" in command(name, *words.split(), status=2).err
    assert contents() == before


@pytest.mark.parametrize("words", ["evaluate --csv", "run --video", "check clips/kick.npz --model robot.mjb --video"])
def test_two_outputs_are_not_one_file(command, words):
    other = "out.csv" if "--csv" in words else "out.mp4"
    os.symlink(other, "out.png")
    assert "are one file" in command(*words.split(), other, "--plot", "out.png", status=2).err
    assert not Path(other).exists()


def test_a_report_among_the_clips_is_skipped_and_can_be_made_again(command):
    words = f"{EVALUATE} clips --csv clips/report.csv --json".split()
    first = command(*words)
    with pytest.warns(motion.ClipWarning, match="report.csv is skipped"):
        motion.load_clip("clips", mujoco.MjModel.from_binary_path("robot.mjb"), fps=50)
    assert command(*words) == first
    assert "a report of evaluate" in command("check", "clips/report.csv", "--model", "robot.mjb", status=2).err


@pytest.mark.parametrize("mode", [0o600, 0o664, 0o444])
def test_the_mode_and_the_link_stay(mode):
    target, link = Path("elsewhere/walk.csv"), Path("latest.csv")
    target.chmod(mode)
    link.symlink_to(target)
    with replacing(link) as file:
        assert not os.fstat(file.fileno()).st_mode & 0o077 & ~mode
        file.write(b"new")
    assert link.is_symlink() and target.read_bytes() == b"new" and stat.S_IMODE(target.stat().st_mode) == mode


def test_a_link_to_a_new_file_gives_it_the_usual_mode():
    Path("latest.csv").symlink_to("parts/new.csv")
    with replacing(Path("latest.csv")) as file:
        file.write(b"new")
    assert Path("latest.csv").is_symlink() and Path("parts/new.csv").stat().st_mode == Path("scene.xml").stat().st_mode


@pytest.mark.parametrize("target", ["pipe", "out.csv", "absent/a.csv"])
def test_a_link_that_leads_to_no_file_is_refused(target):
    os.mkfifo("pipe")
    os.symlink(target, link := Path("out.csv"))
    with pytest.raises(OSError):
        check_writable(link)
    with pytest.raises(OSError, match=r"out\.csv"), replacing(link):
        pass
    assert link.is_symlink() and Path("pipe").is_fifo()
