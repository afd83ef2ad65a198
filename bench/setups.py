"""The ways to take one round of figures: on BareMPI, and on its peers."""

import contextlib
import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from linux_guest import PYTHON, pin

HERE = Path(__file__).resolve().parent
BIN = HERE.parent / "build/bin"
OURS = "BareMPI"
UNTUNED = "BareMPI without its tuning for the emulator"
MPIS = {"Open MPI": "openmpi", "MPICH": "mpich"}
# Ten times the usual size. The cost at each is compared with that at a tenth of it.
LARGE = {"pending_receives": 100_000, "unmatched_messages": 100_000, "communicators": 10_000,
         "datatype_blocks": 1_000_000, "file_mebibytes": 1024, "iallreduces": 20_000,
         "ibcasts": 20_000, "waitany_requests": 100_000, "buffered_sends": 10_000,
         "attributes": 100_000, "info_keys": 100_000, "attached_regions": 100_000,
         "realloc_steps": 4096, "large_mallocs": 1000,
         "mappings": 20_000, "sleeping_threads": 1_000}
# How a program may be linked, and the suffix of mpibench for each way.
LINKED = {"static": "barempi", "shared": "shared", "open_mpi_abi": "openmpi", "mpich_abi": "mpich"}
PROGRAM_MIB = (10, 100)
TIME_A_LINE = "MPIBENCH_LINE"  # With this variable, mpibench also times a bare cache line.

Figures = dict[tuple[str, str], float]  # (name, unit) -> value
Setups = dict[str, Callable[[], Figures]]
Samples = dict[tuple[str, str], dict[str, list[float]]]  # (name, unit) -> setup -> values


def run(*command: str | Path, **variables: str) -> str:
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True,
                            env=os.environ | variables)
    if result.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{result.stdout}{result.stderr}")
    return result.stdout + result.stderr


def figures_in(text: str) -> Figures:
    rows = (line.split("\t") for line in text.splitlines() if line.count("\t") == 2)
    return {(name, unit): float(value) for name, value, unit in rows}


def on_linux(mpi: str, *words: str | Path) -> Figures:
    return figures_in(run(sys.executable, HERE / "linux_guest.py", "--mpi", mpi, *words))


