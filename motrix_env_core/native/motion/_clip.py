"""Where a pickle made with 0.1 looks for the class."""

from .._clips.clip import Clip as Clip
