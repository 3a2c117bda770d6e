"""Runs `motrix-native train`, in this process or in another."""

import contextlib
import os
import socket
import subprocess
import sys

import torch

from motrix_env_core.native import cli
from tests.process import ROOT

MODULE = "-m", "motrix_env_core.native.cli"
LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}


def train(folder, iterations, *options):
    return cli.main(["train", f"--iterations={iterations}", f"--log-dir={folder}", *map(str, options)])


def stored(folder):
    return torch.load(folder / "checkpoint.pt", weights_only=True)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name != ".lock"}


def two_ranks():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    return "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={port}"


@contextlib.contextmanager
def training(folder, *launch):
    """A run that has finished one iteration, and would go on for hours."""
    command = (
        sys.executable,
        "-u",
        *(launch or MODULE),
        "train",
        "--envs=8",
        "--iterations=100000",
        f"--log-dir={folder}",
    )
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "start_new_session": True}
    with subprocess.Popen(command, cwd=ROOT, env=os.environ | LOOPBACK, **options) as process:
        try:
            next(line for line in process.stdout if "Learning iteration" in line)
            yield process
        finally:
            process.terminate()
