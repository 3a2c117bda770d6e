"""python -m benchmarks.figure [FILE]: draws build/bench/five_terms.png from the JSON of benchmarks.kernels."""

import json
import sys
from pathlib import Path

from matplotlib.figure import Figure

from .timing import RESULTS

if __name__ == "__main__":
    results = json.loads(Path(sys.argv[1] if sys.argv[1:] else RESULTS / "kernels.json").read_text())
    rows = [row for row in results["rows"].values() if "envs" in row]
    figure = Figure(figsize=(8, 4.5), layout="constrained")
    axes = figure.subplots()
    for name in rows[0]["times"]:
        style = (
            {"color": "black", "linestyle": ":"}
            if name.startswith("reading")
            else {"marker": "o", "linewidth": 3 if name == "ours" else 1.2}
        )
        axes.loglog(
            [row["envs"] for row in rows],
            [1e6 * row["times"][name]["ms"] / row["envs"] for row in rows],
            label=name,
            **style,
        )
    axes.set(
        xlabel="envs",
        ylabel="ns per env (lower is faster)",
        title=f"The five terms, one thread: {results['cpu']}, {results['isa']}",
    )
    axes.grid(alpha=0.3)
    axes.legend(frameon=False)
    figure.savefig(RESULTS / "five_terms.png", dpi=100)
