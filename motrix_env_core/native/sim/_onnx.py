"""A policy from an ONNX file."""

import dataclasses
import os
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from .._model.loading import driven_model
from .._model.robot import Robot
from .._types import Array, StrPath
from . import _deploy, _metadata
from ._policy import Policy

_DTYPES = {
    "tensor(float)": np.float32,
    "tensor(double)": np.float64,
    "tensor(float16)": np.float16,
    "tensor(int32)": np.int32,
    "tensor(int64)": np.int64,
}


def load_policy(path: StrPath, *, deploy: StrPath | None = None, model: Any = None, **description: Any) -> Policy:
    """An ONNX export of this package, mjlab or BeyondMimic, with all that its metadata declares.

    One of unitree_rl_lab needs its `deploy` file, and the `model` whose motors that file counts. Other keywords,
    named as Policy's fields, supply or replace parts of the description.
    """
    try:
        import onnx
        import onnxruntime
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(f"this needs {error.name}: install motrix-native with its [policy] extra") from error
    os.stat(path)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # its idle workers would spin through the physics step
    try:
        session = onnxruntime.InferenceSession(os.fspath(path), options, providers=["CPUExecutionProvider"])
        metadata = session.get_modelmeta().custom_metadata_map
        entries = onnx.load(os.fspath(path), format="protobuf", load_external_data=False).metadata_props
    except Exception as error:  # its errors share no base class
        raise ValueError(f"{path}: not a readable ONNX model ({error})") from None
    # onnxruntime keeps only one of a key's values
    if twice := sorted({entry.key for entry in entries if entry.value != metadata[entry.key]}):
        raise ValueError(f"{path}: its metadata gives {', '.join(twice)} twice, with different values")
    if deploy is not None:
        if model is None:
            raise ValueError("deploy: it counts a robot's motors, so give the model too")
        description = {**_deploy.read(deploy, Robot(driven_model(model)), description), **description}
        if "observation_names" in metadata:
            warnings.warn(
                f"{path} describes itself, and {deploy} replaces that: do they belong together?", stacklevel=2
            )
    try:
        fields = {**_metadata.read(metadata, description.keys()), **description}
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    required = [field.name for field in dataclasses.fields(Policy)[1:] if field.default is dataclasses.MISSING]
    if missing := [name for name in required if name not in fields]:
        raise ValueError(
            f"{path}: its metadata lacks {', '.join(missing)}. "
            "Give its deploy.yaml with --deploy, or give them to sim.load_policy in Python"
        )
    return Policy(act=_runner(session, os.fspath(path)), **fields)


def _runner(session: Any, path: str) -> Callable[[Array, Array], Array]:
    inputs = {item.name: item for item in session.get_inputs()}
    time = inputs.pop("time_step", None)
    if len(inputs) != 1 or len((observation := next(iter(inputs.values()))).shape) != 2:
        raise ValueError(f"{path}: expected one (batch, size) input beside time_step, got {list(inputs)}")
    outputs = [item.name for item in session.get_outputs()]
    output = "actions" if "actions" in outputs else outputs[0]
    batch, width = observation.shape
    if isinstance(batch, int) and batch != 1:
        raise ValueError(f"{path}: expected a batch of one env or of any size, got one fixed at {batch}")
    for item in filter(None, (observation, time)):
        if item.type not in _DTYPES:
            raise ValueError(f"{path}: expected numbers for {item.name}, got {item.type}")

    def act(observations: Array, frames: Array) -> Array:
        if isinstance(width, int) and observations.shape[1] != width:
            raise ValueError(
                f"{path}: it takes {width} observations, and its description gives {observations.shape[1]}"
            )
        feed = {observation.name: np.asarray(observations, _DTYPES[observation.type])}
        if time is not None:
            feed[time.name] = frames.astype(_DTYPES[time.type])[:, None]
        # most exports fix the batch at one
        rows = [slice(env, env + 1) for env in range(len(frames))] if batch == 1 else [slice(None)]
        try:
            parts = [session.run([output], {key: value[row] for key, value in feed.items()})[0] for row in rows]
        except Exception as error:  # its errors share no base class
            raise ValueError(f"{path}: it does not run on these observations ({error})") from None
        return np.concatenate(parts, dtype=np.promote_types(parts[0].dtype, np.float32))

    return act
