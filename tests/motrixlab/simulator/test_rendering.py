"""Each picture is drawn in a new process, since MuJoCo chooses its GL library when it is imported."""

import sys

import imageio.v3 as imageio
import numpy as np

from tests.process import ROOT, python, run

SET_UP = """
import pathlib, numpy as np
from motrix_env_core.config import scene as cfg
from motrix_env_core.renderer import RenderConfig, create_renderer
from tests.motrixlab.simulator.direct import Task
from tests.motrixlab.simulator.scenes import registry_of, written

ball = '<body name="ball" pos="0 0 2"><freejoint/><geom size=".2" rgba="1 0 0 1"/></body>'
ball = f"<mujoco><worldbody>{ball}</worldbody></mujoco>"
assets = registry_of(
    cfg.SceneAssetsCfg,
    grass=cfg.TextureCfg(file="grass.png"),
    lawn=cfg.MaterialCfg(texture="grass"),
    sky=cfg.SkyboxCfg(color_top=(0, 0, 1), color_bottom=(0, 0, 1)),
)
objects = registry_of(
    cfg.SceneObjsCfg,
    floor=cfg.FlatTerrainCfg(material="lawn"),
    sun=cfg.LightCfg(),
    ball=cfg.BodyCfg(model=cfg.MjcfFileCfg(file=written(pathlib.Path(), "ball.xml", ball)), base_link_name="ball"),
)
env = Task(cfg.SceneCfg(assets=assets, objs=objects), 2, "mujoco-batch")
env.init_state()
"""
VIDEO = """
camera = dict(camera_distance=4, camera_elevation=-5)
recorder = create_renderer(env, RenderConfig(True, "out.mp4", fps=10, num_frames=6, width=160, height=200, **camera))
while recorder.render():
    env.step(np.zeros((2, 0)))
"""
WINDOW = """
import time
window = create_renderer(env, RenderConfig())
window.render()
print(window._viewer.user_scn.ngeom > 0)
window._viewer.close()  # as the user does
for _ in range(600):
    window.render()
    time.sleep(0.05)
raise RuntimeError("the program outlived its window")
"""


def with_grass(folder):
    imageio.imwrite(folder / "grass.png", np.full((4, 4, 3), (0, 255, 0), np.uint8))
    return folder


def test_a_video_shows_each_env_in_the_scenes_colours(tmp_path):
    done = python(SET_UP + VIDEO, cwd=with_grass(tmp_path), MUJOCO_GL="osmesa")
    assert "renderer has no use for illuminance, gen_mipmaps" in done.stderr
    frames = imageio.imread(tmp_path / "out.mp4").astype(int)
    assert "WARNING" not in done.stderr + done.stdout and not list(tmp_path.glob("MUJOCO_LOG*"))
    assert frames.shape == (6, 200, 160, 3)
    assert frames[0, 0, 0].argmax() == 2 and frames[0, -1, 0].argmax() == 1
    is_red = frames[..., 0] > frames[..., 1:].max(axis=-1) + 40
    for half in (is_red[:, :, :80], is_red[:, :, 80:]):  # a ball falls in each
        heights = [np.nonzero(frame)[0].mean() for frame in half]
        assert (np.diff(heights) > 0).all()


def test_a_window_draws_the_other_envs_and_ends_the_program_when_it_is_closed(tmp_path):
    done = run("xvfb-run", "-a", sys.executable, "-c", SET_UP + WINDOW, cwd=with_grass(tmp_path), MUJOCO_GL="glfw")
    assert done.stdout.splitlines()[-1] == "True"


def test_a_window_without_a_display_says_so(tmp_path):
    done = python(SET_UP + WINDOW, cwd=with_grass(tmp_path), ok=False, DISPLAY="", WAYLAND_DISPLAY="")
    assert "no display for a window" in done.stderr.splitlines()[-1]


VIEW = """
import sys
from examples import motrixlab_task
from motrixlab import cli
from motrix_env_core.array.env import ArrayEnv

step = ArrayEnv.step
def step_once(env, actions):
    step(env, actions)
    print(env.sim.name, env.num_envs)
    sys.exit()
ArrayEnv.step = step_once
sys.argv = ["mxlab", "view", *sys.argv[1:]]
cli.main()
"""


def test_mxlab_view_opens_the_simulator_that_is_named():
    arguments = "env=pendulum", "num_envs=3", "sim=mujoco-batch"
    done = run("xvfb-run", "-a", sys.executable, "-c", VIEW, *arguments, cwd=ROOT, MUJOCO_GL="glfw")
    assert done.stdout.splitlines()[-1] == "mujoco-batch 3"


def test_mxlab_view_is_the_hosts_own_for_every_other_choice():
    no_window = "from motrixlab.commands import view\nview.create_renderer = lambda *_: None\n"
    done = run(sys.executable, "-c", no_window + VIEW, "env=pendulum", cwd=ROOT)
    assert done.stdout.splitlines()[-1] == "motrixsim 1"
    both = run(sys.executable, "-c", VIEW, "env=pendulum", "robot=g1", "sim=mujoco-batch", cwd=ROOT, ok=False)
    assert "env and robot are mutually exclusive" in both.stderr
