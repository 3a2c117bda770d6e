"""For each array operation in C's list: a program of that one instruction, valid arrays, and its oracle's results."""

from dataclasses import dataclass

import numpy as np

from motrix_env_core.native._program import ARRAY_OPERATIONS, Builder, Instruction
from tests.oracles.operations import ORACLES, unit

UNWRITTEN = 77
FRAMES = 50  # of the clip, for an operation that needs one
RTOL, ATOL = 3e-6, 3e-6


def _truths(random, shape):
    return random.random(shape) < 0.4


def _positive(random, shape):
    return random.uniform(0.2, 2, shape)


def _cdf(random, shape):
    steps = np.cumsum(random.random(shape))
    return steps / steps[-1:]


def _upright(random, shape):
    """Tilted too little for a heading to be singular."""
    return unit(random.normal(size=shape) * [0.1, 0.03, 0.03, 0.1] + np.sign(random.normal(size=shape)) * [1, 0, 0, 0])


def _integers(low, high):
    return lambda random, shape: random.integers(low, high, shape)


def _negative(random, shape):
    return -_positive(random, shape)


def _a_quarter(random, shape):
    return np.full(shape, 0.25)


def _a_few_huge_rows(random, shape):
    return random.normal(size=shape) * np.where(random.random((*shape[:1], 1)) < 0.1, 1e9, 1)


def _under_half_a_turn(random, shape):
    """Near half a turn, the arcsine is too steep for float32."""
    return unit(random.uniform(-1, 1, shape) + 2 * np.eye(4)[0])


# For each operation, the operands that need other than normally distributed numbers.
VALUES = {
    "clear_where": {"when": _truths},
    "large_squares": {"values": _a_few_huge_rows},
    "locate_frames": {"frame": _integers(0, FRAMES)},
    "soft_limit_excess": {"lower": _negative, "upper": _positive, "soft_limit": _positive},
    "hard_limit_excess": {"lower": _negative, "upper": _positive},
    "count_contacts": {"width": _integers(3, 7), "threshold": _positive},
    "squared_asin_angles": {"a": _upright, "b": _under_half_a_turn},
    "weighted_sum": {"values": _positive},
    "weighted_largest": {"values": _positive},
    "measure_bodies": {"clip_anchor_quat": _upright, "robot_anchor_quat": _upright},
    "follow_joint": {"slides": _integers(0, 2)},
    "add_splitmix_noise": {"state": _integers(-(2**63), 2**63), "when": _truths},
    "draw_start_frame": {"cdf": _cdf},
    "settle_start_frame": {"start_at_zero": _a_quarter},
    "start_joints": {"lower": _negative, "upper": _positive},
}
assert all(chosen.keys() <= {spec.name for spec in ARRAY_OPERATIONS[name]} for name, chosen in VALUES.items())


def _values(random, operation, spec, shape):
    if chosen := VALUES.get(operation, {}).get(spec.name):
        return chosen(random, shape)
    if spec.dtype == "uint64":
        return random.integers(2**64, size=shape, dtype=np.uint64)
    if spec.dtype == "int64":
        return random.integers(4, size=shape)
    return unit(random.normal(size=shape)) if spec.quaternions else random.normal(size=shape)


def _row_shape(spec, items):
    return (*([] if spec.axis == "fixed" else [items]), *([spec.length] if spec.length > 1 else []))


@dataclass
class OperationCall:
    """Has the methods of tests.kernels.calls.Call."""

    name: str
    arguments: dict
    outputs: list
    items: int

    def builder(self):
        program, runs = Builder(self.name), {}
        for spec in ARRAY_OPERATIONS[self.name]:
            shape = _row_shape(spec, self.items)
            if spec.access == "setting":
                runs[spec] = program.array(spec.name, shape or (1,), spec.dtype, "shared")
            else:
                runs[spec] = program.array(spec.name, shape, spec.dtype)
        program.body.append(Instruction(self.name, list(runs.values())))
        if "clip" in self.arguments:
            clip = program.array("clip", (), scope="frame")
        if self.name == "locate_frames":
            program.body.append(Instruction("copy", [program.array("seen", ()), clip]))
        return program

    def run(self):
        self.builder().build()(self.arguments, self.arguments.get("env_ids"))
        return [self.arguments[name].copy() for name in self.outputs]

    def _for_oracle(self, spec):
        value = np.array(self.arguments[spec.name], float if spec.dtype.startswith("float") else spec.dtype)
        return value.reshape(_row_shape(spec, self.items))[()] if spec.access == "setting" else value

    def expected(self):
        """Before `run`. An env that is listed twice takes two turns."""
        specs = {spec.name: spec for spec in ARRAY_OPERATIONS[self.name]}
        oracle = ORACLES[self.name]
        clips = [self.arguments["clip"]] if "clip" in self.arguments else []
        after = OperationCall(self.name, dict(self.arguments), self.outputs, self.items)
        for name in self.outputs:
            after.arguments[name] = np.array(
                self.arguments[name], float if self.arguments[name].dtype.kind == "f" else None
            )
        envs, ids = len(after.arguments[self.outputs[0]]), self.arguments.get("env_ids")
        turns = np.ones(envs, int) if ids is None else np.bincount(np.arange(envs)[ids], minlength=envs)
        for turn in range(turns.max(initial=0)):
            inputs = [after._for_oracle(spec) for spec in specs.values() if spec.access != "out"]
            with np.errstate(all="ignore"):
                results = oracle(*inputs, *clips)
            for name, result in zip(self.outputs, results if isinstance(results, tuple) else [results], strict=True):
                after.arguments[name][turns > turn] = result[turns > turn]
        return [after.arguments[name] for name in self.outputs]

    def compare(self, got, expected):
        for name, ours, theirs in zip(self.outputs, got, expected, strict=True):
            if ours.dtype.kind == "f":
                np.testing.assert_allclose(ours, theirs, rtol=RTOL, atol=ATOL, err_msg=f"{self.name}: {name}")
            else:
                np.testing.assert_array_equal(ours, theirs, err_msg=f"{self.name}: {name}")

    def check(self):
        expected = self.expected()
        self.compare(self.run(), expected)


def operation_call(name, envs=37, items=29, env_ids=None, seed=0):
    random, arguments = np.random.default_rng(seed), {}
    for spec in ARRAY_OPERATIONS[name]:
        shape = _row_shape(spec, items)
        shape = (shape or (1,)) if spec.access == "setting" else (envs, *shape)
        values = np.full(shape, UNWRITTEN) if spec.access == "out" else _values(random, name, spec, shape)
        arguments[spec.name] = values.astype(spec.dtype)
    outputs = [spec.name for spec in ARRAY_OPERATIONS[name] if spec.access in ("out", "update")]
    if name in ("locate_frames", "draw_start_frame"):
        arguments["clip"] = np.arange(FRAMES, dtype=np.float32)
    if name == "locate_frames":
        arguments["seen"], outputs = np.full(envs, UNWRITTEN, np.float32), ["seen"]
    if env_ids is not None:
        arguments["env_ids"] = np.array(env_ids, np.int64)
    return OperationCall(name, arguments, outputs, items)
