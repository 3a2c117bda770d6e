"""What a run takes over from a checkpoint, with `--resume` and with `--init`."""

from collections.abc import Iterable, Sequence

from ..hosts.training_checkpoint import Checkpoint
from ._settings import Layer

# Format 1 stored no settings, since only the flags could be chosen. These were the others, where ours now differ.
_OF_FORMAT_1: Layer = {
    "start_noise": {"soft_limit": 1.0},
    "randomization": None,
    "ppo": {"actor_hidden_dims": [256, 128], "critic_hidden_dims": [256, 128], "init_std": 0.5, "desired_kl": 0.05},
}
_WHAT_A_NETWORK_MEANS = "bodies", "anchor", "default_pose", "observations", "servos", "ctrl_dt", "sim_dt"
_FLAGS = {"clips": "--motion", "model": "--model", "joint_names": "--model", "ranks": "the number of ranks"}
_FLAGS |= {key: f"--{key.replace('_', '-')}" for key in ("envs", "seed", "ctrl_dt", "sim_dt", "delay", "tune_physics")}
_FLAGS |= {key: f"--{key.replace('_', '-')}" for key in ("stiffness", "damping", "effort_limit")}
_FLAGS |= {"tuned physics": "--tune-physics"}


def settings_of_run(checkpoint: Checkpoint) -> Layer:
    """As far as the checkpoint says. One of rsl-rl's own says only how large its networks are."""
    if checkpoint.settings is not None:
        return checkpoint.settings
    if not checkpoint.shards:
        return settings_of_learner(checkpoint, ())
    state = checkpoint.shards[0]["env"]
    return {
        **_OF_FORMAT_1,
        "envs": sum(len(shard["env"]["physics"]) for shard in checkpoint.shards),
        **_time_steps(checkpoint),
        "delay": [int(state[f"actions/joint_position/state/delay_{end}"]) for end in ("lo", "hi")],
    }


def _time_steps(checkpoint: Checkpoint) -> Layer:
    ctrl_dt, substeps = checkpoint.env_settings()["time steps"]
    return {"ctrl_dt": ctrl_dt, "sim_dt": ctrl_dt / substeps}


def settings_of_learner(checkpoint: Checkpoint, joint_names: Sequence[str]) -> Layer:
    """Those without which its networks would not fit, or their inputs and outputs would mean other things."""
    stored = dict(checkpoint.settings or (_time_steps(checkpoint) if checkpoint.shards else {}))
    if checkpoint.shards and len(angles := checkpoint.env_settings()["default_pose"]) == len(joint_names):
        stored["default_pose"] = dict(zip(joint_names, angles, strict=True))  # it may have been a keyframe's
    ppo: dict[str, object] = {f"{name}_hidden_dims": checkpoint.hidden_dims(name) for name in ("actor", "critic")}
    if isinstance(stored_ppo := stored.get("ppo"), dict):
        ppo |= {key: stored_ppo[key] for key in ("activation", "init_std")}
    return {"ppo": ppo, **{key: stored[key] for key in _WHAT_A_NETWORK_MEANS if key in stored}}


def as_flags(keys: Iterable[str]) -> str:
    """Where a user gives these settings."""
    names = (_FLAGS.get(key.removeprefix("servos.").partition(".")[0], f"{key} in --config") for key in keys)
    return ", ".join(dict.fromkeys(names))


def refusal(checkpoint: Checkpoint, keys: Iterable[str]) -> ValueError:
    """For a run that is not the checkpoint's in these settings."""
    return ValueError(
        f"{checkpoint.path}: --resume goes on with the run as it was, and this differs: {as_flags(keys)}. "
        f"To fine-tune with other settings, give --init {checkpoint.path} and another --log-dir"
    )
