import os
import sys
import tempfile
from pathlib import Path

import pytest

from motrix_env_core.native.hosts import motrixlab

# before Numba is imported, and inherited by the processes that tests start
_cache = tempfile.TemporaryDirectory()
os.environ.setdefault("NUMBA_CACHE_DIR", _cache.name)
_paths = [str(Path(__file__).parent / "tasks"), str(Path(__file__).parents[2])]
os.environ["PYTHONPATH"] = os.pathsep.join(_paths)
sys.path[:0] = _paths


@pytest.fixture(autouse=True)
def clean_host():
    yield
    motrixlab.uninstall()
