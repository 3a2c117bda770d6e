"""The settings of a training run, as `--config` gives them and as each run writes them."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import pydantic
import yaml

from .. import sim, tracking
from .._config.names import expand, has_all
from .._model.g1 import G1_EXTREMITIES
from .._storage.yaml_files import read_yaml

FORMAT_VERSION = 1
Layer = Mapping[str, Any]
"""Some settings, as plain values. They go over those of the layers before."""

_Count = Annotated[int, pydantic.Field(gt=0)]
_Positive = Annotated[float, pydantic.Field(gt=0)]
_Share = Annotated[float, pydantic.Field(ge=0, le=1)]
_Weight = Annotated[float, pydantic.Field(ge=0)]
_Layers = Annotated[list[_Count], pydantic.Field(min_length=1)]
_WHOLE = "default_pose", "stiffness", "damping", "effort_limit"  # maps by joint, whose entries are not merged


class _Section(pydantic.BaseModel, extra="forbid", allow_inf_nan=False):
    """A key that it does not declare is refused, also in the dataclasses that it holds."""


class _Rewards(_Section):
    motion_ref_pos: tracking.ReferencePositionRewardCfg | None
    motion_ref_ori: tracking.ReferenceOrientationRewardCfg | None
    motion_body_pos: tracking.BodyPositionRewardCfg | None
    motion_body_ori: tracking.BodyOrientationRewardCfg | None
    motion_body_lin_vel: tracking.BodyLinearVelocityRewardCfg | None
    motion_body_ang_vel: tracking.BodyAngularVelocityRewardCfg | None
    action_rate_l2: tracking.ActionRateRewardCfg | None
    limits_dof_pos: tracking.JointLimitRewardCfg | None
    undesired_contacts: tracking.UndesiredContactsRewardCfg | None


class _Terminations(_Section):
    bad_ref_z: tracking.ReferenceHeightTerminationCfg | None
    bad_ref_ori: tracking.ReferenceTiltTerminationCfg | None
    bad_body_z: tracking.BodyHeightTerminationCfg | None


class _Observation(_Section):
    name: str
    noise: _Weight = 0.0
    scale: float | list[float] = 1.0
    clip: tuple[float, float] | None = None
    history: _Count = 1

    @pydantic.model_validator(mode="before")
    @classmethod
    def _from_a_name(cls, given: object) -> object:
        return {"name": given} if isinstance(given, str) else given


class _Observations(_Section):
    policy: Annotated[list[_Observation], pydantic.Field(min_length=1)]
    critic: Annotated[list[_Observation], pydantic.Field(min_length=1)]


class _Ppo(_Section):
    """The names are rsl-rl's."""

    actor_hidden_dims: _Layers = [256, 128]
    critic_hidden_dims: _Layers = [256, 128]
    activation: Literal["elu", "relu", "selu", "tanh", "gelu"] = "elu"
    init_std: _Positive = 0.5
    num_steps_per_env: _Count = 24
    num_learning_epochs: _Count = 5
    num_mini_batches: _Count = 4
    learning_rate: _Positive = 1e-3
    schedule: Literal["adaptive", "fixed"] = "adaptive"
    desired_kl: _Positive = 0.05
    clip_param: _Positive = 0.2
    gamma: _Share = 0.99
    lam: _Share = 0.95
    entropy_coef: _Weight = 0.005
    value_loss_coef: _Weight = 1.0
    max_grad_norm: _Positive = 1.0


class Settings(_Section):
    format_version: Literal[1] = 1
    envs: _Count = 256
    seed: int = 0
    ctrl_dt: _Positive = 0.02
    sim_dt: _Positive = 0.005
    delay: tuple[int, int] = (0, 0)
    tune_physics: bool = True
    servos: sim.ServoCfg = sim.ServoCfg()
    bodies: list[str]
    anchor: str
    contact_bodies: list[str] | None = None
    default_pose: dict[str, float] = {}
    episode_length_s: _Positive | None
    rewards: _Rewards
    terminations: _Terminations
    observations: _Observations
    start_noise: tracking.ResetNoiseCfg | None
    randomization: sim.RandomizationCfg | None
    ppo: _Ppo = _Ppo()

    def plain(self) -> dict[str, Any]:
        return self.model_dump(mode="json")

    def as_yaml(self) -> str:
        return yaml.safe_dump(self.plain(), sort_keys=False, default_flow_style=None, allow_unicode=True, width=120)

    def tracking_cfg(self) -> tracking.TrackingCfg:
        policy, critic = (
            tuple(tracking.ObservationCfg(**dict(each)) for each in group) for _, group in self.observations
        )
        return dataclasses.replace(
            tracking.beyondmimic_cfg(),
            body_names=tuple(self.bodies),
            anchor_body_name=self.anchor,
            rewards={name: term for name, term in self.rewards if term},
            terminations={name: term for name, term in self.terminations if term},
            policy_observations=policy,
            critic_observations=critic,
            episode_length_s=self.episode_length_s,
            reset_noise=self.start_noise,
        )

    def runner_cfg(self) -> dict[str, object]:
        """For rsl-rl's OnPolicyRunner."""
        algorithm = self.ppo.model_dump()
        network = {"class_name": "MLPModel", "activation": algorithm.pop("activation"), "obs_normalization": True}
        distribution = {"class_name": "GaussianDistribution", "init_std": algorithm.pop("init_std")}
        return {
            "num_steps_per_env": algorithm.pop("num_steps_per_env"),
            "obs_groups": {"actor": ["policy"], "critic": ["critic"]},
            "actor": {**network, "hidden_dims": algorithm.pop("actor_hidden_dims"), "distribution_cfg": distribution},
            "critic": {**network, "hidden_dims": algorithm.pop("critic_hidden_dims")},
            "algorithm": {"class_name": "PPO", **algorithm},
        }


