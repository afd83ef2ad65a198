"""The ways to take one round of figures between nodes: on BareMPI, and on its peers."""

import contextlib
import os
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from linux_guest import pin
from setups import BIN, HERE, MPIS, OURS, Figures, Setups, figures_in, on_linux, run
from switch import Switch, address_of, switch

QEMU = ("qemu-system-x86_64 -nodefaults -no-reboot -display none -serial stdio -machine q35 -m 1024"
        " -accel tcg,thread=multi -cpu max,-erms -name debug-threads=on")
MESSAGES = ("pingpong_8B", "pingpong_64KiB", "stream_4MiB", "rate_8B")
COLLECTIVES = ("barrier", "allreduce", "bcast")
# Two ranks, two proxies and two cards all run at once.
ACTIVITY = "compute" if len(os.sched_getaffinity(0)) >= 6 else "sleep"


@contextlib.contextmanager
def switched_nodes(work: Path, link: Switch, cores: int = 1) -> Iterator[list[str | Path]]:
    """Boot nodes from PC images, on linux_guest's network. Yield mpirun with its flags."""
    with contextlib.ExitStack() as cleanup:
        nodes = []
        for node in range(link.nodes):
            image = work / f"node{node}.iso"
            run(BIN / "barempi", "image", "--board", "pc", "--key", work / "key", "-o", image,
                "--address", f"{address_of(node)}/24")
            command = link.plug(node, [*QEMU.split(), "-smp", str(cores), "-cdrom", str(image)])
            nodes.append(cleanup.enter_context(subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)))
            cleanup.callback(nodes[-1].kill)
        for qemu in nodes:
            if not any(b" is at " in line for line in qemu.stdout or ()):
                sys.exit("a node did not boot")
        pin(qemu.pid for qemu in nodes)
        yield [*link.enter, BIN / "mpirun", "--key", work / "key", "--share", work,
               "-H", ",".join(map(address_of, range(link.nodes)))]


def on_two_nodes(work: Path, mtu: int, offloads: bool = False) -> Figures:
    with switch(2, mtu, offloads) as link, switched_nodes(work, link) as mpirun:
        return figures_in(run(*mpirun, "-n", "2", work / "mpibench", *MESSAGES))


def on_four_nodes(work: Path) -> Figures:
    with switch(4) as link, switched_nodes(work, link) as mpirun:
        mpirun += ["--map-by", "ppr:4:node:oversubscribe", "-n", "16"]
        figures = figures_in(run(*mpirun, work / "mpibench", *COLLECTIVES))

        def bytes_in(collective: str, calls: int) -> list[int]:
            before = link.bytes_into_nodes()
            run(*mpirun, work / "between", collective, str(calls))
            return [now - then for now, then in zip(link.bytes_into_nodes(), before)]

        bytes_in("bcast", 0)  # The nodes then have the program.
        for collective in ("allreduce", "bcast"):
            most = max(more - less for less, more in zip(bytes_in(collective, 4),
                                                         bytes_in(collective, 24)))
            figures[f"{collective}_256KiB_into_a_node", "times"] = most / 20 / 2 ** 18
        return figures


def overlap_and_files(work: Path) -> Figures:
    with switch(2) as link, switched_nodes(work, link, cores=2) as mpirun:
        return figures_in(
            run(*mpirun, "--map-by", "node", "-n", "2", work / "between", "overlap", ACTIVITY)
            + run(*mpirun, "-n", "1", work / "between", "file", work / "file"))


def groups(work: Path) -> dict[str, Setups]:
    def linux(mpi: str, *flags: str, figures: tuple[str, ...] = MESSAGES) -> Figures:
        return on_linux(mpi, "--pin", *flags, HERE / "mpibench.c", *figures)

    def two(mtu: int, offloads: bool = False) -> Setups:
        flags = ["--nodes", "2", "--mtu", str(mtu), *["--offloads"] * offloads]
        ours: Setups = {OURS: partial(on_two_nodes, work, mtu, offloads)}
        return ours | {name: partial(linux, mpi, *flags) for name, mpi in MPIS.items()}

    # MPICH's ranks never yield a core, so only Open MPI can have four on one.
    crowded = partial(linux, "openmpi", "--nodes", "4", "-n", "16", "--cores", "1", "--mtu", "1500",
                      "--env", "OMPI_MCA_mpi_yield_when_idle=1", figures=COLLECTIVES)
    four: Setups = {
        OURS: partial(on_four_nodes, work), "Open MPI": crowded,
        "Open MPI with HAN": partial(crowded, "--env", "OMPI_MCA_coll_han_priority=100")}
    overlap: Setups = {OURS: partial(overlap_and_files, work)}
    overlap |= {name: partial(on_linux, mpi, "--pin", "--nodes", "2", "--cores", "2", "--mtu",
                              "1500", HERE / "between.c", "overlap", ACTIVITY)
                for name, mpi in MPIS.items()}
    return {"two-nodes": two(1500), "jumbo": two(9000), "offloads": two(1500, offloads=True),
            "four-nodes": four, "overlap-and-files": overlap}
