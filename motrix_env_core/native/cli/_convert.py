"""motrix-native convert."""

import argparse
import warnings

from .._clips.inspect import is_table
from .._clips.npz import unread_keys
from .._model.loading import own_model
from ..motion import ClipWarning, load_clip, save_clip
from ._outputs import refuse_overwriting
from ._parser import clip_options


def main(args: argparse.Namespace) -> int:
    layout = args.layout or ("csv" if args.output.lower().endswith(".csv") else "mjlab")
    suffix = ".csv" if layout == "csv" else ".npz"
    if not args.output.lower().endswith(suffix):
        raise ValueError(f"{args.output}: expected a name that ends in {suffix}, for the {layout} layout")
    refuse_overwriting({"the output": args.output}, [args.clip], args)
    model = own_model(args.model)
    clip = load_clip(args.clip, model, **clip_options(args))
    for file in clip.clip_names:
        if not is_table(file) and (lost := unread_keys(file)):
            warnings.warn(f"{file}: {', '.join(lost)} will not be in {args.output}", ClipWarning, stacklevel=1)
    save_clip(args.output, clip, layout, model=model)
    print(f"{args.output}: {clip.num_frames} frames at {clip.fps:g} fps, {layout} layout")
    return 0
