"""Reading, checking and writing clips, for `motion`, the env and the command."""
