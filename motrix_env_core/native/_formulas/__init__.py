"""Our own formulas, each for one env. They are traced, as a user's code is, and may also call `intrinsics`."""
