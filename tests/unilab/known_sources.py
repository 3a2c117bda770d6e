"""Rebuilds the adapter's table of known sources.

`record FILE` runs in one release. It takes every function that the adapter reaches there as known, checks the swapped
envs against stock, and only then writes what it saw. `merge FILE...` writes the table from those records.

Agreement on a rollout does not prove that we mirror a function. Read each one that is new in the table's diff.
"""

import collections
import csv
import importlib.metadata
import json
import sys
import tempfile
from pathlib import Path
from unittest import mock

from motrix_env_core.native.hosts.unilab import _recognition

PACKAGES = {"unilab": "unilab", "unisim": "unisim-core"}
WALKING_TERMS = "tasks.locomotion", "bad_orientation"


def record(file):
    from . import rollout, task

    seen = set()
    left = () if task.RELEASE >= (1, 5) else WALKING_TERMS

    def releases_with(part, digest):
        if any(word in part for word in left):
            return frozenset()
        release = importlib.metadata.version(PACKAGES[part.partition(".")[0]])
        seen.add((part, digest, release))
        return frozenset([release])

    with mock.patch.object(_recognition, "releases_with", releases_with):
        for options in rollout.configs_of_this_release():
            with tempfile.TemporaryDirectory() as folder:
                rollout.print_outcome(rollout.compare(folder, steps=100, **options), options)
    Path(file).write_text(json.dumps(sorted(seen)))


def merge(*files):
    releases = collections.defaultdict(set)
    for file in files:
        for part, digest, release in json.loads(Path(file).read_text()):
            releases[part, digest].add(release)
    rows = [(part, " ".join(sorted(found)), digest) for (part, digest), found in releases.items()]
    with _recognition.TABLE.open("w", newline="") as table:
        csv.writer(table, lineterminator="\n").writerows([("part", "releases", "digest"), *sorted(rows)])


if __name__ == "__main__":
    {"record": record, "merge": merge}[sys.argv[1]](*sys.argv[2:])
