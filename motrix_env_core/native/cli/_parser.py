"""The command's arguments."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .._clips.velocities import POINTS
from .._clips.write import LAYOUTS


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a positive integer, got {text!r}")
    return int(text)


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
    """Overrides may also follow the options, where argparse no longer expects any."""
    parser = make_parser()
    args, others = parser.parse_known_args(argv)
    if args.command == "compare":
        args.overrides = [*args.overrides, *[each for each in others if not each.startswith("-")]]
        others = [each for each in others if each.startswith("-")]
    if others:
        parser.error(f"unrecognized arguments: {' '.join(others)}")
    return args


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="motrix-native", description="C kernels for humanoid motion tracking.")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("info", help="print the version, instruction sets and threads")

    run = commands.add_parser("run", help="step a batch of robots in MuJoCo, and score them against a clip")
    run.add_argument("--model", metavar="X.xml", help="default: a built-in humanoid")
    run.add_argument("--motion", nargs="+", metavar="CLIP", help="files or folders")
    run.add_argument("--policy", metavar="X.onnx", help="default: send the clip's joint angles")
    run.add_argument("--envs", type=_count, default=256, metavar="N", help="default: 256")
    run.add_argument("--steps", type=_count, default=100, metavar="N", help="default: 100")
    run.add_argument("--deploy", metavar="deploy.yaml", help="the description of a unitree_rl_lab policy")
    run.add_argument(
        "--delay", type=int, nargs=2, metavar=("LO", "HI"), help="in control steps; default: the policy's, or 0 0"
    )
    run.add_argument("--ctrl-dt", type=float, help="default: the policy's, or 0.02")
    run.add_argument("--sim-dt", type=float, help="default: the policy's, or 0.005")
    run.add_argument("--threads", type=_count, metavar="N", help="for the physics; default: one for each usable CPU")
    servos = run.add_argument_group("servos (each takes a number, or JOINT=number,... where JOINT may be a pattern)")
    for name in ("stiffness", "damping", "effort-limit"):
        servos.add_argument(f"--{name}", type=_by_joint, metavar="X", help="default: the policy's, or the model's")
    run.add_argument("--seed", type=int, default=0)

    compare = commands.add_parser("compare", help="run a host's task as stock and in C, and compare numbers and times")
    compare.add_argument("host", choices=("motrixlab", "unilab"), metavar="HOST", help="motrixlab or unilab")
    compare.add_argument("task", metavar="TASK", help="such as g1-wbt-dance, or for UniLab g1_walk_flat/mujoco")
    compare.add_argument("overrides", nargs="*", default=(), metavar="KEY=VALUE", help="changes to the task's config")
    compare.add_argument(
        "--import",
        dest="modules",
        action="append",
        default=[],
        metavar="MODULE",
        help="a module that registers the task",
    )
    compare.add_argument("--envs", type=_count, default=256, metavar="N", help="default: 256")
    compare.add_argument("--steps", type=_count, default=100, metavar="N", help="default: 100")

    check = commands.add_parser("check", help="report a clip's layout and defects")
    convert = commands.add_parser("convert", help="write a clip in another layout")
    for command in (check, convert):
        command.add_argument("clip", metavar="CLIP")
        command.add_argument("--model", metavar="X.xml", required=True)
    convert.add_argument("output", metavar="OUT.npz|OUT.csv")
    convert.add_argument("--layout", choices=LAYOUTS, help="default: mjlab, or csv for a name that ends so")
    for command in (run, check, compare):
        command.add_argument("--json", action="store_true", help="print one JSON object")
    for command in (run, compare):
        command.add_argument(
            "--tune-physics",
            action=argparse.BooleanOptionalAction,
            help="set the MuJoCo options that make the model faster; default: off, or MOTRIX_NATIVE_PHYSICS",
        )
    for command in (run, check):
        command.add_argument("--plot", type=Path, metavar="out.png", help="draw the figures over time")
    run.add_argument("--video", type=Path, metavar="out.mp4", help="film the first env, with the clip as a ghost")
    check.add_argument("--video", type=Path, metavar="out.mp4", help="film the clip")
    for command in (run, check, convert):
        _add_clip_options(command, changes=command is not check)
    return parser