def read_layer(path: Path) -> Layer:
    given = read_yaml(path)
    if not isinstance(given, dict | None):
        raise ValueError(f"{path}: expected keys with their settings, got {type(given).__name__}")
    layer = dict(given or {})
    if (version := layer.get("format_version", FORMAT_VERSION)) != FORMAT_VERSION:
        raise ValueError(f"{path}: it has format {version}, and this release reads {FORMAT_VERSION}")
    if isinstance(rewards := layer.get("rewards"), dict):  # a number alone is the weight
        layer["rewards"] = {
            name: each if isinstance(each, dict | None) else {"weight": each} for name, each in rewards.items()
        }
    return layer


def settings_from(layers: Sequence[Layer], body_names: Sequence[str], source: object) -> Settings:
    """BeyondMimic's task for a robot with these bodies, under the layers. `source` starts an error's message."""
    chosen: Layer = {}
    for layer in layers:
        chosen = _merged(chosen, layer)
    try:
        settings = Settings.model_validate(_merged(_published_task(body_names, chosen), chosen))
    except pydantic.ValidationError as error:
        raise ValueError(f"{source}: {'; '.join(map(_complaint, error.errors()))}") from None
    for key, given, taken in _side_by_side(chosen, settings.plain()):
        if isinstance(given, bool) and not isinstance(taken, bool):
            raise ValueError(f"{source}: {key}: expected a number, and not true or false")
    return settings


def differing_keys(ours: object, theirs: object) -> Iterator[str]:
    return (key for key, our_value, their_value in _side_by_side(ours, theirs) if our_value != their_value)


def _side_by_side(first: object, second: object, path: str = "") -> Iterator[tuple[str, object, object]]:
    """Each setting's dotted key, and its value in both, with None where one lacks it."""
    if isinstance(first, dict) and isinstance(second, dict):
        for key in first | second:
            yield from _side_by_side(first.get(key), second.get(key), f"{path}.{key}" if path else key)
    else:
        yield path, first, second


def _merged(under: Layer, over: Layer) -> Layer:
    def value(key: str) -> object:
        is_section = isinstance(under.get(key), dict) and isinstance(over[key], dict) and key not in _WHOLE
        return _merged(under[key], over[key]) if is_section else over[key]

    return {**under, **{key: value(key) for key in over}}


def _published_task(body_names: Sequence[str], chosen: Layer) -> Layer:
    """What depends on the tracked bodies or on the anchor follows those that are `chosen`."""
    cfg = tracking.beyondmimic_cfg(body_names)
    bodies, anchor = chosen.get("bodies", cfg.body_names), chosen.get("anchor", cfg.anchor_body_name)
    terminations = {name: dataclasses.asdict(term) for name, term in cfg.terminations.items()}
    tracked = expand(list(map(str, bodies)), body_names, "body") if isinstance(bodies, list | tuple) else body_names
    if body_names[0] not in tracked:
        raise ValueError(f"bodies: expected the robot's base, {body_names[0]!r}, among them")
    if not has_all(G1_EXTREMITIES, tracked):
        terminations["bad_body_z"]["body_names"] = None

    def group(observations: Sequence[tracking.ObservationCfg | str]) -> list[object]:
        return [each if isinstance(each, str) else {"name": each.name, "noise": each.noise} for each in observations]

    return {
        "bodies": bodies,
        "anchor": anchor,
        "episode_length_s": cfg.episode_length_s,
        "rewards": {name: dataclasses.asdict(term) for name, term in cfg.rewards.items()},
        "terminations": terminations,
        "observations": {"policy": group(cfg.policy_observations), "critic": group(cfg.critic_observations)},
        "start_noise": vars(cfg.reset_noise),
        "randomization": {
            "push_interval_s": (1.0, 3.0),
            "push_velocity": (0.5, 0.5, 0.2),
            "push_angular_velocity": (0.52, 0.52, 0.78),
            "friction": (0.3, 1.2),
            "com_offset": (0.025, 0.05, 0.05),
            "com_body_names": [anchor],
            "encoder_bias": (-0.01, 0.01),
        },
    }


def _complaint(error: Mapping[str, Any]) -> str:
    key = ".".join(map(str, error["loc"]))
    if error["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
        return f"{key}: there is no such setting"
    return f"{key}: {error['msg']}" + ("" if error["type"] == "missing" else f", got {error['input']!r}")
