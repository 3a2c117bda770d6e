"""Keeps a command's outputs off its inputs, and off each other."""

import argparse
import itertools
import os
from collections.abc import Iterator, Mapping, Sequence

from .._clips.files import files_below, is_report
from .._model.mujoco import mujoco
from .._types import StrPath


def refuse_overwriting(outputs: Mapping[str, StrPath | None], clips: Sequence[str], args: argparse.Namespace) -> None:
    """`outputs` has each path under its flag. `args` names the model, and perhaps a policy and a deploy file."""
    given = {flag: path for flag, path in outputs.items() if path}
    for (flag, path), (other_flag, other) in itertools.combinations(given.items(), 2):
        if _is_same_file(path, other):
            raise ValueError(f"{flag} {path} and {other_flag} {other} are one file: give each its own")
    for flag, path in given.items():
        for source, role in _inputs(clips, args) if os.path.exists(path) else ():
            if _is_same_file(path, source):
                raise ValueError(f"{flag}: {path} is {role}, and would be overwritten: choose another name")


def _is_same_file(a: StrPath, b: StrPath) -> bool:
    if os.path.exists(a) and os.path.exists(b):
        return os.path.samefile(a, b)
    return os.path.realpath(a) == os.path.realpath(b)


def _inputs(clips: Sequence[str], args: argparse.Namespace) -> Iterator[tuple[str, str]]:
    """Each file, and what it is to the user."""
    for clip in clips:
        if os.path.isdir(clip):
            # A file that is not read may still be a clip's source. Only a report of ours can be made again.
            yield from (
                (file, f"a file of the input folder {clip}") for file in files_below(clip) if not is_report(file)
            )
        else:
            yield clip, "one of the clips"
    if policy := getattr(args, "policy", None):
        yield policy, "the policy"
        yield f"{policy}.data", "the policy's weights"
    if deploy := getattr(args, "deploy", None):
        yield deploy, "the deploy file"
    if args.model:
        yield args.model, "the model"
        yield from ((file, "a file of the model") for file in _files_of_model(args.model))


def _files_of_model(path: str) -> list[str]:
    """Its includes, meshes, textures and height fields."""
    try:
        return [] if path.endswith(".mjb") else list(mujoco.mju_getXMLDependencies(path))
    except mujoco.FatalError:  # loading the model gives the better message, before anything is written
        return []
