"""motrix-native train."""

import argparse
import contextlib
import math
import sys
import warnings
from pathlib import Path

from ..hosts import training  # isort: skip  # first, since its error names the extra to install

from .. import sim
from .._model.robot import Robot
from .._process.cpus import usable_cpus
from .._storage.checkpoints import OtherSettings
from ..hosts import training_checkpoint
from ..hosts.training_checkpoint import Checkpoint
from . import _log_folder, _playback, _resuming, _settings
from ._settings import Layer, Settings


def main(args: argparse.Namespace) -> int:
    checkpoint, policy = args.log_dir / training.CHECKPOINT, args.log_dir / training.POLICY
    resume: Path | None = checkpoint if args.resume is True else args.resume
    resumed = training_checkpoint.read(resume) if resume else None
    # The command of a fine-tuning run still has its --init when it is resumed.
    learner = resumed or (training_checkpoint.read(args.init) if args.init else None)
    _log_folder.refuse_to_overwrite(args.log_dir, resume)
    model = _playback.model_of(args)
    settings = _settings_of(args, Robot(model), resumed, learner)
    with training.process_group() as rank, contextlib.ExitStack() as stack:
        env = stack.enter_context(contextlib.closing(_make_env(args, model, settings, resumed, rank)))
        runner = training.Runner(
            training.LoggingEnv(env), settings.runner_cfg(), settings.plain(), args.log_dir, rank, settings.seed
        )
        if resumed:
            _resume(runner, resumed, rank, checks_seed=args.seed is not None)
        elif learner:
            _start_from(runner, learner, env)
        if rank.number == 0:
            stack.enter_context(_log_folder.claimed(args.log_dir, resume, settings))
            if env.untuned_reason:
                print(f"Physics not tuned: {env.untuned_reason}")
        try:
            runner.train(args.iterations, has_episodes=bool(resumed and resumed.shards))
        except KeyboardInterrupt:
            if rank.number == 0 and checkpoint.exists():
                print(f"motrix-native: add --resume to go on from {checkpoint}", file=sys.stderr)
            raise
        if rank.number == 0:
            print(f"Wrote {policy} and {checkpoint}")
    return 0


def _flags(args: argparse.Namespace) -> Layer:
    def given(*names: str) -> dict[str, object]:
        return {name: value for name in names if (value := getattr(args, name)) is not None}

    servos = given("stiffness", "damping", "effort_limit")
    return given("envs", "seed", "ctrl_dt", "sim_dt", "delay", "tune_physics") | ({"servos": servos} if servos else {})


def _settings_of(
    args: argparse.Namespace, robot: Robot, resumed: Checkpoint | None, learner: Checkpoint | None
) -> Settings:
    body_names = robot.body_names
    stored: Layer = {}
    if learner:
        stored = (
            _resuming.settings_of_run(learner) if resumed else _resuming.settings_of_learner(learner, robot.joint_names)
        )
    layers = [stored, _settings.read_layer(args.config) if args.config else {}, _flags(args)]
    settings = _settings.settings_from(layers, body_names, args.config or "the settings")
    if resumed and resumed.shards:
        ours, theirs = settings.plain(), _settings.settings_from([stored], body_names, resumed.path).plain()
        if resumed.settings is None:  # the env will tell whether these were its own
            theirs |= {key: ours[key] for key in ("seed", "servos", "tune_physics")}
            theirs["sim_dt"] = ours["sim_dt"] if math.isclose(ours["sim_dt"], theirs["sim_dt"], rel_tol=1e-6) else None
        if keys := list(_settings.differing_keys(ours, theirs)):
            raise _resuming.refusal(resumed, keys)
    elif learner:
        _warn_of_other_meanings(learner, stored, settings)
    if settings.envs * settings.ppo.num_steps_per_env < 2 * settings.ppo.num_mini_batches:
        raise ValueError("ppo.num_mini_batches: expected at least two steps of an env for each")
    return settings


def _warn_of_other_meanings(learner: Checkpoint, stored: Layer, settings: Settings) -> None:
    if not learner.shards:
        message = f"it does not say how it was trained, so we assume our task and {settings.ppo.activation} layers"
        warnings.warn(f"{learner.path}: {message}", stacklevel=1)
    ours = settings.plain()
    chosen = {key: ours[key] for key in stored} | {"ppo": {key: ours["ppo"][key] for key in stored["ppo"]}}
    keys = [
        key.partition(".")[0] if key.startswith("default_pose") else key
        for key in _settings.differing_keys(chosen, stored)
    ]
    if "ppo.init_std" in keys:
        raise ValueError(f"ppo.init_std: it would have no effect, since {learner.path} has learnt its own")
    if keys:
        changed = _resuming.as_flags(keys)
        warnings.warn(
            f"{learner.path} has learnt with other settings, and may do badly at first: {changed}", stacklevel=1
        )


def _make_env(
    args: argparse.Namespace, model: object, settings: Settings, resumed: Checkpoint | None, rank: training.Rank
) -> sim.TrackingEnv:
    """This rank's shard of the envs."""
    if settings.envs < rank.total:
        raise ValueError(f"--envs: expected at least one for each of the {rank.total} ranks, got {settings.envs}")
    first, end = (settings.envs * number // rank.total for number in (rank.number, rank.number + 1))
    args.ctrl_dt = settings.ctrl_dt
    if args.motion and args.resample is None:  # a clip that is trained on should keep its speed
        args.resample = 1 / settings.ctrl_dt
    tuning: bool | tuple[str, ...] = settings.tune_physics
    if tuning and resumed and resumed.shards:  # our rules may have changed since
        tuning = tuple(resumed.env_settings()["tuned physics"])
    return sim.TrackingEnv(
        model,
        _playback.clip_of(args, model),
        end - first,
        settings.seed,
        settings.ctrl_dt,
        settings.sim_dt,
        cfg=settings.tracking_cfg(),
        default_pose=settings.default_pose,
        contact_body_names=settings.contact_bodies,
        randomization=settings.randomization,
        servos=settings.servos,
        delay=settings.delay,
        tune_physics=tuning,
        num_threads=args.threads or max(usable_cpus() // rank.on_this_machine, 1),
        first_env_id=first,
        reduce_failures=training.sum_over_ranks,
        autoreset="same_step",
        copy=False,
        derived_fields=False,
    )


def _resume(runner: training.Runner, checkpoint: Checkpoint, rank: training.Rank, *, checks_seed: bool) -> None:
    if not checkpoint.shards:
        warnings.warn(
            f"{checkpoint.path} holds the learner alone, so the envs and the sampler start anew", stacklevel=1
        )
    elif len(checkpoint.shards) != rank.total:
        raise _resuming.refusal(checkpoint, ["ranks"])
    elif checks_seed and not runner.has_seed_of(checkpoint):  # format 1 has only the streams that came from it
        raise _resuming.refusal(checkpoint, ["seed"])
    else:
        try:
            runner.load_envs(checkpoint)
        except OtherSettings as error:
            raise _resuming.refusal(checkpoint, error.keys) from None
    runner.load_learner(checkpoint, keeps_rate=True)
    runner.current_learning_iteration = checkpoint.iteration


def _start_from(runner: training.Runner, checkpoint: Checkpoint, env: sim.TrackingEnv) -> None:
    if checkpoint.shards and checkpoint.env_settings()["joint_names"] != list(env.tracking.cfg.joint_names or ()):
        raise ValueError(f"{checkpoint.path}: it was trained on other joints than this model's, or in another order")
    runner.load_learner(checkpoint, keeps_rate=False)
