"""A trained tracking policy, and the env that it expects."""

import dataclasses
import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from .._checks import finite_numbers, positions_of
from .._models import own_model
from .._mujoco import mujoco
from .._robot import Robot
from .._types import Array, StrPath
from ..action import JointPositionActionCfg
from ..tracking import TrackingCfg
from ..tracking._cfg import default_cfg
from ._actuators import actuators_from_model
from ._env import TrackingEnv

# BeyondMimic's and mjlab's names for the observations, where they are not ours.
_EXPORTED_NAMES = {
    "command": "motion_joint",
    "motion_anchor_pos_b": "motion_ref_pos_b",
    "motion_anchor_ori_b": "motion_ref_ori_b",
    "body_pos": "robot_body_pos_b",
    "body_ori": "robot_body_ori_b",
    "joint_pos": "dof_pos",
    "joint_vel": "dof_vel",
}


@dataclass(frozen=True, kw_only=True)
class Policy:
    """`act(observations, frames)` gives raw actions. The rest says what they mean, in the policy's joint order."""

    act: Callable[[Array, Array], Array]
    joint_names: Sequence[str]
    default_joint_pos: Sequence[float]
    action_scale: Sequence[float]
    observations: Sequence[str]
    anchor_body_name: str
    body_names: Sequence[str]
    rotation_6d: Literal["rows", "columns"] = "columns"
    joint_stiffness: Sequence[float] | None = None
    """What it was trained with. A model that differs gets a warning."""

    def make_env(
        self,
        model: Any,
        clips: Any,
        num_envs: int,
        *,
        cfg: TrackingCfg | None = None,
        delay: tuple[int, int] = (0, 0),
        **options: Any,
    ) -> TrackingEnv:
        """An env for playback: from frame 0, with no noise and no time limit. `cfg` gives the terms."""
        model = own_model(model)
        count = (len(self.joint_names),)
        by_joint = {str(actuator.joint_name): actuator for actuator in actuators_from_model(model)}
        positions_of(self.joint_names, list(by_joint), "actuated joint")
        actuators = [by_joint[name] for name in self.joint_names]
        scales = finite_numbers("action_scale", self.action_scale, count).tolist()
        pose = finite_numbers("default_joint_pos", self.default_joint_pos, count).tolist()
        if self.joint_stiffness is not None:
            trained = finite_numbers("joint_stiffness", self.joint_stiffness, count)
            if not np.allclose(trained, [actuator.kp for actuator in actuators], rtol=0.02):
                warnings.warn("the policy was trained with other joint stiffness than the model has", stacklevel=2)
        cfg = dataclasses.replace(
            cfg or default_cfg(self.body_names),
            body_names=tuple(self.body_names),
            anchor_body_name=self.anchor_body_name,
            joint_names=tuple(self.joint_names),
            policy_observations=tuple(self.observations),
            rotation_6d=self.rotation_6d,
            start="zero",
            reset_noise=None,
            episode_length_s=None,
            **_imu(model),
        )
        action = JointPositionActionCfg(
            actuator_names=tuple(actuator.name for actuator in actuators),
            action_scale={actuator.name: scale for actuator, scale in zip(actuators, scales, strict=True)},
            action_delay_steps=delay,
        )
        default_pose = dict(zip(self.joint_names, pose, strict=True))
        return TrackingEnv(model, clips, num_envs, cfg=cfg, action=action, default_pose=default_pose, **options)


def _imu(model: Any) -> dict[str, Any]:
    """The mount of a velocimeter on the base: what an mjlab policy reads its base velocities from."""
    base = Robot(model).bodies[0]
    for site in model.sensor_objid[model.sensor_type == int(mujoco.mjtSensor.mjSENS_VELOCIMETER)]:
        if model.site_bodyid[site] == base:
            return {"imu_pos": tuple(model.site_pos[site]), "imu_quat": tuple(model.site_quat[site])}
    return {}


def load_policy(path: StrPath, **description: Any) -> Policy:
    """An ONNX export of BeyondMimic or mjlab. Keywords, named as Policy's fields, replace its metadata."""
    try:
        import onnxruntime
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError("this needs onnxruntime: install motrix-native with its [policy] extra") from error
    os.stat(path)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # its idle workers would spin through the physics step
    try:
        session = onnxruntime.InferenceSession(os.fspath(path), options, providers=["CPUExecutionProvider"])
    except Exception as error:  # its errors share no base class
        raise ValueError(f"{path}: not a readable ONNX model ({error})") from None
    fields = {**_from_metadata(session.get_modelmeta().custom_metadata_map), **description}
    required = [field.name for field in dataclasses.fields(Policy)[1:] if field.default is dataclasses.MISSING]
    if missing := [name for name in required if name not in fields]:
        raise ValueError(f"{path}: its metadata lacks {', '.join(missing)}; give them to sim.load_policy in Python")
    return Policy(act=_runner(session, os.fspath(path)), **fields)


def _from_metadata(metadata: Mapping[str, str]) -> dict[str, Any]:
    lists = {key: [item.strip() for item in text.split(",")] for key, text in metadata.items()}
    fields: dict[str, Any] = {key: lists[key] for key in ("joint_names", "body_names") if key in lists}
    for key in ("default_joint_pos", "action_scale", "joint_stiffness"):
        if key in lists:
            values = [float(item) for item in lists[key]]
            fields[key] = values * len(lists.get("joint_names", "1")) if len(values) == 1 else values
    if "observation_names" in lists:
        fields["observations"] = [_EXPORTED_NAMES.get(name, name) for name in lists["observation_names"]]
    if "anchor_body_name" in lists:
        fields["anchor_body_name"] = lists["anchor_body_name"][0]
    return fields


def _runner(session: Any, path: str) -> Callable[[Array, Array], Array]:
    inputs = {item.name: item for item in session.get_inputs()}
    takes_time = inputs.pop("time_step", None) is not None
    if len(inputs) != 1 or len((observation := next(iter(inputs.values()))).shape) != 2:
        raise ValueError(f"{path}: expected one (batch, size) input beside time_step, got {list(inputs)}")
    outputs = [item.name for item in session.get_outputs()]
    output = "actions" if "actions" in outputs else outputs[0]
    batch, width = observation.shape

    def act(observations: Array, frames: Array) -> Array:
        if isinstance(width, int) and observations.shape[1] != width:
            raise ValueError(
                f"{path}: it takes {width} observations, and its description gives {observations.shape[1]}"
            )
        feed = {observation.name: observations}
        if takes_time:
            feed["time_step"] = frames.astype(np.float32)[:, None]
        # most exports fix the batch at one
        rows = [slice(env, env + 1) for env in range(len(frames))] if batch == 1 else [slice(None)]
        return np.concatenate(
            [session.run([output], {key: value[row] for key, value in feed.items()})[0] for row in rows]
        )

    return act
