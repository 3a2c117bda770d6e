"""motrix-native run."""

import argparse
import contextlib
import json
import time

from .. import sim
from . import _playback, _plot, _video
from ._outputs import refuse_overwriting
from ._report import RunStatistics, show


def main(args: argparse.Namespace) -> int:
    if args.plot:
        _plot.check_target(args.plot)
    if args.video:
        _video.check_target(args.video)
    refuse_overwriting({"--plot": args.plot, "--video": args.video}, args.motion or (), args)
    model = _playback.model_of(args)
    clip, render_mode = _playback.clip_of(args, model), "rgb_array" if args.video else None
    env, act = _playback.playing_env(args, model, clip, args.envs, render_mode=render_mode, autoreset="same_step")
    with contextlib.closing(env):
        statistics = RunStatistics(env, args.steps)
        report = statistics.report(_play(args, env, act, statistics))
    if args.json:
        print(json.dumps({"format_version": 1, **report}))
    else:
        show(report)
    if args.plot:
        state = _playback.action_state(env)
        statistics.draw(args.plot, (state.delay_lo, state.delay_hi))
    return 0


def _play(args: argparse.Namespace, env: sim.TrackingEnv, act: _playback.Act, statistics: RunStatistics) -> float:
    """The seconds that the steps took, without the drawing."""
    from rich.console import Console
    from rich.progress import track

    observations, _ = env.reset()
    env.render([0])  # a machine with no GL fails here, before the progress bar
    seconds = 0.0
    with _video.recording(args.video, 1 / env.ctrl_dt) if args.video else contextlib.nullcontext() as add_picture:
        for step in track(range(args.steps), "Stepping", console=Console(stderr=True), disable=args.json):
            started, frames = time.perf_counter(), env.tracking.frames.copy()
            observations = env.step(act(observations, frames))[0]
            statistics.add(step, frames)
            seconds += time.perf_counter() - started
            if add_picture and (pictures := env.render([0])):
                add_picture(pictures[0])
    return seconds
