"""For each kernel: valid arguments, its outputs, and what the oracle says they become."""

import copy
import functools
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np

from motrix_env_core.native import _core
from tests import g1
from tests.oracles import formulas as f

# UniLab's tolerances, as (rtol, atol)
REWARD, METRIC, STATE, EXACT = (2e-6, 2e-7), (2e-6, 1e-5), (3e-6, 2e-6), (0, 0)
UNWRITTEN = 77


@dataclass
class Call:
    """`arguments` are in the kernel's order. The oracle gets them as attributes, and returns `outputs` in order."""

    name: str
    arguments: dict
    outputs: list
    oracle: object
    tolerance: tuple

    def run(self, kernel=None):
        (kernel or getattr(_core, self.name))(*self.arguments.values())
        return [self.arguments[name].copy() for name in self.outputs]

    def _for_oracle(self, value):
        if isinstance(value, np.ndarray):
            return np.array(value, float if value.dtype.kind == "f" and self.tolerance != EXACT else None)
        return value.item() if isinstance(value, np.generic) else value

    def expected(self):
        """Before `run`: float64 values for the outputs, with unlisted envs as they were."""
        given = SimpleNamespace(**{name: self._for_oracle(value) for name, value in self.arguments.items()})
        with np.errstate(all="ignore"):
            results = self.oracle(given)
        expected = [np.array(self.arguments[name], float if self.tolerance != EXACT else None) for name in self.outputs]
        rows = np.array(self.arguments["env_ids"]) if "env_ids" in self.arguments else slice(None)
        for array, result in zip(expected, results, strict=True):
            array[rows] = result[rows]
        return expected

    def _comparable(self, name, ours, theirs):
        return ours, theirs

    def compare(self, got, expected):
        rtol, atol = self.tolerance
        if got[0].dtype == np.float64 and self.tolerance != EXACT:
            rtol = atol = 1e-12
        for name, ours, theirs in zip(self.outputs, got, expected, strict=True):
            np.testing.assert_allclose(*self._comparable(name, ours, theirs), rtol=rtol, atol=atol, err_msg=name)

    def check(self):
        expected = self.expected()
        self.compare(self.run(), expected)


class RelativeStateCall(Call):
    """With float32's own allowances: the yaw singularity, the sign of a quaternion, and the size of a position."""

    def _comparable(self, name, ours, theirs):
        given = SimpleNamespace(**self.arguments)
        with np.errstate(all="ignore"):
            if name in ("body_pos_relative_w", "body_quat_relative_w"):
                anchor = given.anchor_body_idx
                yaw = f.yaw_arguments(given.motion_body_quat_w[:, anchor], given.robot_body_quat_w[:, anchor])
                regular = ~(np.abs(yaw).max(axis=0) < 0.05)
                ours, theirs = ours[regular], theirs[regular]
            if name == "body_quat_relative_w":
                ours = np.where(np.nansum(ours * theirs, axis=-1, keepdims=True) < 0, -ours, ours)
        if name in ("body_pos_relative_w", "motion_anchor_pos_b", "robot_body_pos_b"):
            length = np.fmax(np.nan_to_num(np.linalg.norm(theirs, axis=-1, keepdims=True), posinf=1), 1)
            ours, theirs = ours / length, theirs / length
        return ours, theirs


def unit(quats):
    return quats / np.linalg.norm(quats, axis=-1, keepdims=True)


def random_states(envs, bodies, joints, dtype, seed):
    """Reference and robot arrays. Errors range from tiny to any angle, by env."""
    random = np.random.default_rng(seed)
    reference = [
        random.normal(size=(envs, *shape))
        for shape in [(bodies, 3), (bodies, 4), (bodies, 3), (bodies, 3), (joints,), (joints,)]
    ]
    spread = 10 ** random.uniform(-3, 0.5, envs)
    robot = [array + (random.normal(size=array.shape).T * spread).T for array in reference]
    reference[1], robot[1] = unit(reference[1]), unit(robot[1]) * random.choice([-1, 1], (envs, bodies, 1))
    return [[array.astype(dtype) for array in side] for side in (reference, robot)]


