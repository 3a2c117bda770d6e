import numba
import numpy as np
from motrix_env_core.config import configclass
from motrix_env_core.manager import ManagerContext, ResetTerm, ResetTermCfg, SharedArray, dispatch, kernel_data
from motrix_env_core.mdp.terrain import HeightFieldGrid, heightfield_lookup
from motrix_env_core.numba.kernel_data import Map
from motrix_env_core.sim import write
from motrix_envs.jitter import body_writes, joint_writes

from .terrain import ground


@configclass
class WalkRandomizationCfg:
    enabled: bool = False
    kp_scale_range: tuple[float, float] = (0.9, 1.1)
    damping_scale_range: tuple[float, float] = (0.9, 1.1)
    sliding_friction_range: tuple[float, float] = (0.5, 1.25)
    link_mass_scale_range: tuple[float, float] = (0.9, 1.2)
    base_mass_offset_range: tuple[float, float] = (-1.0, 3.0)
    base_com_offset_noise: tuple[float, float, float] = (0.05, 0.05, 0.05)


@kernel_data
class Start:
    position: SharedArray
    rotation: SharedArray
    angles: SharedArray
    reach: np.float32
    grid: HeightFieldGrid


@numba.njit(inline="always")
def place(ctx, writes, start):
    position = writes["position"][0]
    position[:] = start.position
    if start.reach > 0:
        for axis in range(2):
            position[axis] = ctx.rand.uniform_range(-start.reach, start.reach)
        heights = np.empty(9)
        for k in range(9):
            heights[k] = heightfield_lookup(
                start.grid, position[0] + 0.15 * (k // 3 - 1), position[1] + 0.15 * (k % 3 - 1)
            )
        position[2] += heights.max()
    writes["rotation"][0], writes["joints_position"][:] = start.rotation, start.angles
    writes["linear_velocity"][:] = writes["angular_velocity"][:] = writes["joints_velocity"][:] = 0


@numba.njit(inline="always")
def vary(ctx, out, table):
    """A row of the table has the ends of a range, a factor and a shift."""
    if np.any(table[:, 1] > table[:, 0]):
        for index in range(len(table)):
            out[index] = ctx.rand.uniform_range(table[index, 0], table[index, 1]) * table[index, 2] + table[index, 3]


@dispatch
def stand(ctx: ManagerContext, writes: Map[np.ndarray], start: Start) -> None:
    place(ctx, writes, start)


@dispatch
def stand_varied(
    ctx: ManagerContext,
    writes: Map[np.ndarray],
    start: Start,
    kp: np.ndarray,
    damping: np.ndarray,
    grip: np.ndarray,
    mass: np.ndarray,
    com: np.ndarray,
) -> None:
    place(ctx, writes, start)
    vary(ctx, writes["kp"], kp)
    vary(ctx, writes["damping"], damping)
    if grip[0, 1] > grip[0, 0]:
        writes["friction"][0] = grip[:, 2] * ctx.rand.uniform_range(grip[0, 0], grip[0, 1])
    vary(ctx, writes["mass"], mass)
    vary(ctx, writes["com"][0], com)


@configclass(kw_only=True)
class WalkStateResetCfg(ResetTermCfg):
    spawn_xy_range: float = 0.0
    randomization: WalkRandomizationCfg = WalkRandomizationCfg()

    def __call__(self, ctx):
        body, ranges, nominal = ctx.model.bodies["robot"], self.randomization, ctx.model.others
        pose = (
            np.asarray(part, np.float32) for part in (body.init_base_position, body.init_base_quat, body.init_joint_pos)
        )
        start = Start(*pose, np.float32(self.spawn_xy_range), ground(ctx))
        writes = {**body_writes(body.base_link_name), **joint_writes(ctx, "joints_")}
        if not ranges.enabled:
            return ResetTerm(stand, start, writes=writes)
        tables = [
            [(*limits, value, 0) for value in nominal[key]]
            for key, limits in {
                "actuator_kp": ranges.kp_scale_range,
                "randomize_actuator_kd": ranges.damping_scale_range,
                "randomize_friction_default": ranges.sliding_friction_range,
                "randomize_link_masses": ranges.link_mass_scale_range,
            }.items()
        ]
        base = body.link_names.index(body.base_link_name)
        tables[-1][base] = *ranges.base_mass_offset_range, 1, nominal["randomize_link_masses"][base]
        tables.append(
            [
                (-x, x, 1, centre)
                for x, centre in zip(ranges.base_com_offset_noise, nominal["randomize_base_com"], strict=True)
            ]
        )
        actuators = tuple(actuator.name for actuator in ctx.model.actuators)
        writes.update(
            kp=write.ActuatorKpWrite(actuators),
            damping=write.ActuatorDampingWrite(actuators),
            friction=write.GeomFrictionWrite(("floor",)),
            mass=write.LinkMassWrite(body.link_names),
            com=write.LinkComWrite((body.base_link_name,)),
        )
        return ResetTerm(stand_varied, start, *(np.array(table, np.float32) for table in tables), writes=writes)
