"""UniLab's own g1_motion_tracking env, on the shared model and a converted clip in place of its downloads."""

import importlib.metadata
import importlib.util
from pathlib import Path

import mujoco
import numpy as np

import motrix_env_core.native as native
from tests import g1

IS_NUMBA = importlib.metadata.version("unilab") == "1.3.3"


def make_env(folder, envs, backend="mujoco"):
    from hydra import compose, initialize_config_dir
    from unilab.scripts import train_rsl_rl as train

    clip = Path(folder) / "clip.npz"
    if not clip.exists():
        model = mujoco.MjModel.from_xml_path(str(g1.MODEL))
        native.motion.save_clip(
            clip, native.motion.load_clip(g1.FOLDER / "M_ShortMove13.npz", model, resample_fps=50), "unilab"
        )
    configs = Path(importlib.util.find_spec("unilab").origin).parent / "conf/ppo"
    with initialize_config_dir(str(configs), version_base=None):
        cfg = compose("config", [f"task=g1_motion_tracking/{backend}"])
    cfg.env.scene.model_file = str(g1.MODEL)
    cfg.env.commands.motion.params.motion_file = str(clip)
    train.ensure_registries()
    overrides = {**train.build_ppo_env_cfg_override(cfg), "seed": 1}
    np.random.seed(0)
    env = train.create_env(cfg, num_envs=envs, env_cfg_override=overrides)
    env.init_state()
    return env
