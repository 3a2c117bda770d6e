"""Pictures of a robot, with a clip's pose as a ghost beside it, from MuJoCo's renderer."""

import copy
import weakref
from typing import Any

import numpy as np

from .._model.drawing import make_renderer, update_poses
from .._model.mujoco import mujoco
from .._model.robot import Robot
from .._types import Array
from .clip import Clip

WIDTH, HEIGHT = 640, 480
_GHOST = (0.3, 0.8, 0.5, 0.45)
_BONE = (0.75, 0.75, 0.8, 1.0)
_SHOWN_GROUPS = 3


class Viewer:
    def __init__(self, robot: Robot, clip: Clip) -> None:
        self._robot, self._clip = robot, clip
        self._model = model = copy.copy(robot.model)
        if not model.nlight:
            model.vis.headlight.ambient[:] = 0.5
        self._own_geoms = np.isin(model.geom_bodyid, robot.bodies)
        shown = self._own_geoms & (model.geom_group < _SHOWN_GROUPS)
        if not shown.any():  # a file with its meshes removed has only collision shapes
            shown = self._own_geoms
            model.geom_group[shown], model.geom_matid[shown], model.geom_rgba[shown] = 0, -1, _BONE
        has_meshes = (model.geom_type[shown] == int(mujoco.mjtGeom.mjGEOM_MESH)).any()
        self._bones = [] if has_meshes else robot.bodies[1:].tolist()
        self._size = max(float(np.ptp(clip.body_pos_w[0], axis=0).max()), 0.1)

        self._data = mujoco.MjData(model)
        self._options = mujoco.MjvOption()
        self._options.sitegroup[:] = 0
        self._camera = mujoco.MjvCamera()
        self._camera.azimuth, self._camera.elevation, self._camera.distance = 160, -12, 2.7 * self._size
        self._renderer = make_renderer(model, WIDTH, HEIGHT)
        # left to the interpreter's last sweep, it would find its GL library gone
        self.close = weakref.finalize(self, self._renderer.close)

    def draw(self, frame: int, data: Any = None) -> Array:
        """uint8 (HEIGHT, WIDTH, 3): the scene in `data` with the ghost at `frame`, or the clip alone."""
        clip, columns, own = self._clip, self._robot.qpos_columns, self._data
        pose = np.r_[clip.body_pos_w[frame, 0], clip.body_quat_w[frame, 0], clip.joint_pos[frame]]
        if data is None:
            own.qpos[columns] = pose
        else:
            own.qpos[:], own.mocap_pos[:], own.mocap_quat[:] = data.qpos, data.mocap_pos, data.mocap_quat
            pose[1] += 0.9 * self._size
        self._camera.lookat[:] = (own.qpos[columns[:3]] + pose[:3]) / 2
        update_poses(self._model, self._data)
        # an endless floor is laid out around the scene's camera, which is otherwise the last picture's
        mujoco.mjv_updateCamera(self._model, own, self._camera, self._renderer.scene)
        self._renderer.update_scene(own, self._camera, self._options)
        self._add_bones(_BONE)
        if data is not None:
            own.qpos[columns] = pose
            self._add_ghost()
        return np.asarray(self._renderer.render())

    def _add_ghost(self) -> None:
        scene = self._renderer.scene
        first = scene.ngeom
        update_poses(self._model, self._data)
        moving = mujoco.mjtCatBit.mjCAT_DYNAMIC
        mujoco.mjv_addGeoms(self._model, self._data, self._options, mujoco.MjvPerturb(), moving, scene)
        for geom in scene.geoms[first : scene.ngeom]:
            is_robot = geom.objtype == int(mujoco.mjtObj.mjOBJ_GEOM) and self._own_geoms[geom.objid]
            geom.rgba[:], geom.matid = _GHOST if is_robot else 0, -1
        self._add_bones(_GHOST)

    def _add_bones(self, colour: tuple[float, ...]) -> None:
        """A line from each link to its parent, so that a robot of a few collision shapes can be made out."""
        scene, capsule = self._renderer.scene, mujoco.mjtGeom.mjGEOM_CAPSULE
        for body in self._bones:
            geom = scene.geoms[scene.ngeom]
            scene.ngeom += 1
            mujoco.mjv_initGeom(
                geom, capsule, np.zeros(3), np.zeros(3), np.eye(3).ravel(), np.array(colour, np.float32)
            )
            ends = self._data.xpos[[self._model.body_parentid[body], body]]
            mujoco.mjv_connector(geom, capsule, self._size / 60, *ends)
