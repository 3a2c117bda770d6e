"""Ours against UniLab's Numba on 1, 2, 4 ... all cores, with cold caches. Run it on the machine that you train on."""

import numba
import numpy as np

import motrix_env_core.native as native
from motrix_env_core.native import kernels

from . import peers, step_peers
from .timing import Report, race
from .workload import Workload

if __name__ == "__main__":
    load, spill, cores = Workload(8192), np.zeros(2**26, np.float32), numba.config.NUMBA_NUM_THREADS
    step, theirs = load.tracking_step(), peers.unilab()
    races = {
        "five terms": [peers.five_terms(module, load.reference, load.actual) for module in (kernels, theirs)],
        "one-pass step": [
            load.replay(step, advance)
            for advance in (step.step, step_peers.UniLabsWay(step, load.clip, load.limits, load.defaults))
        ],
    }
    numba.set_num_threads(cores)  # starts the layer, which has no name before that
    report = Report("threads", cores=cores, layer=numba.threading_layer())
    for count in sorted({cores, *(2**power for power in range(cores.bit_length()))}):
        native.set_num_threads(count)
        numba.set_num_threads(count)
        for title, (ours, host) in races.items():
            times = race({"ours": ours, "UniLab": host}, 21, before=lambda: np.add(spill, 1, spill))
            report.add(f"{title}, {count} threads each", times)
