"""For each kernel: valid arguments, its outputs, and what the oracle says they become."""

import inspect
from dataclasses import dataclass

import numpy as np

from motrix_env_core.native import _core
from tests import g1
from tests.oracles import formulas as f

# UniLab's tolerances, as (rtol, atol)
REWARD, METRIC, STATE, EXACT = (2e-6, 2e-7), (2e-6, 1e-5), (3e-6, 2e-6), (0, 0)
UNWRITTEN = 77


@dataclass
class Call:
    name: str
    arguments: dict
    outputs: list
    oracle: object
    tolerance: tuple

    def run(self, kernel=None):
        (kernel or getattr(_core, self.name))(*self.arguments.values())
        return [self.arguments[name].copy() for name in self.outputs]

    def expected(self):
        """Before `run`: float64 values for the outputs, with unlisted envs as they were."""
        values = [
            np.array(value, float if value.dtype.kind == "f" and self.tolerance != EXACT else None)
            if isinstance(value, np.ndarray)
            else value.item()
            if isinstance(value, np.generic)
            else value
            for name, value in self.arguments.items()
            if name != "env_ids"
        ]
        with np.errstate(all="ignore"):
            results = self.oracle(*values)
        expected = [np.array(self.arguments[name], float if self.tolerance != EXACT else None) for name in self.outputs]
        rows = np.array(self.arguments["env_ids"]) if "env_ids" in self.arguments else slice(None)
        for array, result in zip(expected, results, strict=True):
            array[rows] = result[rows]
        return expected

    def compare(self, got, expected):
        rtol, atol = self.tolerance
        if got[0].dtype == np.float64 and self.tolerance != EXACT:
            rtol = atol = 1e-12
        for name, ours, theirs in zip(self.outputs, got, expected, strict=True):
            slack = 1
            if name in ("body_pos_relative_w", "body_quat_relative_w"):
                # float32's own allowances: the yaw singularity, and the sign of a quaternion
                quats = (
                    self.arguments[f"{who}_body_quat_w"][:, self.arguments["anchor_body_idx"]]
                    for who in ("motion", "robot")
                )
                with np.errstate(all="ignore"):
                    regular = ~(np.abs(f.yaw_arguments(*quats)).max(axis=0) < 0.05)
                    ours, theirs = ours[regular], theirs[regular]
                    if "quat" in name:
                        ours = np.where(np.nansum(ours * theirs, axis=-1, keepdims=True) < 0, -ours, ours)
            if self.tolerance == STATE and "pos" in name:
                slack = np.fmax(np.nan_to_num(np.linalg.norm(theirs, axis=-1, keepdims=True), posinf=1), 1)
            np.testing.assert_allclose(ours / slack, theirs / slack, rtol=rtol, atol=atol, err_msg=name)

    def check(self):
        expected = self.expected()
        self.compare(self.run(), expected)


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


def all_calls(envs=37, bodies=14, joints=29, dtype=np.float32, ids=None, env_ids=None, seed=0, clip=None):
    motion, robot = g1.frames(clip, envs, seed) if clip else random_states(envs, bodies, joints, dtype, seed)
    random = np.random.default_rng(seed)
    ids = np.arange(bodies) if ids is None else np.array(ids)
    env_ids = np.arange(envs, dtype=np.int32) if env_ids is None else np.array(env_ids)
    anchor, count = bodies // 2, len(ids)
    calls = {}

    def floats(*shape, dtype=dtype):
        return random.normal(size=shape).astype(dtype)

    def add(name, inputs, shapes, oracle, tolerance, out_dtype=dtype, changed=()):
        outputs = [np.full((envs, *shape), UNWRITTEN, out_dtype) for shape in shapes]
        values = [value.copy() if isinstance(value, np.ndarray) else value for value in inputs] + outputs
        names = list(inspect.signature(getattr(_core, name)).parameters)[: len(values)]
        calls[name] = Call(
            name, dict(zip(names, values, strict=True)), [*names[len(inputs) :], *changed], oracle, tolerance
        )

    for index, (quantity, std) in enumerate({"pos": 0.3, "ori": 0.4, "lin_vel": 1.0, "ang_vel": 3.14}.items()):
        inputs = motion[index], robot[index], ids, np.float32(std)
        add(f"reward_motion_body_{quantity}_kernel", inputs, [()], lambda *a: [f.body_reward(*a[:4])], REWARD)
    inputs = motion[0], robot[0], anchor, np.float32(0.0625)
    add("termination_anchor_pos_kernel", inputs, [()], lambda *a: [f.anchor_height(*a[:4])], EXACT, bool)

    inputs = env_ids, anchor, motion[0], motion[0] + dtype(0.5), motion[1], *robot[:2]
    shapes = (bodies, 3), (bodies, 4), (3,), (6,), (bodies, 3), (bodies, 6)
    add("update_motion_relative_state_kernel", inputs, shapes, lambda *a: f.relative_state(*a[:6]), STATE)
    pairs = [array for pair in zip(motion, robot, strict=True) for array in pair]
    inputs = env_ids, anchor, *pairs[:8], motion[0][::-1], motion[1][::-1], *pairs[8:]
    add("update_motion_metrics_kernel", inputs, [()] * 10, lambda *a: f.metrics(*a[:15]), METRIC)
    inputs = env_ids, *(array[:, anchor] for array in (*robot[:2], *motion[:3]))
    add("update_object_relative_state_kernel", inputs, [(12,)], lambda *a: [f.object_state(*a[:5])], STATE)

    shapes = [(count, width) for width in (3, 4, 3, 3)]
    add("copy_selected_body_state", (*robot[:4], ids), shapes, lambda *a: [x[:, a[4]] for x in a[:4]], EXACT)
    inputs = (
        *(floats(envs, bodies, width, dtype=float) for width in (3, 4, 6, 3)),
        np.arange(bodies) // 4,
        ids,
    )
    add("read_mujoco_body_state_kernel", inputs, shapes, lambda *a: f.link_state(*a[:6]), REWARD)
    add(
        "copy_columns_kernel",
        (floats(envs, bodies, dtype=float), ids),
        [(count,)],
        lambda *a: [a[0][:, a[1]]],
        EXACT,
    )

    queue, cursor, delays = floats(envs, 3, joints), np.array([2]), random.integers(3, size=envs)
    inputs = robot[4], queue, cursor, delays, floats(joints), floats(joints)

    def act(actions, queue, cursor, delays, *rest):
        return [f.action_step(actions, queue, cursor, delays.astype(int), *rest[:2]), queue, cursor]

    add(
        "joint_position_action_kernel",
        inputs,
        [(joints,)],
        act,
        EXACT,
        changed=("action_queue", "action_ptr"),
    )
    add(
        "reset_action_queue_kernel",
        (queue, env_ids),
        [],
        lambda q: [np.zeros_like(q)],
        EXACT,
        changed=("action_queue",),
    )
    add(
        "reward_action_rate_kernel",
        (queue, cursor),
        [()],
        lambda q, p, _: [f.action_rate(q[:, p[0]], q[:, (int(p[0]) - 1) % 3])],
        REWARD,
    )
    inputs = robot[4], -np.abs(floats(joints)), 1 + np.abs(floats(joints)), 0.875, 12.0
    add("reward_joint_limit_kernel", inputs, [()], lambda *a: [f.joint_limit(*a[:5])], METRIC)
    inputs = -5, np.arange(envs) % 100, delays
    add("uniform_kernel", inputs, [(4,)], lambda *a: [f.uniform(*a[:3], a[3].shape[1])], EXACT, float)
    return calls


NAMES = list(all_calls(envs=1))
