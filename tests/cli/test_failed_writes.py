"""A write that fails gives an error, and leaves the old file as it was."""

import mujoco
import pytest

from motrix_env_core.native import motion
from tests.process import python

from .test_video import OSMESA, needs_gl

CLIP = ["clip.npz", "--model", "robot.mjb"]
RUN = ["run", "--envs", "1", "--steps", "30"]


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("arguments", "target", "limit"),
    [
        pytest.param([*RUN, "--video"], "out.mp4", 3000, marks=needs_gl),
        pytest.param(["check", *CLIP, "--video"], "out.mp4", 3000, marks=needs_gl),
        ([*RUN, "--plot"], "out.png", 3000),
        (["convert", *CLIP], "out.npz", 3000),
        (["convert", *CLIP], "out.csv", 3000),
        (["evaluate", "--csv"], "out.csv", 50),
    ],
)
def test_under_a_limit_on_file_size(tmp_path, humanoid, arguments, target, limit):
    mujoco.mj_saveModel(humanoid[0], str(tmp_path / "robot.mjb"))
    motion.save_clip(tmp_path / "clip.npz", humanoid[1], "mjlab")
    (tmp_path / target).write_text("good")
    code = f"""
        import resource, sys
        import matplotlib.figure  # it writes a cache of fonts the first time
        from motrix_env_core.native import cli
        sys.dont_write_bytecode = True
        resource.setrlimit(resource.RLIMIT_FSIZE, ({limit}, {limit}))
        sys.exit(cli.main({[*arguments, target]!r}))
    """
    done = python(code, cwd=tmp_path, ok=False, **(OSMESA if target == "out.mp4" else {}))
    assert done.returncode == 2 and target in done.stderr
    assert (tmp_path / target).read_text() == "good"
    assert {path.name for path in tmp_path.iterdir()} == {"robot.mjb", "clip.npz", target}
