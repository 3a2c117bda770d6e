"""The envs behind the stored checkpoints of 0.2 and 0.3.

`env_0_2_prefix.npz` was written by 4276895, and `env_0_3_delays.npz` by 1178bf4: each release ran
`write(NAME, FILE)`. Beside a checkpoint's keys, each file has the results of the step after it, under "next/".
0.2 has no `humanoid_spec`, so it was given the spec that its `humanoid_model` compiles.
"""

import mujoco
import numpy as np

from motrix_env_core.native import sim
from motrix_env_core.native.sim._humanoid import humanoid_spec


def prefix(**options):
    """The humanoid has the G1's link names."""
    scene = mujoco.MjSpec()
    scene.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    scene.attach(humanoid_spec(), prefix="robot/", frame=scene.worldbody.add_frame())
    clip = sim.humanoid_clip(sim.humanoid_model(), fps=50, seconds=2)
    names = {field: tuple(f"robot/{name}" for name in getattr(clip, field)) for field in ("joint_names", "body_names")}
    arrays = ("joint_pos", "joint_vel", "body_pos_w", "body_quat_w", "body_lin_vel_w", "body_ang_vel_w")
    return sim.TrackingEnv(scene, type(clip)(50, *names.values(), *(getattr(clip, x) for x in arrays)), 2, **options)


def spec_with_delays():
    """0.3 tuned this model, and cut its delays short."""
    spec = humanoid_spec()
    spec.option.timestep, spec.option.iterations, spec.option.ls_iterations = 0.01, 5, 8
    for actuator in spec.actuators[1:]:
        actuator.delay, actuator.nsample = 0.03, 3
    spec.add_sensor(
        type=mujoco.mjtSensor.mjSENS_FRAMEPOS, objtype=mujoco.mjtObj.mjOBJ_BODY, objname="pelvis", delay=0.05, nsample=5
    )
    return spec


def delays(tune_physics=True):
    clip = sim.humanoid_clip(sim.humanoid_model(), fps=50, seconds=2)
    return sim.TrackingEnv(spec_with_delays(), clip, 2, tune_physics=tune_physics)


def actions(step):
    return np.sin(step + np.arange(58, dtype=np.float32)).reshape(2, 29)


def next_step(env):
    obs, reward, terminated, _, info = env.step(actions(4))
    return {"obs": obs, "reward": reward, "terminated": terminated, "critic_obs": info["critic_obs"]}


def write(name, file):
    env = globals()[name]()
    env.reset(seed=0)
    for step in range(4):
        env.step(actions(step))
    saved = env.state_dict()
    np.savez_compressed(file, **saved, **{f"next/{key}": value for key, value in next_step(env).items()})