@contextlib.contextmanager
def standing_node(work: Path) -> Iterator[list[str | Path]]:
    """Yield the flags for mpirun. The node is like linux_guest's, and pinned like it."""
    flags: list[str | Path] = ["--hostfile", work / "hosts", "--key", work / "key"]
    machine = "--cores 2 --memory 1G --accel tcg".split()
    with subprocess.Popen([BIN / "barempi", "up", *flags, *machine], text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as up:
        try:
            if not up.stdout or up.stdout.readline() != "ready\n":
                sys.exit("barempi up failed")
            pin(map(int, Path(f"/proc/{up.pid}/task/{up.pid}/children").read_text().split()))
            yield flags
        finally:
            up.terminate()


def on_our_node(work: Path, program: str, *more: str) -> Figures:
    with standing_node(work) as flags:
        figures = figures_in(run(BIN / "mpirun", *flags, *more, "-n", "2", work / program,
                                 **{TIME_A_LINE: "1"}))
        if program == "mpibench":
            figures |= figures_in(run(BIN / "mpirun", *flags, "-n", "1", work / "floor"))
        return figures


def seconds_for(*words: str | Path) -> float:
    start = time.monotonic()
    run(BIN / "mpirun", *words)
    return time.monotonic() - start


def our_hello(work: Path) -> Figures:
    hello: list[str | Path] = ["-n", "2", work / "hello"]
    cold = seconds_for("--cores", "2", "--memory", "1G", "--accel", "tcg", *hello)
    files = HERE.parent / "build/lib/barempi/pc"
    image = [files / "kernel", files / "liblinux", files / "mpiproxy", *files.glob("bin/*")]
    with standing_node(work) as flags:
        status, = json.loads(run(BIN / "barempi", "status", "--json", *flags))
        seconds_for(*flags, *hello)
        return {("cold_hello", "s"): cold,
                ("standing_hello", "s"): seconds_for(*flags, *hello),
                ("image", "MiB"): sum(file.stat().st_size for file in image) / 2 ** 20,
                ("idle_memory", "MiB"): 1024 - status["free_memory"] / 2 ** 20}


def linux_hello(mpi: str) -> Figures:
    figures = on_linux(mpi, HERE / "hello.c")
    return {("cold_hello", "s"): figures["total_s", "s"],
            ("standing_hello", "s"): figures["launch_s", "s"],
            ("image", "MiB"): figures["image_mib", "MiB"],
            ("idle_memory", "MiB"): figures["os_mib", "MiB"]}


def our_dynamic_programs(work: Path) -> Figures:
    cold = ("--cores", "2", "--memory", "1G", "--accel", "tcg")
    python: list[str | Path] = ["-wdir", HERE, "-x", "OPENBLAS_NUM_THREADS=1", PYTHON, "imports.py"]
    figures = {("cold_hello", "s"): seconds_for(*cold, "-n", "2", work / "hello.shared")}
    one, many = (int(re.findall(r"fetched .* of (\d+) bytes",
                                run(BIN / "mpirun", "-v", *cold, "-n", ranks, *python))[0])
                 for ranks in ("1", "16"))
    figures["fetched_by_16_ranks_over_1", "times"] = many / one
    with standing_node(work) as flags:
        figures["first_python_imports", "s"] = seconds_for(*flags, "-n", "4", *python)
        figures["python_imports", "s"] = seconds_for(*flags, "-n", "4", *python)
        # These are compared with each other, so they take turns, and each has its best run.
        for kind, suffix in [*LINKED.items()] * 5:
            took = figures_in(run(BIN / "mpirun", *flags, "-n", "2", work / f"mpibench.{suffix}",
                                  "pingpong_8B"))["pingpong_8B", "us"]
            name = f"pingpong_8B_{kind}", "us"
            figures[name] = min(took, figures.get(name, took))
    return figures


def linux_dynamic_programs(mpi: str) -> Figures:
    """Debian's mpi4py is built for Open MPI, which has to be told that its ranks share cores."""
    figures = {("cold_hello", "s"): on_linux(mpi, HERE / "hello.c")["total_s", "s"]}
    if mpi == "openmpi":
        figures["python_imports", "s"] = on_linux(
            mpi, "--pin", "-n", "4", "--cores", "2", "--env", "OPENBLAS_NUM_THREADS=1",
            "--env", "OMPI_MCA_mpi_yield_when_idle=1", HERE / "imports.py")["launch_s", "s"]
    return figures


def on_the_host(program: Path, launcher: list[str | Path], cma: bool = True) -> Figures:
    """The peers have the settings of linux_guest. Open MPI 5 calls vader sm."""
    return figures_in(run(
        *launcher, "-n", "2", program, "pingpong", "stream", "rate", "barrier", "all", "bcast",
        **{TIME_A_LINE: "1"},
        OMPI_MCA_pml="ob1", OMPI_MCA_btl="self,vader", OMPI_MCA_smsc="cma" if cma else "^cma",
        OMPI_MCA_btl_vader_single_copy_mechanism="cma" if cma else "none",
        UCX_TLS="self,posix,sysv" + ",cma" * cma, MPIR_CVAR_CH4_CMA_ENABLE=str(int(cma))))


def native_setups(name: str, program: Path, launcher: str | Path) -> Setups:
    binding = (["--allow-run-as-root", "--bind-to", "hwthread", "--use-hwthread-cpus"]
               if name.startswith("Open MPI") else ["-bind-to", "hwthread"])
    return {name: partial(on_the_host, program, [launcher, *binding]),
            f"{name} without CMA": partial(on_the_host, program, [launcher, *binding], cma=False)}


def installed_peer(work: Path, prefix: Path) -> Setups:
    """Build mpibench with the Open MPI or MPICH in that folder, and return its native setups."""
    launcher = prefix / "bin/mpiexec"
    if not launcher.exists():
        sys.exit(f"there is no {launcher}")
    text = run(launcher, "--version")
    version = re.findall(r"\d+\.\d[\d.]*", text)[0]
    program = work / f"mpibench.{'hydra' if 'HYDRA' in text else 'open'}{version}"
    run(prefix / "bin/mpicc", "-O2", HERE / "mpibench.c", "-o", program,
        f"-Wl,--disable-new-dtags,-rpath,{prefix}/lib", OMPI_CC="gcc", MPICH_CC="gcc")
    return native_setups(f"{'MPICH' if 'HYDRA' in text else 'Open MPI'} {version}", program,
                         launcher)


def growth(work: Path) -> Figures:
    """How many times as long the large size takes as a tenth of it."""
    figures: Figures = {}
    with standing_node(work) as flags:
        # The host finds memory for the guest's at its first use, which would slow the large sizes.
        seconds_for(*flags, "-n", "1", "--stack", "950M", work / "hello")
        for kind, size in LARGE.items():
            small, large = (figures_in(run(BIN / "mpirun", *flags, "-n", "2", work / "scaling",
                                           kind, str(count)))[kind, "s"]
                            for count in (size // 10, size))
            figures[f"{kind}_{size}", "times"] = large / small
        seconds_for(*flags, "-n", "2", work / "hello")  # It waits until the last job is freed.
        small, large = (seconds_for(*flags, "-n", "2", work / f"program{size}")
                        for size in PROGRAM_MIB)
        figures["program_100MiB", "times"] = large / small
        small, large = (seconds_for(*flags, "-n", ranks, "--stack", "1M", work / "hello")
                        for ranks in ("13", "128"))
        figures["ranks_128", "times"] = large / small
    return figures


def build_programs(work: Path) -> None:
    for source in HERE.glob("*.c"):
        run(BIN / "mpicc", "-O2", "-static", source, "-o", work / source.stem)
    for name in ("hello", "mpibench"):
        run(BIN / "mpicc", "-O2", HERE / f"{name}.c", "-o", work / f"{name}.shared")
    (work / "mpibench.barempi").symlink_to("mpibench")
    for mpi in MPIS.values():
        run(f"mpicc.{mpi}", "-O2", HERE / "mpibench.c", "-o", work / f"mpibench.{mpi}")
    for size in PROGRAM_MIB:
        (work / "ballast.c").write_text(f"char ballast[{size} << 20] = {{1}};")
        run(BIN / "mpicc", "-static", HERE / "hello.c", work / "ballast.c",
            "-Wl,--undefined=ballast", "-o", work / f"program{size}")


def groups(work: Path) -> dict[str, Setups]:
    source = HERE / "mpibench.c"
    one: Setups = {OURS: partial(on_our_node, work, "mpibench")}
    start: Setups = {OURS: partial(our_hello, work)}
    dynamic: Setups = {OURS: partial(our_dynamic_programs, work)}
    native: Setups = {OURS: partial(on_the_host, work / "mpibench",
                                    [BIN / "mpirun", "--native", "--cores", "2"])}
    curves: Setups = {OURS: partial(on_our_node, work, "curves")}
    for name, mpi in MPIS.items():
        for cma, setup in ((True, name), (False, f"{name} without CMA")):
            flags = ["--pin"] if cma else ["--pin", "--no-cma"]
            one[setup] = partial(on_linux, mpi, *flags, "--env", f"{TIME_A_LINE}=1", source)
            curves[setup] = partial(on_linux, mpi, *flags, HERE / "curves.c")
        native |= native_setups(name, work / f"mpibench.{mpi}", f"mpiexec.{mpi}")
        start[name] = partial(linux_hello, mpi)
        dynamic[name] = partial(linux_dynamic_programs, mpi)
    one[UNTUNED] = partial(on_our_node, work, "mpibench", "-x", "BAREMPI_EMULATOR_TUNING=off")
    return {"one-node": one, "start": start, "dynamic": dynamic, "native": native,
            "growth": {OURS: partial(growth, work)}, "curves": curves}
