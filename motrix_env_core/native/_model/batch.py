"""A MuJoCo batch whose threads fit the process, and do not hang a forked child."""

import ctypes
import os
import weakref
from typing import Any

import numpy as np

from .._config.checks import whole_number
from .._process.cpus import usable_cpus
from .mujoco import mujoco

_threaded: "weakref.WeakSet[Any]" = weakref.WeakSet()
_left_without_threads: "weakref.WeakSet[Any]" = weakref.WeakSet()


def make_batch(model: Any, num_envs: int, num_threads: int | None) -> Any:
    from mujoco.batch import Batch  # only here, so that the rest of the package works with any MuJoCo

    threads = usable_cpus() if num_threads is None else whole_number("num_threads", num_threads, 1, 4096)
    # these features keep state outside the batch's rows
    stateful = sum(int(getattr(mujoco.mjtEnableBit, f"mjENBL_{name}", 0)) for name in ("SLEEP", "IPC"))
    persistent = bool(model.opt.enableflags & stateful or np.any(getattr(model, "flex_ipc", False)))
    batch = Batch(model, num_envs, min(threads, num_envs), persistent=persistent)
    if batch.nthread > 1:
        _threaded.add(batch)
    return batch


def refuse_if_forked(batch: Any) -> None:
    if batch in _left_without_threads:
        raise RuntimeError(
            "this env was made before a fork, and its physics threads stayed in the parent. "
            "Make it in the child, or with one thread (num_threads=1 in a TrackingEnv)"
        )


def _disown_batches() -> None:
    for batch in _threaded:
        _left_without_threads.add(batch)
        # Its destructor would wait for ever for threads that the child does not have, at the latest on exit.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(batch))


os.register_at_fork(after_in_child=_disown_batches)
