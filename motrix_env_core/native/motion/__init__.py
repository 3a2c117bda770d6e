"""Reading motion clips, in every common layout, into one form."""

from .._clips.clip import Clip, ClipError, ClipWarning
from .._clips.load import load_clip
from .._clips.write import save_clip

__all__ = ["Clip", "ClipError", "ClipWarning", "load_clip", "save_clip"]
