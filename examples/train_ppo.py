"""Trains a tracking policy with rsl-rl's PPO, and exports it. Needs the package's `train` extra."""

import argparse
from collections.abc import Sequence
from pathlib import Path

import mujoco
from rsl_rl.runners import OnPolicyRunner

from motrix_env_core.native import motion, sim, tracking
from motrix_env_core.native.hosts.rsl_rl import RslEnv, export_policy


def make_env(
    envs: int, model: str | None, clips: Sequence[str] | None, fps: float | None, servos: sim.ServoCfg | None
) -> sim.TrackingEnv:
    robot = mujoco.MjModel.from_xml_path(model) if model else sim.humanoid_model()
    clip = motion.load_clip(clips, robot, fps=fps, resample_fps=50) if clips else sim.humanoid_clip(robot, fps=50)
    return sim.TrackingEnv(
        model or robot,  # given a path, the env adds the sensor that makes contacts cheap to read
        clip,
        envs,
        cfg=tracking.beyondmimic_cfg(clip.body_names),
        servos=servos,
        autoreset="same_step",
        copy=False,
        derived_fields=False,
    )


def train(
    envs: int,
    iterations: int,
    log_dir: str | None = None,
    *,
    model: str | None = None,
    clips: Sequence[str] | None = None,
    fps: float | None = None,
    servos: sim.ServoCfg | None = None,
    resume: str | None = None,
) -> OnPolicyRunner:
    network = {"class_name": "MLPModel", "hidden_dims": [256, 128], "obs_normalization": True}
    cfg = {
        "num_steps_per_env": 24,
        "save_interval": 100,
        "obs_groups": {"actor": ["policy"], "critic": ["critic"]},
        # The divergence is summed over the joints. With rsl-rl's 0.01, the learning rate stays at its floor.
        "algorithm": {"class_name": "PPO", "entropy_coef": 0.005, "desired_kl": 0.05},
        "actor": {**network, "distribution_cfg": {"class_name": "GaussianDistribution", "init_std": 0.5}},
        "critic": network,
    }
    runner = OnPolicyRunner(RslEnv(make_env(envs, model, clips, fps, servos)), cfg, log_dir)
    runner.logger.git_status_repos.clear()  # rsl-rl would copy the diff of any repository around it into the logs
    if resume:
        runner.load(resume)
    runner.learn(iterations, init_at_random_ep_len=True)
    return runner


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", metavar="X.xml", help="default: the built-in humanoid")
    parser.add_argument("--motion", dest="clips", nargs="+", metavar="CLIP", help="files or folders")
    parser.add_argument("--fps", type=float, help="the frame rate of CSV clips")
    parser.add_argument("--stiffness", type=float, help="for a model with torque motors")
    parser.add_argument("--damping", type=float)
    parser.add_argument("--resume", metavar="model_N.pt", help="a checkpoint from an earlier run's log folder")
    parser.add_argument("--envs", type=int, default=256)
    parser.add_argument("--iterations", type=int, default=200)
    parser.add_argument("--log-dir", default="logs")
    args = vars(parser.parse_args())
    if args["model"] and not args["clips"]:
        parser.error("--model needs --motion")
    gains = sim.ServoCfg(stiffness=args.pop("stiffness"), damping=args.pop("damping"))
    target = Path(args["log_dir"], "policy.onnx")
    export_policy(train(**args, servos=gains), target)
    print(f"Wrote {target}")
