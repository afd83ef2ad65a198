"""Measure BareMPI beside Linux with Open MPI and MPICH, in the same QEMU and the same run.

Prints a Markdown table of medians. The setups take turns, so that a busy spell on the host does not
fall on one alone. docs/performance.md has the method.
"""

import argparse
import contextlib
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from linux_guest import pin

HERE = Path(__file__).resolve().parent
BIN = HERE.parent / "build/bin"
OURS = "BareMPI"
MPIS = {"Open MPI": "openmpi", "MPICH": "mpich"}
ACROSS_NODES = ("pingpong_8B", "pingpong_64KiB", "stream_4MiB")
MORE_IS_BETTER = ("MB/s", "kmsg/s")

Figures = dict[tuple[str, str], float]  # (name, unit) -> value
Setups = dict[str, Callable[[], Figures]]


def run(*command: str | Path) -> str:
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if result.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{result.stdout}{result.stderr}")
    return result.stdout + result.stderr


def figures_in(text: str) -> Figures:
    rows = (line.split("\t") for line in text.splitlines() if line.count("\t") == 2)
    return {(name, unit): float(value) for name, value, unit in rows}


def on_linux(mpi: str, *words: str | Path) -> Figures:
    return figures_in(run(sys.executable, HERE / "linux_guest.py", "--mpi", mpi, *words))


@contextlib.contextmanager
def standing_nodes(work: Path, nodes: int, cores: int) -> Iterator[list[str | Path]]:
    """Yield the flags for mpirun. The nodes are like linux_guest's, and pinned like them."""
    flags: list[str | Path] = ["--hostfile", work / "hosts", "--key", work / "key"]
    machine = f"--nodes {nodes} --cores {cores} --memory 1G --accel tcg".split()
    with subprocess.Popen([BIN / "barempi", "up", *flags, *machine], text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as up:
        try:
            if not up.stdout or up.stdout.readline() != "ready\n":
                sys.exit("barempi up failed")
            pin(map(int, Path(f"/proc/{up.pid}/task/{up.pid}/children").read_text().split()))
            yield flags
        finally:
            up.terminate()


def on_our_nodes(work: Path, nodes: int, *figures: str) -> Figures:
    with standing_nodes(work, nodes, 2 // nodes) as flags:
        return figures_in(run(BIN / "mpirun", *flags, "-n", "2", work / "mpibench", *figures))


def our_hello(work: Path) -> Figures:
    def seconds(*flags: str | Path) -> float:
        start = time.monotonic()
        run(BIN / "mpirun", *flags, "-n", "2", work / "hello")
        return time.monotonic() - start

    cold = seconds("--cores", "2", "--memory", "1G", "--accel", "tcg")
    with standing_nodes(work, 1, 2) as flags:
        seconds(*flags)
        return {("cold_hello", "s"): cold, ("standing_hello", "s"): seconds(*flags)}


def linux_hello(mpi: str) -> Figures:
    figures = on_linux(mpi, HERE / "hello.c")
    return {("cold_hello", "s"): figures["total_s", "s"],
            ("standing_hello", "s"): figures["launch_s", "s"]}


def groups(work: Path) -> dict[str, Setups]:
    source = HERE / "mpibench.c"
    one: Setups = {OURS: partial(on_our_nodes, work, 1)}
    two: Setups = {OURS: partial(on_our_nodes, work, 2, *ACROSS_NODES)}
    start: Setups = {OURS: partial(our_hello, work)}
    for name, mpi in MPIS.items():
        one[name] = partial(on_linux, mpi, "--pin", source)
        one[f"{name} without CMA"] = partial(on_linux, mpi, "--pin", "--no-cma", source)
        two[name] = partial(on_linux, mpi, "--pin", "--nodes", "2", "--mtu", "1500", source,
                            *ACROSS_NODES)
        start[name] = partial(linux_hello, mpi)
    return {"one-node": one, "two-nodes": two, "start": start}


def compare(group: str, setups: Setups, rounds: int) -> None:
    samples: dict[tuple[str, str], dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for turn in range(rounds):
        for setup, measure in setups.items():
            print(f"{group}, round {turn + 1} of {rounds}: {setup}", file=sys.stderr)
            for figure, value in measure().items():
                samples[figure][setup].append(value)

    print(f"\n| {group} | BareMPI | its range | best peer | which | ratio |")
    print("|---|--:|--:|--:|---|--:|")
    for (name, unit), by_setup in samples.items():
        ours = by_setup.pop(OURS, None)
        if ours:
            peers = {setup: statistics.median(values) for setup, values in by_setup.items()}
            best = (max if unit in MORE_IS_BETTER else min)(peers, key=peers.__getitem__)
            median = statistics.median(ours)
            print(f"| `{name}` ({unit}) | {median:.4g} | {min(ours):.4g} to {max(ours):.4g} "
                  f"| {peers[best]:.4g} | {best} | {median / peers[best]:.2f} |", flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        known = groups(work)
        parser = argparse.ArgumentParser(prog="./run bench", description=__doc__)
        parser.add_argument("--rounds", type=int, default=5, help="(%(default)s)")
        parser.add_argument("--only", choices=known, action="append", help="one group of figures")
        args = parser.parse_args()
        for name in ("mpibench", "hello"):
            run(BIN / "mpicc", "-O2", HERE / f"{name}.c", "-o", work / name, "-lm")
        print("The ratio is BareMPI's figure over the best peer's: below 1 is ahead for a time, "
              "above 1 for a rate.")
        for group in args.only or known:
            compare(group, known[group], args.rounds)


if __name__ == "__main__":
    main()
