"""Writing files, and reading checkpoints back."""