class Samples:
    """The inputs of every kernel's call. Each method makes the calls of one family."""

    def __init__(self, motion, robot, dtype, ids, env_ids, seed):
        self.motion, self.robot = f.State(*motion), f.State(*robot)
        self.envs, self.bodies, _ = self.robot.pos.shape
        self.joints, self.anchor = self.robot.joint_pos.shape[1], self.bodies // 2
        self.ids = np.arange(self.bodies) if ids is None else np.array(ids)
        self.env_ids = np.arange(self.envs, dtype=np.int32) if env_ids is None else np.array(env_ids)
        self.dtype, self.random = dtype, np.random.default_rng(seed)

    def floats(self, *shape, dtype=None):
        return self.random.normal(size=shape).astype(dtype or self.dtype)

    def call(self, name, inputs, shapes, oracle, tolerance, *, out_dtype=None, changed=(), kind=Call):
        """`shapes` are those of each output's rows, and `changed` names the inputs that are written too."""
        inputs = {key: value.copy() if isinstance(value, np.ndarray) else value for key, value in inputs.items()}
        outputs = {
            key: np.full((self.envs, *shape), UNWRITTEN, out_dtype or self.dtype) for key, shape in shapes.items()
        }
        return kind(name, inputs | outputs, [*outputs, *changed], oracle, tolerance)

    def body_terms(self):
        motion, robot = self.motion, self.robot
        for name, reference, actual, std in (
            ("reward_motion_body_pos_kernel", motion.pos, robot.pos, 0.3),
            ("reward_motion_body_ori_kernel", motion.quat, robot.quat, 0.4),
            ("reward_motion_body_lin_vel_kernel", motion.lin_vel, robot.lin_vel, 1.0),
            ("reward_motion_body_ang_vel_kernel", motion.ang_vel, robot.ang_vel, 3.14),
        ):
            yield self.call(
                name,
                dict(reference=reference, actual=actual, body_ids=self.ids, std=np.float32(std)),
                dict(out=()),
                lambda a: [f.body_reward(a.reference, a.actual, a.body_ids, a.std)],
                REWARD,
            )
        yield self.call(
            "termination_anchor_pos_kernel",
            dict(
                motion_body_pos_w=motion.pos,
                robot_body_pos_w=robot.pos,
                anchor_body_idx=self.anchor,
                threshold=np.float32(0.0625),
            ),
            dict(out=()),
            lambda a: [f.anchor_height(a.motion_body_pos_w, a.robot_body_pos_w, a.anchor_body_idx, a.threshold)],
            EXACT,
            out_dtype=bool,
        )

    def states(self):
        motion, robot, bodies, anchor = self.motion, self.robot, self.bodies, self.anchor
        yield self.call(
            "update_motion_relative_state_kernel",
            dict(
                env_ids=self.env_ids,
                anchor_body_idx=anchor,
                motion_body_pos_local_w=motion.pos,
                motion_body_pos_w=motion.pos + self.dtype(0.5),
                motion_body_quat_w=motion.quat,
                robot_body_pos_w=robot.pos,
                robot_body_quat_w=robot.quat,
            ),
            dict(
                body_pos_relative_w=(bodies, 3),
                body_quat_relative_w=(bodies, 4),
                motion_anchor_pos_b=(3,),
                motion_anchor_ori_b=(6,),
                robot_body_pos_b=(bodies, 3),
                robot_body_ori_b=(bodies, 6),
            ),
            lambda a: f.relative_state(
                a.anchor_body_idx,
                local=a.motion_body_pos_local_w,
                world=a.motion_body_pos_w,
                motion_quat=a.motion_body_quat_w,
                pos=a.robot_body_pos_w,
                quat=a.robot_body_quat_w,
            ),
            STATE,
            kind=RelativeStateCall,
        )
        yield self.call(
            "update_motion_metrics_kernel",
            dict(
                env_ids=self.env_ids,
                anchor_body_idx=anchor,
                motion_body_pos_w=motion.pos,
                robot_body_pos_w=robot.pos,
                motion_body_quat_w=motion.quat,
                robot_body_quat_w=robot.quat,
                motion_body_lin_vel_w=motion.lin_vel,
                robot_body_lin_vel_w=robot.lin_vel,
                motion_body_ang_vel_w=motion.ang_vel,
                robot_body_ang_vel_w=robot.ang_vel,
                body_pos_relative_w=motion.pos[::-1],
                body_quat_relative_w=motion.quat[::-1],
                motion_joint_pos=motion.joint_pos,
                robot_joint_pos=robot.joint_pos,
                motion_joint_vel=motion.joint_vel,
                robot_joint_vel=robot.joint_vel,
            ),
            dict.fromkeys(METRICS, ()),
            metrics,
            METRIC,
        )
        yield self.call(
            "update_object_relative_state_kernel",
            dict(
                env_ids=self.env_ids,
                robot_anchor_pos_w=robot.pos[:, anchor],
                robot_anchor_quat_w=robot.quat[:, anchor],
                object_pos_w=motion.pos[:, anchor],
                object_quat_w=motion.quat[:, anchor],
                object_lin_vel_w=motion.lin_vel[:, anchor],
            ),
            dict(object_state_b=(12,)),
            lambda a: [
                f.object_state(
                    a.robot_anchor_pos_w, a.robot_anchor_quat_w, a.object_pos_w, a.object_quat_w, a.object_lin_vel_w
                )
            ],
            STATE,
        )

    def simulator_reads(self):
        robot, rows, count = self.robot, (self.envs, self.bodies), len(self.ids)
        shapes = dict(out_pos=(count, 3), out_quat=(count, 4), out_lin_vel=(count, 3), out_ang_vel=(count, 3))
        yield self.call(
            "copy_selected_body_state",
            dict(
                source_pos=robot.pos,
                source_quat=robot.quat,
                source_lin_vel=robot.lin_vel,
                source_ang_vel=robot.ang_vel,
                selected_ids=self.ids,
            ),
            shapes,
            lambda a: [x[:, a.selected_ids] for x in (a.source_pos, a.source_quat, a.source_lin_vel, a.source_ang_vel)],
            EXACT,
        )
        yield self.call(
            "read_mujoco_body_state_kernel",
            dict(
                xpos=self.floats(*rows, 3, dtype=float),
                xquat=self.floats(*rows, 4, dtype=float),
                cvel=self.floats(*rows, 6, dtype=float),
                subtree_com=self.floats(*rows, 3, dtype=float),
                body_rootid=np.arange(self.bodies) // 4,
                body_ids=self.ids,
            ),
            shapes,
            lambda a: f.link_state(a.xpos, a.xquat, a.cvel, a.subtree_com, a.body_rootid, a.body_ids),
            REWARD,
        )
        yield self.call(
            "copy_columns_kernel",
            dict(source=self.floats(*rows, dtype=float), columns=self.ids),
            dict(out=(count,)),
            lambda a: [a.source[:, a.columns]],
            EXACT,
        )

    def joints_and_draws(self):
        envs, joints = self.envs, self.joints
        ring = dict(action_queue=self.floats(envs, 3, joints), action_ptr=np.array([2]))
        delays = self.random.integers(3, size=envs)
        yield self.call(
            "joint_position_action_kernel",
            dict(
                actions=self.robot.joint_pos,
                **ring,
                delay_steps=delays,
                action_scales=self.floats(joints),
                default_angles=self.floats(joints),
            ),
            dict(out=(joints,)),
            action_step,
            EXACT,
            changed=ring,
        )
        yield self.call(
            "reset_action_queue_kernel",
            dict(action_queue=ring["action_queue"], env_ids=self.env_ids),
            {},
            lambda a: [np.zeros_like(a.action_queue)],
            EXACT,
            changed=["action_queue"],
        )
        yield self.call("reward_action_rate_kernel", ring, dict(out=()), action_rate, REWARD)
        yield self.call(
            "reward_joint_limit_kernel",
            dict(
                joint_pos=self.robot.joint_pos,
                joint_lower=-np.abs(self.floats(joints)),
                joint_upper=1 + np.abs(self.floats(joints)),
                soft_limit=0.875,
                cap=12.0,
            ),
            dict(out=()),
            lambda a: [f.joint_limit(a.joint_pos, a.joint_lower, a.joint_upper, a.soft_limit, a.cap)],
            METRIC,
        )
        yield self.call(
            "uniform_kernel",
            dict(stream=-5, global_env_ids=np.arange(envs) % 100, counters=delays),
            dict(out=(4,)),
            lambda a: [f.uniform(a.stream, a.global_env_ids, a.counters, a.out.shape[1])],
            EXACT,
            out_dtype=float,
        )


