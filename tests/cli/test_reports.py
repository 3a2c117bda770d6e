"""Reports show whole names, and only what was measured."""

import sys
from pathlib import Path

import mujoco
import pytest

from motrix_env_core.native import motion, sim
from motrix_env_core.native.cli import _plot
from tests.process import ROOT, run

MODEL = "--model", "robot.mjb"
LONG = "_".join(["a_long_take"] * 10) + ".npz"


@pytest.fixture(autouse=True)
def files(tmp_path, humanoid, monkeypatch):
    monkeypatch.chdir(tmp_path)
    mujoco.mj_saveModel(humanoid[0], "robot.mjb")
    clip = sim.humanoid_clip(humanoid[0], 50, 0.2)
    for name in ("a.npz", "b.npz", "踢腿.npz", LONG, "c.csv"):
        motion.save_clip(name, clip, "csv" if name.endswith(".csv") else "mjlab")


@pytest.mark.parametrize("words", [("check", LONG), ("evaluate", "--motion", LONG, "a.npz")])
def test_a_long_name_is_whole_and_leaves_room_for_the_plot(command, monkeypatch, words):
    figures = []
    monkeypatch.setattr(_plot, "_save", lambda figure, _: figures.append(figure))
    assert LONG in command(*words, *MODEL, "--plot", "out.png").out
    (figure,) = figures
    figure.draw_without_rendering()
    texts = [*figure.texts, *figure.axes[0].get_yticklabels()]
    (name,) = (text for text in texts if text.get_text().replace("\n", "") == LONG)
    assert all(figure.bbox.contains(*corner) for corner in name.get_window_extent().corners())
    assert min(axes.get_position().width for axes in figure.axes) > 0.25


@pytest.mark.parametrize(("name", "is_measured"), [("a.npz", True), ("c.csv", False)])
def test_check_draws_only_what_it_measured(command, name, is_measured):
    command("check", name, *MODEL, "--fps", 50, "--plot", "out.svg")
    picture = Path("out.svg").read_text()
    assert "from the poses" in picture and ("kinematic error" in picture) == ("stored" in picture) == is_measured


def test_check_takes_several_files(command):
    report = command("check", "a.npz", "b.npz", *MODEL, "c.csv", "--fps", 50, "--json")
    assert [file["file"] for file in report["files"]] == ["a.npz", "b.npz", "c.csv"] and report["ok"]
    missing, sound = command("check", "absent.npz", "a.npz", *MODEL, status=2).out.splitlines()
    assert missing.startswith("absent.npz: ERROR") and sound.startswith("a.npz: OK")
    assert "take one clip" in command("check", "a.npz", "b.npz", *MODEL, "--plot", "out.png", status=2).err


@pytest.mark.parametrize(
    "words", [("check", "a.npz", *MODEL), ("check", "a.npz", "b.npz", *MODEL), ("run", "--envs=1", "--steps=1")]
)
def test_json_has_a_version(command, words):
    assert command(*words, "--json")["format_version"] == 1


@pytest.mark.parametrize("words", [("evaluate", "--csv", "out.csv", "--motion"), ("check",)])
def test_a_name_that_the_terminal_cannot_show(words):
    program = sys.executable, "-m", "motrix_env_core.native.cli"
    done = run(*program, *words, "踢腿.npz", *MODEL, PYTHONIOENCODING="latin-1", PYTHONPATH=ROOT)
    assert r"\u8e22\u817f.npz" in done.stdout
    assert "--csv" not in words or "踢腿.npz" in Path("out.csv").read_text(encoding="utf-8")
