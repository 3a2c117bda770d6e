"""For each operation in C's list: a program of that one row, valid arrays for it, and its oracle's results."""

import inspect
from dataclasses import dataclass

import numpy as np

from motrix_env_core.native._program import OPERATIONS, Builder
from tests.oracles.operations import FRAMES, ORACLES, unit

UNWRITTEN = 77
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


# Operands that need other than normal numbers, by their name or by (operation, name).
VALUES = {
    **dict.fromkeys(["when", "held", "truth"], _truths),
    **dict.fromkeys(["std", "squared", "upper", "soft_limit", "threshold", "period", "spacing"], _positive),
    **dict.fromkeys([("root", "values"), ("divide", "b"), ("weighted_squared_difference", "weights")], _positive),
    **dict.fromkeys([("weighted_sum", "values"), ("weighted_largest", "values")], _positive),
    **dict.fromkeys(["clip_anchor_quat", "robot_anchor_quat"], _upright),
    "lower": lambda random, shape: -_positive(random, shape),
    "start_at_zero": lambda random, shape: np.full(shape, 0.25),
    "cdf": _cdf,
    "flags": lambda random, shape: random.random(shape) < 0.05,
    "slides": _integers(0, 2),
    "width": _integers(3, 7),
    "columns": _integers(2, 5),
    "frames": _integers(2, 500),
    ("locate_frames", "frame"): _integers(0, FRAMES),
    ("add_large_squares", "values"): lambda random, shape: (
        random.normal(size=shape) * np.where(random.random((*shape[:1], 1)) < 0.1, 1e9, 1)
    ),
    # the arcsine is too steep near half a turn for float32
    ("squared_asin_angles", "a"): _upright,
    ("squared_asin_angles", "b"): lambda random, shape: unit(random.uniform(-1, 1, shape) + 2 * np.eye(4)[0]),
    ("wrap_angle", "angle"): lambda random, shape: random.normal(size=shape) * 100,
    ("sine_cosine", "angle"): lambda random, shape: random.uniform(-7, 7, shape),
}


def _values(random, operation, spec, shape):
    if chosen := VALUES.get((operation, spec.name)) or VALUES.get(spec.name):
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
    xyzw: bool

    def builder(self):
        program, runs = Builder(self.name, xyzw=self.xyzw), {}
        for spec in OPERATIONS[self.name]:
            shape = _row_shape(spec, self.items)
            if spec.access == "setting":
                runs[spec] = program.array(spec.name, shape or (1,), spec.dtype, "shared")
            else:
                runs[spec] = program.array(spec.name, shape, spec.dtype)
        into = [run for spec, run in runs.items() if spec.access == "out"]
        program.emit(self.name, *(run for spec, run in runs.items() if spec.access != "out"), into=into)
        if "clip" in self.arguments:
            clip = program.array("clip", (), scope="frame")
        if self.name == "locate_frames":
            program.apply("copy", clip, into=program.array("seen", ()))
        return program

    def run(self):
        self.builder().build()(self.arguments, self.arguments.get("env_ids"))
        return [self.arguments[name].copy() for name in self.outputs]

    def _for_oracle(self, spec):
        value = np.array(self.arguments[spec.name], float if spec.dtype.startswith("float") else spec.dtype)
        if spec.quaternions and self.xyzw:
            value = np.roll(value, 1, axis=-1)
        return value.reshape(_row_shape(spec, self.items))[()] if spec.access == "setting" else value

    def expected(self):
        """Before `run`. An env that is listed twice takes two turns."""
        specs = {spec.name: spec for spec in OPERATIONS[self.name]}
        oracle = ORACLES[self.name]
        counts = inspect.isfunction(oracle) and "count" in inspect.signature(oracle).parameters
        after = OperationCall(self.name, dict(self.arguments), self.outputs, self.items, self.xyzw)
        for name in self.outputs:
            after.arguments[name] = np.array(
                self.arguments[name], float if self.arguments[name].dtype.kind == "f" else None
            )
        envs, ids = len(after.arguments[self.outputs[0]]), self.arguments.get("env_ids")
        turns = np.ones(envs, int) if ids is None else np.bincount(np.arange(envs)[ids], minlength=envs)
        for turn in range(turns.max(initial=0)):
            inputs = [after._for_oracle(spec) for spec in specs.values() if spec.access != "out"]
            with np.errstate(all="ignore"):
                results = oracle(*inputs, **({"count": self.items} if counts else {}))
            for name, result in zip(self.outputs, results if isinstance(results, tuple) else [results], strict=True):
                stored = (
                    np.roll(result, -1, axis=-1) if self.xyzw and name in specs and specs[name].quaternions else result
                )
                after.arguments[name][turns > turn] = stored[turns > turn]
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


def operation_call(name, envs=37, items=29, env_ids=None, xyzw=False, seed=0):
    random, arguments = np.random.default_rng(seed), {}
    xyzw = xyzw and name != "start_base"  # its quaternion is part of a longer operand, which the oracle reads as wxyz
    for spec in OPERATIONS[name]:
        shape = _row_shape(spec, items)
        shape = (shape or (1,)) if spec.access == "setting" else (envs, *shape)
        values = np.full(shape, UNWRITTEN) if spec.access == "out" else _values(random, name, spec, shape)
        arguments[spec.name] = (np.roll(values, -1, axis=-1) if spec.quaternions and xyzw else values).astype(
            spec.dtype
        )
    outputs = [spec.name for spec in OPERATIONS[name] if spec.access in ("out", "update")]
    if name in ("locate_frames", "draw_start_frame"):
        arguments["clip"] = np.arange(FRAMES, dtype=np.float32)
    if name == "locate_frames":
        arguments["seen"], outputs = np.full(envs, UNWRITTEN, np.float32), ["seen"]
    if env_ids is not None:
        arguments["env_ids"] = np.array(env_ids, np.int64)
    return OperationCall(name, arguments, outputs, items, xyzw)
