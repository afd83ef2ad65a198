"""Draws the curves of a benchmark run, as SVG files."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

Medians = dict[str, dict[str, float]]  # setup -> figure -> value

# Text stays text, and the same data gives the same file.
matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "barempi"})


def points(figures: dict[str, float], prefix: str) -> list[tuple[float, float]]:
    return [(float(name.removeprefix(prefix)), value) for name, value in figures.items()
            if name.startswith(prefix)]


def draw(path: Path, x_label: str, y_label: str,
         curves: dict[str, list[tuple[float, float]]]) -> None:
    figure = Figure(figsize=(6.4, 3.6), layout="constrained")
    axes = figure.subplots()
    for place, (setup, curve) in enumerate(curves.items()):
        axes.loglog(*zip(*curve), label=setup, linewidth=2.5 if place == 0 else 1.2,
                    linestyle="--" if "without" in setup else "-")
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.minorticks_off()
    axes.grid(alpha=0.3)
    axes.legend(frameon=False)
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def draw_all(folder: Path, medians: Medians) -> None:
    latencies = {setup: points(figures, "latency_") for setup, figures in medians.items()}
    draw(folder / "latency.svg", "message (bytes)", "half a round trip (µs)", latencies)
    draw(folder / "bandwidth.svg", "message (bytes)", "ping-pong bandwidth (MB/s)",
         {setup: [(size, size / time) for size, time in curve]
          for setup, curve in latencies.items()})
    draw(folder / "noise.svg", "time for a fixed piece of work (µs)", "share that took longer (%)",
         {setup: [(time, 100 - percent) for percent, time in points(figures, "noise_")]
          for setup, figures in medians.items()})
