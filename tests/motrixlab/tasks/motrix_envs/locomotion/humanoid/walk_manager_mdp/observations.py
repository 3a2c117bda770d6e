import numpy as np
from motrix_env_core.manager import ManagerContext
from motrix_envs.declare import observation


@observation("GaitPhaseObsCfg", lambda cfg, ctx: cfg.size, lambda cfg, ctx: [cfg.offset], offset=0, size=2)
def gait(ctx: ManagerContext, out: np.ndarray, first: int) -> None:
    out[:] = ctx.commands["walk"].sin_cos[first : first + len(out)]
