"""The command's arguments."""

import argparse
import contextlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .._clips.velocities import POINTS
from .._clips.write import LAYOUTS


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a positive integer, got {text!r}")
    return int(text)


def _tolerance(text: str) -> float:
    with contextlib.suppress(ValueError):
        if 0 <= float(text) < 1:
            return float(text)
    raise argparse.ArgumentTypeError(f"expected a number from 0 up to 1, got {text!r}")


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def _by_joint(text: str) -> float | dict[str, float]:
    try:
        if "=" not in text:
            return float(text)
        return {name.strip(): float(value) for name, value in (entry.rsplit("=", 1) for entry in text.split(","))}
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected a number or JOINT=number,..., got {text!r}") from None


def _add_clip_options(parser: argparse.ArgumentParser, *, changes: bool) -> None:
    group = parser.add_argument_group("reading the clip (the layout is found unless you give it)")
    group.add_argument("--fps", type=float, help="the frame rate of a CSV clip with no time column")
    for axis in ("joint", "body"):
        group.add_argument(f"--{axis}-order", metavar="ORDER", help="model, breadth_first, or names with commas")
    group.add_argument("--world-row", action=argparse.BooleanOptionalAction, help="whether body 0 is the world")
    group.add_argument("--quaternion-order", choices=("wxyz", "xyzw"))
    group.add_argument("--velocity-point", choices=POINTS)
    group.add_argument(
        "--tolerance", type=float, help="the kinematic error allowed, in metres (0.05, with a warning over 0.005)"
    )
    if changes:
        group.add_argument("--resample", type=float, metavar="FPS", help="resample to this rate")
        group.add_argument("--keep-velocities", action="store_true", help="even if they disagree with the poses")


def clip_options(args: argparse.Namespace) -> dict[str, Any]:
    """The keywords of load_clip."""
    names = ("fps", "world_row", "quaternion_order", "velocity_point", "tolerance")
    options = {name: getattr(args, name) for name in names}
    for name in ("joint_order", "body_order"):
        order = getattr(args, name)
        options[name] = order.split(",") if order and "," in order else order
    if "resample" in args:
        options.update(resample_fps=args.resample, keep_velocities=args.keep_velocities)
    return options


def parse_arguments(argv: Sequence[str] | None) -> argparse.Namespace:
    """Overrides and clips may also follow the options, where argparse no longer expects any."""
    parser = make_parser()
    args, others = parser.parse_known_args(argv)
    if listed := {"compare": "overrides", "check": "clip"}.get(args.command):
        setattr(args, listed, [*getattr(args, listed), *[each for each in others if not each.startswith("-")]])
        others = [each for each in others if each.startswith("-")]
    if others:
        parser.error(f"unrecognized arguments: {' '.join(others)}")
    return args


def _add_env_options(parser: argparse.ArgumentParser, *, plays: bool) -> None:
    """`plays` is for a command that takes a policy, which then supplies the defaults."""
    default = "default: the policy's, or" if plays else "default:"
    parser.add_argument("--model", metavar="X.xml", help="default: a built-in humanoid")
    parser.add_argument("--motion", nargs="+", metavar="CLIP", help="files or folders")
    if plays:
        parser.add_argument("--policy", metavar="X.onnx", help="default: send the clip's joint angles")
        parser.add_argument("--deploy", metavar="deploy.yaml", help="the description of a unitree_rl_lab policy")
        parser.add_argument(
            "--bodies", type=_names, metavar="A,B,...", help="the tracked bodies; default: the policy's"
        )
        parser.add_argument("--anchor", metavar="BODY", help="the anchor body; default: the policy's")
    parser.add_argument("--delay", type=int, nargs=2, metavar=("LO", "HI"), help=f"in control steps; {default} 0 0")
    parser.add_argument("--ctrl-dt", type=float, help=f"{default} 0.02")
    parser.add_argument("--sim-dt", type=float, help=f"{default} 0.005")
    parser.add_argument("--threads", type=_count, metavar="N", help="for the physics; default: one for each usable CPU")
    parser.add_argument("--seed", type=int, default=0 if plays else None, help="default: 0")
    _add_tuning(parser, is_usual=not plays)
    servos = parser.add_argument_group("servos (each takes a number, or JOINT=number,... where JOINT may be a pattern)")
    for name in ("stiffness", "damping", "effort-limit"):
        servos.add_argument(f"--{name}", type=_by_joint, metavar="X", help=f"{default} the model's")
    _add_clip_options(parser, changes=True)


