"""Pictures and a window, from MuJoCo's renderer and viewer. The envs stand in a grid, as in MotrixSim."""

import atexit
import math
import threading
import warnings
import weakref

import numpy as np
from motrix_env_core.config import scene as cfg
from motrix_env_core.sim import backend as host

import _motrix_native_startup as startup

from ...._model.drawing import make_renderer, update_poses
from ...._model.mujoco import mujoco
from ...._types import Array
from ... import _report
from ._looks import add_looks, settings_without_effect
from ._scene import compiled
from ._world import World

MOST_DRAWN = 64
_EYE_HEIGHT = 0.75
_SPACE_KEY = 32
_SECONDS_TO_CLOSE = 10
_SHOWN_GROUPS = 3


class Stage:
    """The scene with its looks, and the place of each env in it."""

    def __init__(self, world: World, scene: cfg.SceneCfg, num_envs: int, spacing: float) -> None:
        spec = world.spec.copy()
        add_looks(spec, scene)
        self.model = model = compiled(spec)
        for root in np.unique(model.body_rootid[1:]):  # a file with its meshes removed has only collision shapes
            geoms = model.body_rootid[model.geom_bodyid] == root
            if (model.geom_group[geoms] >= _SHOWN_GROUPS).all():
                model.geom_group[geoms] = 0
        self._world, self._data, self._options = world, mujoco.MjData(model), mujoco.MjvOption()
        rows, columns = np.divmod(np.arange(min(num_envs, world.num_envs)), math.ceil(math.sqrt(num_envs)))
        self._offsets = spacing * np.stack([columns, rows, 0 * rows], axis=1).astype(float)
        self._drawn = np.arange(0)
        if unused := settings_without_effect(scene):
            _report.say(f"motrix-native: {startup.SIMULATOR}: MuJoCo's renderer has no use for {', '.join(unused)}")

    def aim(self, camera: mujoco.MjvCamera, config: host.RenderConfig, default: cfg.SystemCameraCfg) -> None:
        """Also chooses the envs to draw: the first, and those nearest to what the camera looks at."""
        camera.type = mujoco.mjtCamera.mjCAMERA_FREE
        camera.lookat = *self._offsets.mean(axis=0)[:2], _EYE_HEIGHT
        for field in ("lookat", "distance", "elevation", "azimuth"):
            for value in (getattr(default, field), getattr(config, f"camera_{field}")):
                if value is not None:
                    setattr(camera, field, value)
        distances = np.linalg.norm(self._offsets[1:] - camera.lookat, axis=1)
        self._drawn = 1 + np.argsort(distances, kind="stable")[: MOST_DRAWN - 1]

    def pose(self, data: mujoco.MjData, env: int) -> None:
        batch = self._world.batch
        data.qpos, data.mocap_pos, data.mocap_quat = batch.qpos[env], batch.mocap_pos[env], batch.mocap_quat[env]
        update_poses(self.model, data)

    def add_other_envs(self, scene: mujoco.MjvScene) -> None:
        """All but the first, which MuJoCo draws itself. They share its planes."""
        for env in self._drawn.tolist():
            self.pose(self._data, env)
            first, offset = scene.ngeom, self._offsets[env]
            parts = mujoco.mjtCatBit.mjCAT_DYNAMIC.value | mujoco.mjtCatBit.mjCAT_STATIC.value * bool(offset.any())
            mujoco.mjv_addGeoms(self.model, self._data, self._options, mujoco.MjvPerturb(), parts, scene)
            for geom in scene.geoms[first : scene.ngeom]:
                geom.pos += offset
                if geom.type == mujoco.mjtGeom.mjGEOM_PLANE:
                    geom.rgba[3] = 0


class Offscreen(host.SimRenderer):
    def __init__(self, stage: Stage, config: host.RenderConfig, camera: cfg.SystemCameraCfg) -> None:
        self._stage, self._data, self._camera = stage, mujoco.MjData(stage.model), mujoco.MjvCamera()
        stage.aim(self._camera, config, camera)
        most_geoms = 10_000 + MOST_DRAWN * (stage.model.ngeom + stage.model.nsite)
        self._renderer = make_renderer(stage.model, config.width, config.height, most_geoms)
        # left to the interpreter's last sweep, it would find its GL library gone
        self._close = weakref.finalize(self, self._renderer.close)

    def render(self) -> None:
        stage, scene = self._stage, self._renderer.scene
        stage.pose(self._data, 0)
        mujoco.mjv_updateCamera(stage.model, self._data, self._camera, scene)  # an endless floor is laid out around it
        self._renderer.update_scene(self._data, self._camera)
        stage.add_other_envs(scene)

    def capture(self) -> Array:
        self.render()
        return np.asarray(self._renderer.render())

    def close(self) -> None:
        self._close()


class Window(host.SimRenderer):
    """The space bar freezes the picture. Closing the window ends the program, whose loop has no other way out."""

    def __init__(self, stage: Stage, config: host.RenderConfig, camera: cfg.SystemCameraCfg) -> None:
        _check_display()
        from mujoco import viewer

        self._stage, self._data, self._is_frozen = stage, mujoco.MjData(stage.model), False
        others = set(threading.enumerate())
        self._viewer = viewer.launch_passive(
            stage.model, self._data, key_callback=self._on_key, show_left_ui=False, show_right_ui=False
        )
        self._close = weakref.finalize(self, _close_viewer, self._viewer, set(threading.enumerate()) - others)
        atexit.register(self._close)  # ahead of GLFW's own clean-up
        with self._viewer.lock():
            stage.aim(self._viewer.cam, config, camera)

    def _on_key(self, key: int) -> None:
        self._is_frozen ^= key == _SPACE_KEY

    def render(self) -> None:
        if not self._viewer.is_running():
            self.close()
            raise SystemExit(0)
        if not self._is_frozen:
            with self._viewer.lock():
                self._stage.pose(self._data, 0)
                self._viewer.user_scn.ngeom = 0
                self._stage.add_other_envs(self._viewer.user_scn)
        self._viewer.sync()

    def capture(self) -> Array:
        raise NotImplementedError("a window has no pictures to give: pass headless=True")

    def close(self) -> None:
        self._close()


def _close_viewer(viewer: "mujoco.viewer.Handle", threads: set[threading.Thread]) -> None:
    """The process crashes if it ends while the viewer's thread is still at work."""
    viewer.close()
    for thread in threads - {threading.current_thread()}:
        thread.join(_SECONDS_TO_CLOSE)


def _check_display() -> None:
    """Without one, MuJoCo's viewer ends the process from its own thread."""
    import glfw

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        if not glfw.init():
            raise OSError("there is no display for a window. Record a video instead, with headless=True")
