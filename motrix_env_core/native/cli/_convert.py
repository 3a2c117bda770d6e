"""motrix-native convert."""

import argparse

from ..motion import load_clip, save_clip
from ..sim._physics import own_model
from ._parser import clip_options


def main(args: argparse.Namespace) -> int:
    if args.output.suffix != ".npz":
        raise ValueError(f"{args.output}: expected a name that ends in .npz")
    clip = load_clip(args.clip, own_model(args.model), **clip_options(args))
    save_clip(args.output, clip, args.layout)
    print(f"{args.output}: {clip.num_frames} frames at {clip.fps:g} fps, {args.layout} layout")
    return 0
