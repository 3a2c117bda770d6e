"""Our own stand-ins for MotrixLab's three tasks, at the real module paths, in the host's style."""
