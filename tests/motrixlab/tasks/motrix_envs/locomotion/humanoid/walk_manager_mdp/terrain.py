import numpy as np
from motrix_env_core.mdp.terrain import HeightFieldGrid


def ground(ctx):
    field = ctx.model.others.get("ground_heightfield")
    shapes = {"heights": (1, 1), "origin": 2, "spacing": 2, "z0": 1}
    arrays = {key: field[key] if field else np.ones(shape, np.float32) for key, shape in shapes.items()}
    return HeightFieldGrid(**arrays, constant=np.float32(0), enabled=bool(field))
