"""motrix-native train."""

import argparse
import contextlib
import sys
from typing import Any

from .. import sim
from .._process.cpus import usable_cpus
from ..hosts import training
from ..hosts.rsl_rl import RslEnv, export_policy
from ..tracking import beyondmimic_cfg
from . import _playback


def main(args: argparse.Namespace) -> int:
    checkpoint, export = args.log_dir / "checkpoint.pt", args.log_dir / "policy.onnx"
    resume = checkpoint if args.resume is True else args.resume
    if checkpoint.exists() and not (resume and resume.resolve() == checkpoint.resolve()):
        raise ValueError(f"{checkpoint} would be overwritten: give --resume to go on from it, or another --log-dir")
    if resume:
        resume.stat()
    with training.process_group() as rank, contextlib.closing(_make_env(args, rank)) as env:
        runner = training.Runner(RslEnv(env), checkpoint, rank, args.seed)
        if resume:
            runner.resume(resume)
        try:
            runner.train(args.iterations, is_resumed=bool(resume))
        except KeyboardInterrupt:
            if rank.number == 0 and checkpoint.exists():
                print(f"motrix-native: add --resume to go on from {checkpoint}", file=sys.stderr)
            raise
        if rank.number == 0:
            export_policy(runner, export)
            print(f"Wrote {export} and {checkpoint}")
    return 0


def _make_env(args: argparse.Namespace, rank: training.Rank) -> sim.TrackingEnv:
    """This rank's shard of the envs."""
    if args.envs < rank.total:
        raise ValueError(f"--envs: expected at least one for each of the {rank.total} ranks, got {args.envs}")
    first, end = (args.envs * number // rank.total for number in (rank.number, rank.number + 1))
    model = _playback.model_of(args)
    if args.motion and args.resample is None:  # a clip that is trained on should keep its speed
        args.resample = 1 / _playback.ctrl_dt_of(args)
    clip = _playback.clip_of(args, model)
    options: dict[str, Any] = _playback.env_options(args) | {
        "num_threads": args.threads or max(usable_cpus() // rank.on_this_machine, 1),
        "first_env_id": first,
        "reduce_failures": training.sum_over_ranks,
        "autoreset": "same_step",
    }
    return sim.TrackingEnv(model, clip, end - first, cfg=beyondmimic_cfg(clip.body_names), **options)
