"""The class that MotrixLab builds for each env, and the end of an episode whose simulation diverged."""

import warnings
from collections.abc import Callable, Mapping

import numpy as np
from motrix_env_core.array.env import ArrayEnv
from motrix_env_core.config import SimCfg
from motrix_env_core.config import scene as cfg
from motrix_env_core.sim import backend as host
from motrix_env_core.sim.read import SimDataQuery

import _motrix_native_startup as startup

from ...._config.checks import whole_number
from ...._model.mujoco import mujoco
from ...._types import Array
from ... import _report
from .. import _hooks
from ._model import ModelCompiler
from ._names import checked_ids
from ._reads import ReadCompiler, ReadProgram
from ._scene import scene_spec
from ._sensors import Sensors
from ._terrain import Grid, ground_of
from ._world import World
from ._writes import WriteCompiler

_MOST_ENVS, _MOST_SUBSTEPS = 2**24, 2**20


class Backend(host.SimBackend):
    """`divergences` counts the episodes that were ended because their simulation diverged."""

    name = startup.SIMULATOR

    def __init__(self, scene: cfg.SceneCfg, sim: SimCfg, num_envs: int) -> None:
        super().__init__(scene, sim, num_envs)
        self._world = world = World(*scene_spec(scene, sim), whole_number("num_envs", num_envs, 1, _MOST_ENVS))
        self._sensors = Sensors(world, scene)
        self._model_compiler, self._write_compiler = ModelCompiler(world), WriteCompiler(world)
        self._grounds: dict[str, Grid] = {}
        self.divergences = 0
        _hooks.wrap(ArrayEnv, "_update_truncate", _end_diverged_episodes)
        _report.say(_line(world, sim))

    @property
    def num_dof_pos(self) -> int:
        return int(self._world.model.nq)

    @property
    def num_dof_vel(self) -> int:
        return int(self._world.model.nv)

    @property
    def num_actuators(self) -> int:
        return int(self._world.model.nu)

    @property
    def model_compiler(self) -> ModelCompiler:
        return self._model_compiler

    @property
    def write_compiler(self) -> WriteCompiler:
        return self._write_compiler

    def compile_reads(self, queries: Mapping[str, SimDataQuery]) -> ReadProgram:
        return ReadCompiler(self._world, self._sensors).compile(queries)

    def step(self, substeps: int) -> None:
        if whole_number("substeps", substeps, 0, _MOST_SUBSTEPS):
            self._world.step(substeps)

    def sample_terrain_height(self, geom_name: str, env_ids: Array, xy: Array) -> Array:
        checked_ids(np.asarray(env_ids, np.int64), self._world.num_envs)
        if np.shape(xy)[-1:] != (2,):
            raise ValueError(f"xy: expected points of two numbers each, got the shape {np.shape(xy)}")
        if geom_name not in self._grounds:
            self._grounds[geom_name] = ground_of(self._world.model, self._world.names.one("geom", geom_name))
        return self._grounds[geom_name].sample(xy)

    def create_renderer(
        self, config: host.RenderConfig, *, num_envs: int, render_spacing: float, system_camera: cfg.SystemCameraCfg
    ) -> host.SimRenderer:
        from ._renderer import Offscreen, Stage, Window

        stage = Stage(self._world, self._scene, num_envs, render_spacing)
        return (Offscreen if config.headless else Window)(stage, config, system_camera)

    def take_diverged(self) -> Array:
        """Whether each env has diverged since the last call. Its state is the one from before that step."""
        diverged = self._world.diverged.copy()
        self._world.diverged[:] = False
        if diverged.any() and not self.divergences:
            warnings.warn(
                f"{self.name}: env {diverged.argmax()} diverged, had a bad control or ran out of memory. "
                "Such an episode is ended, and counted in env.sim.divergences",
                RuntimeWarning,
                stacklevel=2,
            )
        self.divergences += int(diverged.sum())
        return diverged


def _end_diverged_episodes(update_truncate: Callable[[ArrayEnv], None], env: ArrayEnv) -> None:
    """The host calls this between the task's scoring of a step and its resets."""
    update_truncate(env)
    sim = getattr(env, "sim", None)
    if isinstance(sim, Backend):
        state = env.state
        diverged = state.metrics["sim_diverged"] = sim.take_diverged()
        if diverged.any():
            state.terminated[diverged], state.truncated[diverged] = True, False
            for reward in (state.reward, *state.reward_terms.values()):  # for a step that was undone
                reward[diverged] = 0


def _line(world: World, sim: SimCfg) -> str:
    batch = world.batch
    option = batch.model.opt
    integrator = mujoco.mjtIntegrator(option.integrator).name.removeprefix("mjINT_").lower()
    solver = mujoco.mjtSolver(option.solver).name.removeprefix("mjSOL_").lower()
    settings = integrator, solver, f"up to {option.iterations} iterations", f"tolerance {option.tolerance:g}"
    given = {name: getattr(sim, name) for name in ("solver_iterations", "solver_tolerance")}
    unused = " and ".join(f"sim.{name}={value}" for name, value in given.items() if value is not None)
    return (
        f"motrix-native: {Backend.name}: MuJoCo {mujoco.__version__} on {batch.nthread} "
        f"thread{'s' * (batch.nthread > 1)}, with its own solver settings ({', '.join((*settings, *world.tuning))})"
        + (f" in place of {unused}" if unused else "")
        + (f"; not tuned: {world.untuned_reason}" if world.untuned_reason else "")
    )
