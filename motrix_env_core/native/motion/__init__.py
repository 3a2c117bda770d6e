"""Reading motion clips, in every common layout, into one form."""

from ._clip import Clip, ClipError, ClipWarning
from ._load import load_clip
from ._write import save_clip

__all__ = ["Clip", "ClipError", "ClipWarning", "load_clip", "save_clip"]
