import numpy as np
from motrix_env_core.config import configclass
from motrix_env_core.manager import (
    CommandCfg,
    CommandTerm,
    ManagerContext,
    SharedArray,
    dispatch,
    kernel_data,
)


@kernel_data
class WalkCommand(CommandTerm):
    phase: np.ndarray
    penalty_scale: SharedArray

    @dispatch
    def update(self, ctx: ManagerContext) -> None:
        """Nothing is derived from the simulator."""

    @dispatch
    def advance(self, ctx: ManagerContext) -> None:
        self.phase[0] = (self.phase[0] + ctx.dt) % 1.0

    def reset(self, ctx) -> None:
        # a curriculum that moves fast enough to show a stale scale
        self.penalty_scale[0] = min(self.penalty_scale[0] * 1.01, 1.0)

    @dispatch
    def reset_env(self, ctx: ManagerContext) -> None:
        for axis in range(3):
            self.command[axis] = ctx.rand.next_uniform()


@configclass(kw_only=True)
class WalkCommandCfg(CommandCfg):
    def __call__(self, env):
        command, phase = (np.zeros((env.num_envs, width), np.float32) for width in (3, 1))
        return WalkCommand(command=command, phase=phase, penalty_scale=np.full(1, 0.5, np.float32))
