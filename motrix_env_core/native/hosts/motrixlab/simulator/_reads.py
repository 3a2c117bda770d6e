"""Data queries. Each is a choice of columns from the state, from our kinematics or from sensors, copied in C."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from motrix_env_core.sim import read

from .... import _core
from ...._model.frames import WIDTHS, FrameReader, frame_arrays
from ...._model.kinematics import Frame, is_supported
from ...._model.mujoco import mujoco
from ...._model.rotations import TO_XYZW
from ...._types import Array
from ._names import OBJECT_TYPES, blaming, checked_ids, checked_names
from ._sensors import Sensors
from ._world import Probe, World

_SENSORS = {
    "pos": mujoco.mjtSensor.mjSENS_FRAMEPOS,
    "quat": mujoco.mjtSensor.mjSENS_FRAMEQUAT,
    "lin_vel": mujoco.mjtSensor.mjSENS_FRAMELINVEL,
    "ang_vel": mujoco.mjtSensor.mjSENS_FRAMEANGVEL,
}
Links = str | tuple[str, ...]


class _Copy(NamedTuple):
    """`source` is a probe, or names a field of the batch's state or one of our kinematics' arrays."""

    source: Probe | str
    columns: Array
    out: Array


class ReadProgram(read.PhysicsReadProgram):
    def __init__(
        self,
        world: World,
        queries: Mapping[str, read.SimDataQuery],
        results: Mapping[str, Array],
        copies: Sequence[_Copy],
        frames: Sequence[Frame],
    ) -> None:
        self._world, self._queries, self._copies = world, dict(queries), copies
        self._views = {key: results[key].view() for key in queries}
        for view in self._views.values():
            view.flags.writeable = False
        arrays = frame_arrays(world.num_envs, len(frames))
        self._kinematics = FrameReader(world.model, frames, arrays) if frames else None
        self._frames = {name: array.reshape(world.num_envs, -1) for name, array in zip(WIDTHS, arrays, strict=True)}
        probes = (each.source for each in copies if isinstance(each.source, Probe))
        self._probes = list(dict.fromkeys(probes))

    @property
    def arena_bytes(self) -> int:
        return sum(each.out.nbytes for each in self._copies)

    @property
    def keys(self) -> tuple[str, ...]:
        return tuple(self._views)

    def query(self, key: str) -> read.SimDataQuery:
        return self._queries[key]

    def view(self, key: str) -> Array:
        return self._views[key]

    def execute(self, env_ids: Array | None = None) -> None:
        ids = None if env_ids is None else np.unique(checked_ids(env_ids, self._world.num_envs))
        batch = self._world.batch
        if self._kinematics:
            self._kinematics.read(batch.qpos, batch.qvel, ids)
        self._world.bring_up_to_date(self._probes, ids)
        for source, columns, out in self._copies:
            if isinstance(source, Probe):
                values = source.values
            else:
                values = self._frames[source] if source in self._frames else batch.bind(source)
            _core.copy_columns_kernel(values, columns, out, env_ids=ids)


class ReadCompiler(read.SimDataQueryCompiler):
    """For one set of queries."""

    def __init__(self, world: World, sensors: Sensors) -> None:
        self._world, self._sensors, self._model, self._names = world, sensors, world.model, world.names
        self._queries: Mapping[str, read.SimDataQuery] = {}
        self._results: dict[str, Array] = {}
        self._copies: list[_Copy] = []
        self._frames: dict[Frame, int] = {}

    def compile(self, queries: Mapping[str, read.SimDataQuery]) -> ReadProgram:
        self._queries = queries
        for key, query in queries.items():
            same = next((earlier for earlier in self._results if queries[earlier] == query), None)
            if same is not None:
                self._results[key] = self._results[same]
                continue
            with blaming(f"the query {key!r}"):
                query.compile_with(self, key=key)
        return self._build_program()

    def _build_program(self) -> ReadProgram:
        return ReadProgram(self._world, self._queries, self._results, self._copies, list(self._frames))

    def _serve(self, key: str, *parts: tuple[Probe | str, Array], shape: tuple[int, ...] = ()) -> None:
        ends = np.cumsum([len(columns) for _, columns in parts])
        result = np.zeros((self._world.num_envs, ends[-1]), np.float32)
        for (source, columns), end in zip(parts, ends, strict=True):
            if len(columns):
                self._copies.append(_Copy(source, columns, result[:, end - len(columns) : end]))
        self._results[key] = result.reshape(len(result), *shape) if shape else result

    def _serve_frames(self, key: str, quantity: str, kind: str, names: Links) -> None:
        listed = checked_names(kind, (names,) if isinstance(names, str) else names)
        objects = [self._names.frame(kind, name) for name in listed]
        frames, width = [self._frame(*each) for each in objects], WIDTHS[quantity]
        part: tuple[Probe | str, Array]
        if all(is_supported(self._model, frame.body) for frame in frames):
            places = np.array([self._frames.setdefault(frame, len(self._frames)) for frame in frames])
            part = quantity, (width * places[:, None] + (TO_XYZW if quantity == "quat" else np.arange(3))).ravel()
        else:
            part = self._sensors.frames(_SENSORS[quantity], [(OBJECT_TYPES[kind], index) for kind, index in objects])
        self._serve(key, part, shape=() if isinstance(names, str) else (len(frames), width))

    def _frame(self, kind: str, index: int) -> Frame:
        if kind == "link":
            return Frame(index)
        fixed = getattr(self._model, kind)(index)
        return Frame(int(fixed.bodyid[0]), tuple(fixed.pos), tuple(fixed.quat))

    def _scalar_joints(self, names: tuple[str, ...]) -> Array:
        return self._names.scalar_joints(self._names.many("joint", names))

    def compile_dof_position(self, key: str) -> None:
        self._serve(key, ("qpos", self._names.qpos_order))

    def compile_dof_velocity(self, key: str) -> None:
        self._serve(key, ("qvel", np.arange(self._model.nv)))

    def compile_actuator_ctrl(self, key: str) -> None:
        self._serve(key, ("ctrl", np.arange(self._model.nu)))

    def compile_body_joint_position(self, key: str, body: str) -> None:
        self._serve(key, ("qpos", self._names.qpos_columns(self._names.joints_of(body))))

    def compile_body_joint_velocity(self, key: str, body: str) -> None:
        self._serve(key, ("qvel", self._names.qvel_columns(self._names.joints_of(body))))

    def compile_joints_position(self, key: str, joints: tuple[str, ...]) -> None:
        self._serve(key, ("qpos", self._names.qpos_columns(self._scalar_joints(joints))))

    def compile_joints_velocity(self, key: str, joints: tuple[str, ...]) -> None:
        self._serve(key, ("qvel", self._names.qvel_columns(self._scalar_joints(joints))))

    def compile_links_position(self, key: str, links: Links) -> None:
        self._serve_frames(key, "pos", "link", links)

    def compile_links_quaternion(self, key: str, links: Links) -> None:
        self._serve_frames(key, "quat", "link", links)

    def compile_links_linear_velocity(self, key: str, links: Links) -> None:
        self._serve_frames(key, "lin_vel", "link", links)

    def compile_links_angular_velocity(self, key: str, links: Links) -> None:
        self._serve_frames(key, "ang_vel", "link", links)

    def compile_site_position(self, key: str, site: str) -> None:
        self._serve_frames(key, "pos", "site", site)

    def compile_site_quaternion(self, key: str, site: str) -> None:
        self._serve_frames(key, "quat", "site", site)

    def compile_geom_position(self, key: str, geom: str) -> None:
        self._serve_frames(key, "pos", "geom", geom)

    def compile_geom_quaternion(self, key: str, geom: str) -> None:
        self._serve_frames(key, "quat", "geom", geom)

    def compile_geom_linear_velocity(self, key: str, geom: str) -> None:
        self._serve_frames(key, "lin_vel", "geom", geom)

    def compile_links_net_contact_force(self, key: str, links: Links) -> None:
        ids = self._names.many("link", (links,) if isinstance(links, str) else links)
        self._serve(key, self._sensors.link_wrenches(ids), shape=() if isinstance(links, str) else (len(ids), 6))

    def compile_body_link_net_contact_force(self, key: str, body: str, exclude_links: tuple[str, ...]) -> None:
        left_out = self._names.links_of(body, exclude_links)
        ids = np.setdiff1d(self._names.links_of(body), left_out)
        self._serve(key, self._sensors.link_wrenches(ids), shape=(len(ids), 6))

    def compile_geom_pair_colliding(self, key: str, pairs: tuple[tuple[str, str], ...]) -> None:
        if not pairs or any(isinstance(pair, str) or len(pair) != 2 for pair in pairs):
            raise ValueError(f"expected at least one pair of geoms, got {pairs!r}")
        ids = [(self._names.one("geom", first), self._names.one("geom", second)) for first, second in pairs]
        self._serve(key, self._sensors.collisions(ids))

    def compile_sensor_values(self, key: str, sensors: tuple[str, ...]) -> None:
        self._serve(key, *map(self._sensors.named, checked_names("sensor", sensors)))