METRICS = [
    *(f"error_{part}_{quantity}" for part in ("anchor", "body") for quantity in ("pos", "rot", "lin_vel", "ang_vel")),
    "error_joint_pos",
    "error_joint_vel",
]


def metrics(a):
    motion = f.State(
        a.motion_body_pos_w,
        a.motion_body_quat_w,
        a.motion_body_lin_vel_w,
        a.motion_body_ang_vel_w,
        a.motion_joint_pos,
        a.motion_joint_vel,
    )
    robot = f.State(
        a.robot_body_pos_w,
        a.robot_body_quat_w,
        a.robot_body_lin_vel_w,
        a.robot_body_ang_vel_w,
        a.robot_joint_pos,
        a.robot_joint_vel,
    )
    return f.metrics(a.anchor_body_idx, motion, robot, a.body_pos_relative_w, a.body_quat_relative_w)


def action_step(a):
    delays = a.delay_steps.astype(int)
    targets = f.action_step(a.actions, a.action_queue, a.action_ptr, delays, a.action_scales, a.default_angles)
    return [targets, a.action_queue, a.action_ptr]


def action_rate(a):
    slot = int(a.action_ptr[0])
    return [f.action_rate(a.action_queue[:, slot], a.action_queue[:, (slot - 1) % 3])]


def all_calls(envs=37, bodies=14, joints=29, dtype=np.float32, ids=None, env_ids=None, seed=0, clip=None):
    motion, robot = g1.frames(clip, envs, seed) if clip else random_states(envs, bodies, joints, dtype, seed)
    samples = Samples(motion, robot, dtype, ids, env_ids, seed)
    families = samples.body_terms(), samples.states(), samples.simulator_reads(), samples.joints_and_draws()
    return {call.name: call for family in families for call in family}


_shared_calls = functools.lru_cache(64)(all_calls)


def kernel_call(name, **sizes):
    """A new copy of one of `all_calls`, without making the others again."""
    return copy.deepcopy(_shared_calls(**sizes)[name])


NAMES = list(all_calls(envs=1))
