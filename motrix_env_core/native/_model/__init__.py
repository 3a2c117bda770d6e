"""A robot in a MuJoCo model: loading it, its joints and bodies, and its physics options."""
