"""MuJoCo's offscreen renderer, with an error that says what to install."""

import warnings

from .mujoco import NO_GL, mujoco


def make_renderer(model: mujoco.MjModel, width: int, height: int, most_geoms: int = 10_000) -> "mujoco.Renderer":
    """Changes the model's settings for drawing."""
    model.vis.global_.offwidth, model.vis.global_.offheight = width, height
    quality = model.vis.quality  # at MuJoCo's defaults, drawing in software takes several times as long
    quality.numslices, quality.numstacks, quality.shadowsize, quality.offsamples = 14, 6, 2048, 0
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # GLFW's, about the missing display
            return mujoco.Renderer(model, height, width, most_geoms)
    except Exception as error:  # each GL library fails in its own way
        raise OSError(NO_GL) from error


def update_poses(model: mujoco.MjModel, data: mujoco.MjData) -> None:
    """All that a picture needs, from `qpos` and the mocap poses."""
    for stage in (mujoco.mj_kinematics, mujoco.mj_comPos, mujoco.mj_camlight, mujoco.mj_tendon):
        stage(model, data)
