"""Two `DirectEnv` tasks: a small one that needs no data, and the published fencing policy's."""

import gymnasium
import numpy as np
import onnxruntime
from motrix_env_core.config import SimCfg, configclass
from motrix_env_core.config import scene as cfg
from motrix_env_core.direct.env import DirectEnv, DirectEnvCfg
from motrix_env_core.sim import read as r
from motrix_env_core.sim import write as w

from motrix_env_core.native._model.rotations import TO_WXYZ, conjugate, multiply, rotate
from tests import g1
from tests.motrixlab.simulator.scenes import scene_in


@configclass
class TaskCfg(DirectEnvCfg):
    pass


class Task(DirectEnv):
    """Its actions are the controls, and it observes the joints. It never ends an episode by itself."""

    def __init__(self, scene, num_envs, backend, **queries):
        super().__init__(TaskCfg(scene=scene, sim=SimCfg(dt=0.005), ctrl_dt=0.02), num_envs, backend)
        self.data = self.sim.compile_reads({"qpos": r.DofPositionQuery(), "qvel": r.DofVelocityQuery(), **queries})
        self.controls = self.sim.compile_writes({"ctrl": w.CtrlTargetsWrite()})
        self.start = self.sim.compile_writes(self.start_writes(), reset=True)
        self.resets = []

    def start_writes(self):
        return {"ctrl": w.CtrlTargetsWrite()}

    @property
    def observation_space(self):
        return gymnasium.spaces.Box(-np.inf, np.inf, (self.num_dof_pos + self.num_dof_vel,))

    @property
    def action_space(self):
        return gymnasium.spaces.Box(-np.inf, np.inf, (self.num_actuators,))

    def reset(self, env_ids):
        self.resets.append(env_ids.tolist())
        self.start.execute(env_ids)
        self.data.execute(env_ids)

    def apply_action(self, actions, state):
        self.controls.buffer("ctrl")[:] = actions
        self.controls.execute()
        return state

    def compute_transition(self, state):
        self.data.execute()
        self.scored = np.array(self.data["qpos"])
        return state.replace(reward=np.ones(self.num_envs, np.float32))

    def compute_observation(self, state):
        return state.replace(obs=np.hstack([self.data["qpos"], self.data["qvel"]]))


def small_task(folder, simulator="mujoco-batch", envs=4, **scene):
    env = Task(scene_in(folder, **scene), envs, simulator)
    env.init_state()
    return env


class Fencing(Task):
    """The observations are those that the policy's metadata names, at one frame of the clip for each step."""

    def __init__(self, num_envs, backend):
        self.policy = onnxruntime.InferenceSession(g1.require() / "B_Fence1.onnx")
        facts = {key: text.split(",") for key, text in self.policy.get_modelmeta().custom_metadata_map.items()}
        self.joints, self.clip = tuple(facts["joint_names"]), dict(np.load(g1.FOLDER / "B_Fence1.npz"))
        self.default, self.scale = (np.array(facts[key], float) for key in ("default_joint_pos", "action_scale"))
        super().__init__(
            cfg.SceneCfg(file=g1.MODEL),
            num_envs,
            backend,
            pos=r.BatchLinkPositionQuery(links=tuple(facts["body_names"])),
            quat=r.LinkQuaternionQuery(link=facts["anchor_body_name"][0]),
            imu=r.SensorValuesQuery(sensors=("pelvis_local_linvel", "pelvis_gyro")),
        )
        assert tuple(each.target_name for each in self.sim.compile_model({}).actuators) == self.joints

    def start_writes(self):
        base = ("pelvis",)
        return {
            "pos": w.BodyPositionWrite(base),
            "quat": w.BodyRotationWrite(base),
            "joints": w.JointPositionWrite(self.joints),
        }

    def play(self, noise):
        """For each step, env and tracked body, its position less the clip's."""
        rng, clip, data, anchor = np.random.default_rng(0), self.clip, self.data, g1.TRACKED[g1.ANCHOR]
        self.start.buffer("pos")[:] = clip["body_pos_w"][0, 0]
        self.start.buffer("quat")[:] = np.roll(clip["body_quat_w"][0, 0], -1)
        self.start.buffer("joints")[:] = clip["joint_pos"][0] + rng.normal(0, noise, (self.num_envs, 29))
        self.init_state()
        actions, gaps = np.zeros((self.num_envs, 29)), []
        for frame in range(len(clip["joint_pos"]) - 1):
            back = conjugate(data["quat"][:, TO_WXYZ["xyzw"]])
            turn = multiply(back, clip["body_quat_w"][frame, anchor])
            columns = np.stack([rotate(turn, axis) for axis in np.eye(3)[:2]], axis=2)
            seen = np.hstack(
                [
                    np.tile(np.r_[clip["joint_pos"][frame], clip["joint_vel"][frame]], (self.num_envs, 1)),
                    rotate(back, clip["body_pos_w"][frame, anchor] - data["pos"][:, g1.ANCHOR]),
                    columns.reshape(-1, 6),
                    data["imu"],
                    data["qpos"][:, 7:] - self.default + rng.normal(0, noise, actions.shape),
                    data["qvel"][:, 6:],
                    actions,
                ]
            ).astype(np.float32)
            step = np.full((1, 1), frame, np.float32)
            actions = np.vstack(
                [self.policy.run(["actions"], {"obs": row[None], "time_step": step})[0] for row in seen]
            )
            self.step(self.default + self.scale * actions)
            gaps.append(data["pos"] - clip["body_pos_w"][frame + 1, g1.TRACKED])
        return np.array(gaps)
