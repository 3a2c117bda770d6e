"""Pictures and videos, drawn in software. MuJoCo chooses its GL at import, so each test has its own process."""

import ctypes.util
import sys

import imageio.v3 as imageio
import numpy as np
import pytest

from motrix_env_core.native.cli import main
from tests.process import python, run

COMMAND = sys.executable, "-m", "motrix_env_core.native.cli"
OSMESA = {"MUJOCO_GL": "osmesa", "PYOPENGL_PLATFORM": "osmesa"}
needs_gl = pytest.mark.skipif(not ctypes.util.find_library("OSMesa"), reason="needs OSMesa (libosmesa6)")


def ghost(pictures):
    red, green, blue = np.moveaxis(pictures.astype(int), -1, 0)
    return (green > red + 25) & (green > blue + 10)


@needs_gl
def test_an_env_draws_each_robot_and_its_own_frames_ghost(tmp_path):
    code = f"""
        import numpy as np
        from motrix_env_core.native import sim, tracking
        model = sim.humanoid_model()
        clip, cfg = sim.humanoid_clip(model, fps=50), tracking.TrackingCfg(reset_noise=None)
        assert sim.TrackingEnv(model, clip, 1).render() is None
        env = sim.TrackingEnv(model, clip, 4, cfg=cfg, render_mode="rgb_array")
        env.reset(options={{"frames": [0, 0, 50, 0]}})
        env.batch.qpos[3, 7:] += 0.5
        before = env.state_dict()
        np.save({str(tmp_path / "pictures.npy")!r}, env.render() + env.render([2]))
        np.testing.assert_equal(env.state_dict(), before)
    """
    assert python(code, **OSMESA).stderr == ""
    first, same, later, bent, again = pictures = np.load(tmp_path / "pictures.npy")
    assert (pictures.shape, pictures.dtype) == ((5, 480, 640, 3), np.uint8)
    assert np.array_equal(first, same) and np.array_equal(later, again)
    assert ghost(first).sum() > 3000 and (ghost(first) != ghost(later)).sum() > 1000
    assert (ghost(first) != ghost(bent)).sum() < 100 and (first != bent).any(axis=2).sum() > 3000


@needs_gl
def test_the_videos_of_run_and_check(tmp_path, data):
    run(*COMMAND, "run", "--envs=2", "--steps=6", "--video=-my $run.mp4", cwd=tmp_path, **OSMESA)
    frames = imageio.imread(tmp_path / "-my $run.mp4", plugin="FFMPEG")
    assert frames.shape == (6, 480, 640, 3) and ghost(frames).sum(axis=(1, 2)).min() > 3000

    rows = (data / "M_ShortMove13.csv").read_text().splitlines()[:8]
    (tmp_path / "clip.csv").write_text("\n".join(rows))
    model = data.parent / "field/unitree_g1_motors.xml"
    run(*COMMAND, "check", "clip.csv", "--fps=60", "--model", model, "--video=clip.mp4", cwd=tmp_path, **OSMESA)
    frames = imageio.imread(tmp_path / "clip.mp4", plugin="FFMPEG")
    assert len(frames) == 8 and not ghost(frames).any() and frames[0, 100:380, 280:360].std() > 10
    assert imageio.immeta(tmp_path / "clip.mp4", plugin="FFMPEG")["fps"] == 60
    assert len(list(tmp_path.iterdir())) == 3


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have GL")
@pytest.mark.parametrize("gl", ["glfw", "disabled", "osmessa"])
def test_a_machine_with_no_gl_gets_one_line(tmp_path, gl):
    no_screen = {"MUJOCO_GL": gl, "DISPLAY": "", "WAYLAND_DISPLAY": "none"}
    done = run(*COMMAND, "run", "--envs=1", "--video=out.mp4", cwd=tmp_path, ok=False, **no_screen)
    assert done.returncode == 2 and len(done.stderr.splitlines()) == 1 and "MUJOCO_GL=osmesa" in done.stderr
    assert not list(tmp_path.iterdir())


def test_a_name_that_is_no_video_is_refused_at_once(capsys):
    assert main(["run", "--video", "out.txt"]) == 2
    assert "ends in .mp4" in capsys.readouterr().err