def _add_tuning(parser: argparse.ArgumentParser, *, is_usual: bool) -> None:
    usual = "on" if is_usual else "off, unless MOTRIX_NATIVE_PHYSICS is tuned"
    text = f"set the MuJoCo options that make the model faster; default: {usual}"
    parser.add_argument("--tune-physics", action=argparse.BooleanOptionalAction, help=text)


def _add_size(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--envs", type=_count, default=256, metavar="N", help="default: 256")
    parser.add_argument("--steps", type=_count, default=100, metavar="N", help="default: 100")


def _add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def _add_plot(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--plot", type=Path, metavar="out.png", help="draw the figures")


def _define_run(parser: argparse.ArgumentParser) -> None:
    _add_size(parser)
    _add_env_options(parser, plays=True)
    _add_json(parser)
    _add_plot(parser)
    parser.add_argument("--video", type=Path, metavar="out.mp4", help="film the first env, with the clip as a ghost")


def _define_train(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--config", type=Path, metavar="X.yaml", help="the task and PPO; the flags take precedence")
    parser.add_argument("--envs", type=_count, metavar="N", help="across all ranks; default: 256")
    parser.add_argument("--iterations", type=_count, default=200, metavar="N", help="how many more; default: 200")
    parser.add_argument("--log-dir", type=Path, default=Path("logs"), metavar="FOLDER", help="default: logs")
    text = "go on from a checkpoint; without a name, from the one in the log folder"
    parser.add_argument("--resume", type=Path, nargs="?", const=True, metavar="X.pt", help=text)
    parser.add_argument("--init", type=Path, metavar="X.pt", help="start a new run from this checkpoint's learner")
    _add_env_options(parser, plays=False)


def _define_evaluate(parser: argparse.ArgumentParser) -> None:
    text = "play each clip N times under randomisation; default: once, without it"
    parser.add_argument("--repeats", type=_count, metavar="N", help=text)
    _add_env_options(parser, plays=True)
    _add_json(parser)
    _add_plot(parser)
    parser.add_argument("--csv", type=Path, metavar="out.csv", help="write a row for each clip")


def _define_compare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("host", choices=("motrixlab", "unilab"), metavar="HOST", help="motrixlab or unilab")
    parser.add_argument("task", metavar="TASK", help="such as g1-wbt-dance, or for UniLab g1_walk_flat/mujoco")
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE", help="changes to the task's config")
    text = "a module that registers the task"
    parser.add_argument("--import", dest="modules", action="append", default=[], metavar="MODULE", help=text)
    text = "run the swapped side of a MotrixLab task on this simulator, such as mujoco-batch, and compare statistics"
    parser.add_argument("--sim", metavar="NAME", help=text)
    text = "judge only this term, or those that match a pattern such as 'rewards.*'"
    parser.add_argument("--term", dest="terms", action="append", default=[], metavar="NAME", help=text)
    parser.add_argument("--tolerance", type=_tolerance, metavar="X", help="relative plus absolute; default: 1e-5")
    _add_size(parser)
    _add_tuning(parser, is_usual=False)
    _add_json(parser)


def _define_check(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("clip", nargs="+", metavar="CLIP", help="files or folders")
    parser.add_argument("--model", metavar="X.xml", required=True)
    _add_json(parser)
    _add_plot(parser)
    parser.add_argument("--video", type=Path, metavar="out.mp4", help="film the clip")
    _add_clip_options(parser, changes=False)


def _define_convert(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("clip", metavar="CLIP")
    parser.add_argument("--model", metavar="X.xml", required=True)
    parser.add_argument("output", metavar="OUT.npz|OUT.csv")
    parser.add_argument("--layout", choices=LAYOUTS, help="default: mjlab, or csv for a name that ends so")
    _add_clip_options(parser, changes=True)


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="motrix-native", description="C kernels for humanoid motion tracking.")
    add = parser.add_subparsers(dest="command", required=True).add_parser
    add("info", help="print the version, instruction sets and threads")
    _define_run(add("run", help="step a batch of robots in MuJoCo, and score them against a clip"))
    _define_train(add("train", help="train a tracking policy with rsl-rl's PPO, and export it"))
    _define_evaluate(add("evaluate", help="play a policy over each clip, and report its success and errors"))
    _define_compare(add("compare", help="run a host's task as stock and in C, and compare numbers and times"))
    _define_check(add("check", help="report a clip's layout and defects"))
    _define_convert(add("convert", help="write a clip in another layout"))
    return parser
