#!/usr/bin/python3
"""Run an MPI program under Debian's Linux with Open MPI or MPICH in QEMU.

Prints the program's output and exits with mpirun's status (124: timeout, 125: any
other failure). Adds "name<TAB>value<TAB>unit" lines on stderr, timed by the host:
boot_s (QEMU start to init), launch_s (mpirun start to exit), total_s (QEMU start to
exit), image_mib (kernel and initramfs) and os_mib (RAM not free before mpirun).
The first run fetches the kernel package with apt-get; later runs need no network.
"""

import argparse
import contextlib
import hashlib
import itertools
import os
import re
import selectors
import shlex
import signal
import socket
import stat
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path

from switch import Switch, address_of, switch

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "barempi/linux-guest"
LIB = Path("/usr/lib/x86_64-linux-gnu")
PYTHON = Path("/usr/bin/python3")
MIB = 1 << 20
MODULES = (  # in load order
    "virtio_ring virtio virtio_pci_modern_dev virtio_pci_legacy_dev virtio_pci "
    "failover net_failover virtio_net"
)
KERNEL_ARGS = (  # hardening, debugging and self-tests off; the TSC as the clock
    "console=ttyS0 quiet loglevel=1 panic=-1 mitigations=off nokaslr init_on_alloc=0 "
    "hardened_usercopy=off randomize_kstack_offset=off lsm=capability audit=0 nowatchdog "
    "preempt=none cryptomgr.notests no_timer_check tsc=reliable"
)
# TCG emulates "rep movs" one element at a time, so plain copy loops are several times faster.
LOOP_COPY_KERNEL = "clearcpuid=erms,rep_good"
LOOP_COPY_LIBC = "GLIBC_TUNABLES=glibc.cpu.hwcaps=-ERMS"
# Open MPI plug-ins for absent hardware, schedulers and OpenSHMEM only slow its start.
UNUSED_PLUGINS = re.compile(
    "ofi|openib|psm|ucx|slurm|flux|jsm|gridengine|monitoring|btl_sm|pml_cm|"
    "mca_(atomic|memheap|scoll|spml|sshmem)_"
)

# Serial ports: ttyS0 is the console and stderr, ttyS1 stdout, ttyS2 events for the host.
INIT = """#!/bin/sh
mount -t devtmpfs dev /dev
exec 3<>/dev/ttyS2
stty raw -echo <&3
echo boot >&3
mount -t proc proc /proc
mount -t sysfs sys /sys
mkdir /dev/shm
mount -t tmpfs shm /dev/shm
stty raw
stty -F /dev/ttyS1 raw
export PATH=/usr/bin HOME=/tmp {env}
grep -q tsc /sys/devices/system/clocksource/*/current_clocksource ||
    echo "linux-guest: the clock is not the TSC, so MPI_Wtime is slow"
hostname node$node
ip link set lo up
if [ {nodes} -gt 1 ]; then
    for module in {modules}; do insmod /modules/$module.ko; done
    ip addr add 10.0.0.$((node + 1))/24 dev eth0
    ip link set eth0 mtu {mtu} up
    until ifconfig eth0 | grep -q RUNNING; do usleep 20000; done  # UCX skips it until then
fi
if [ $node -gt 0 ]; then
    nc -ll -p 514 -e /bin/sh &
    until echo exit | nc 127.0.0.1 514 2>/dev/null; do :; done
fi
awk '/nr_free_pages|count:/ {{ n += $2 }} END {{ print "ready", n * 4 }}' /proc/zoneinfo >&3
read go <&3
{mpirun} </dev/null >/dev/ttyS1 3>&-
echo exit $? >&3
stty raw <&3  # changing a port's mode waits for its output to drain
stty raw
echo 0 >/proc/sys/kernel/printk
reboot -f
"""
# Starts the launcher's daemon on another guest, over their private link.
RSH = """#!/bin/sh
host=$1
shift
echo "$*" | nc "$host" 514
"""

Files = dict[str, tuple[int, bytes]]  # path in the guest -> mode and content


def output(*command: str | Path, cwd: Path | None = None) -> str:
    result = subprocess.run(command, cwd=cwd, stdout=subprocess.PIPE, text=True)
    if result.returncode:
        raise RuntimeError(f"{command[0]} failed with status {result.returncode}")
    return result.stdout


def regular(data: bytes) -> tuple[int, bytes]:
    return stat.S_IFREG | 0o755, data


def cpio(files: Files) -> bytes:
    """Pack files and their parent directories as a "newc" archive."""
    parents = {str(p): (stat.S_IFDIR | 0o755, b"") for f in files for p in Path(f).parents[:-1]}
    entries = [*sorted((parents | files).items()), ("TRAILER!!!", (0, b""))]
    archive = bytearray()
    for inode, (path, (mode, data)) in enumerate(entries, 1):
        name = path.lstrip("/").encode() + b"\0"
        # Python uses a compiled module only if its source has the time that it had then.
        modified = int(os.stat(path).st_mtime) if path.endswith(".py") else 0
        fields = (inode, mode, 0, 0, 1, modified, len(data), 0, 0, 0, 0, len(name), 0)
        for part in (b"070701" + b"%08x" * 13 % fields + name, data):
            archive += part
            archive += bytes(-len(archive) % 4)
    return bytes(archive)


def libraries(binaries: Iterable[Path]) -> set[Path]:
    found = re.findall(r"(/\S+) \(0x", output("ldd", *binaries))
    return {Path(path).parent.resolve() / Path(path).name for path in found}


def kernel() -> Path:
    """Return a directory with Debian's cloud kernel and its virtio-net modules."""
    target = CACHE / "kernel"
    if not target.exists():
        depends = output("apt-cache", "depends", "linux-image-cloud-amd64")
        package = re.search(r"Depends: (\S+)", depends)
        if not package:
            raise RuntimeError("apt knows no cloud kernel; run apt-get update")
        with tempfile.TemporaryDirectory(dir=CACHE) as name:
            work = Path(name)
            output("apt-get", "-qq", "download", package[1], cwd=work)
            output("dpkg", "-x", next(work.glob("*.deb")), work)
            (work / "keep").mkdir()
            next(work.glob("boot/vmlinuz-*")).rename(work / "keep/vmlinuz")
            for module in MODULES.split():
                next(work.rglob(f"{module}.ko")).rename(work / f"keep/{module}.ko")
            (work / "keep").rename(target)
    return target


def base_image(mpi: str) -> bytes:
    """Return BusyBox and one MPI, packed anew when this script or a package changes."""
    stamp = Path(__file__).read_bytes() + b"%d" % os.stat("/var/lib/dpkg/status").st_mtime_ns
    target = CACHE / f"{mpi}-{hashlib.sha256(stamp).hexdigest()[:12]}.cpio"
    if target.exists():
        return target.read_bytes()
    if mpi == "openmpi":
        plugins = [*LIB.glob("openmpi/lib/openmpi3/mca_*.so"), *LIB.glob("pmix2/lib/pmix/*.so")]
        binaries = [Path("/usr/bin/orterun"), Path("/usr/bin/orted"), LIB / "libmpi.so.40"]
        binaries += [p for p in plugins if not UNUSED_PLUGINS.search(p.name)]
        texts = [*Path("/usr/share/openmpi").glob("help-*.txt")]
    else:
        binaries = [Path("/usr/bin/mpiexec.hydra"), Path("/usr/bin/hydra_pmi_proxy")]
        binaries += [LIB / "libmpich.so.12", LIB / "ucx/libuct_cma.so.0"]
        texts = []
    binaries.append(LIB / "libgcc_s.so.1")  # loaded by pthread_cancel
    paths = {Path("/usr/bin/busybox"), *binaries, *libraries(binaries), *texts}
    files = {str(path): regular(path.read_bytes()) for path in paths}
    files |= {f"/modules/{m.name}": regular(m.read_bytes()) for m in kernel().glob("*.ko")}
    files |= {f"/{d}": (stat.S_IFDIR | 0o755, b"") for d in ("dev", "proc", "sys", "tmp")}
    files |= {f"/{d}": (stat.S_IFLNK, f"usr/{d}".encode()) for d in ("bin", "lib", "lib64")}
    for applet in output("/usr/bin/busybox", "--list").split():
        files.setdefault(f"/usr/bin/{applet}", (stat.S_IFLNK, b"busybox"))
    files["/usr/bin/rsh"] = regular(RSH.encode())
    files["/etc/passwd"] = regular(b"root:x:0:0::/tmp:/bin/sh\n")
    files["/etc/hosts"] = regular(b"127.0.0.1 localhost\n")
    image = cpio(files)
    for stale in CACHE.glob(f"{mpi}-*.cpio"):
        stale.unlink(missing_ok=True)
    partial = target.with_suffix(f".{os.getpid()}")
    partial.write_bytes(image)
    partial.rename(target)
    return image


def python_files(script: Path) -> Files:
    """Return Python, and what the script imports. Given an argument, that lists its modules."""
    listed = output(PYTHON, "-B", script, "list").split()
    paths = {PYTHON, *(path for path in map(Path, listed) if path.is_file())}
    paths |= libraries(path for path in paths if path == PYTHON or path.suffix == ".so")
    return {str(path): regular(path.read_bytes()) for path in paths}


def job_image(args: argparse.Namespace, work: Path) -> bytes:
    """Compile the program and return it packed with the init script that launches it."""
    if args.source.suffix == ".py":
        program, command, files = args.source, [str(PYTHON), "/program"], python_files(args.source)
    else:
        program, command, files = work / "program", ["/program"], {}
        output(f"mpicc.{args.mpi}", "-O2", args.source, "-o", program, "-lm")
    share = args.n // args.nodes
    hosts = ",".join(f"node{i}:{share}" for i in range(args.nodes))
    bind = ["--bind-to", "core" if share <= args.cores else "none"]
    if args.mpi == "openmpi":
        mpirun = ["orterun", "--allow-run-as-root", "--oversubscribe", "--host", hosts]
        env = ["OMPI_MCA_pml=ob1", "OMPI_MCA_plm_rsh_agent=rsh"]
        env += ["OMPI_MCA_plm_rsh_no_tree_spawn=1"]
        env += ["OMPI_MCA_btl=self,vader" + ",tcp" * (args.nodes > 1)]
        env += ["OMPI_MCA_btl_vader_single_copy_mechanism=" + ("none" if args.no_cma else "cma")]
    else:
        mpirun = ["mpiexec.hydra", "-launcher", "rsh", "-hosts", hosts]
        env = ["UCX_TLS=self,posix,sysv" + ",cma" * (not args.no_cma) + ",tcp" * (args.nodes > 1)]
        env += ["UCX_TCP_TX_SEG_SIZE=64k", "UCX_TCP_RX_SEG_SIZE=256k"]  # fewer, larger sends
    init = INIT.format(
        env=shlex.join(env + args.env),
        nodes=args.nodes,
        modules=MODULES,
        mtu=args.mtu,
        mpirun=shlex.join([*mpirun, *bind, "-n", str(args.n), *command, *args.args]),
    )
    names = ["127.0.0.1 localhost node0"]
    if args.nodes > 1:
        names = ["127.0.0.1 localhost", *(f"{address_of(n)} node{n}" for n in range(args.nodes))]
    return cpio(files | {
        "/init": regular(init.encode()),
        "/program": regular(program.read_bytes()),
        "/etc/hosts": regular("\n".join([*names, ""]).encode()),
    })


def start_guest(
    args: argparse.Namespace, initrd: Path, node: int, link: Switch | None
) -> tuple[subprocess.Popen[bytes], list[socket.socket]]:
    """Start QEMU; return it and the host's ends of its three serial ports."""
    command = ["qemu-system-x86_64", "-nodefaults", "-no-reboot", "-display", "none"]
    command += ["-machine", "q35,sata=off,smbus=off", "-accel", args.accel, "-cpu", args.cpu]
    command += ["-smp", str(args.cores), "-m", str(args.memory), "-name", "debug-threads=on"]
    command += ["-kernel", str(kernel() / "vmlinuz"), "-initrd", str(initrd)]
    command += ["-append", f"{KERNEL_ARGS} node={node} {args.append}"]
    pairs = [socket.socketpair() for _ in range(3)]
    ours, theirs = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
    for i, port in enumerate(theirs):
        command += ["-chardev", f"socket,id=s{i},fd={port.fileno()}", "-serial", f"chardev:s{i}"]
    if link:
        command = link.plug(node, command)
    command += shlex.split(args.qemu_args)
    fds = [end.fileno() for end in theirs]
    qemu = subprocess.Popen(command, stdin=subprocess.DEVNULL, pass_fds=fds)
    for end in theirs:
        end.close()
    return qemu, ours


def pin(pids: Iterable[int]) -> None:
    """Deal the guests' virtual CPU threads out over the host's cores.

    They give way to every other thread. QEMU's network card is one, and on a host without a spare
    core it would otherwise wait out the time slice of a guest that polls for its frames.
    """
    cores = itertools.cycle(sorted(os.sched_getaffinity(0)))
    for pid in pids:
        for task in sorted(Path(f"/proc/{pid}/task").iterdir()):
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):  # workers come and go
                if (task / "comm").read_text().startswith("CPU "):
                    os.sched_setaffinity(int(task.name), {next(cores)})
                    os.sched_setscheduler(int(task.name), os.SCHED_IDLE, os.sched_param(0))


def report(name: str, value: float, unit: str) -> None:
    print(f"{name}\t{value:.3f}\t{unit}", file=sys.stderr)


def run(args: argparse.Namespace, initrd: Path) -> int:
    """Boot the guests, start mpirun once all are ready, and relay output until it ends."""
    with contextlib.ExitStack() as cleanup, selectors.DefaultSelector() as selector:
        network = switch(args.nodes, args.mtu, args.offloads)
        link = cleanup.enter_context(network) if args.nodes > 1 else None
        start = time.monotonic()
        controls, pids = [], []
        for node in range(args.nodes):
            qemu, ports = start_guest(args, initrd, node, link)
            cleanup.callback(qemu.wait)
            cleanup.callback(qemu.kill)
            controls.append(ports[2])
            pids.append(qemu.pid)
            for end, sink in zip(ports, (sys.stderr.buffer, sys.stdout.buffer, None)):
                selector.register(cleanup.enter_context(end), selectors.EVENT_READ, sink)

        pending = dict.fromkeys(controls, b"")
        free_kib: list[int] = []
        status, booted, launched, exited = None, start, start, start
        while len(selector.get_map()) > 3 * (args.nodes - 1):  # until a guest stops
            events = selector.select(start + args.timeout - time.monotonic())
            now = time.monotonic()
            if now - start >= args.timeout:
                raise TimeoutError(f"no result after {args.timeout:g} s")
            for key, _ in events:
                port = key.fileobj
                assert isinstance(port, socket.socket)
                if not (data := port.recv(65536)):
                    selector.unregister(port)
                elif key.data:
                    key.data.write(data)
                    key.data.flush()
                else:
                    *lines, pending[port] = (pending[port] + data).split(b"\n")
                    for event, *values in map(bytes.split, lines):
                        if event == b"boot":
                            booted = now
                        elif event == b"ready":
                            free_kib.append(int(values[0]))
                            if len(free_kib) == args.nodes:
                                pin(pids if args.pin else [])
                                controls[0].sendall(b"go\n")
                                launched = now
                        elif event == b"exit":
                            status, exited = int(values[0]), now
    if status is None:
        raise RuntimeError("a guest stopped before mpirun ended")
    report("boot_s", booted - start, "s")
    report("launch_s", exited - launched, "s")
    report("total_s", time.monotonic() - start, "s")
    report("image_mib", sum(f.stat().st_size for f in (initrd, kernel() / "vmlinuz")) / MIB, "MiB")
    report("os_mib", args.memory - min(free_kib) / 1024, "MiB")
    return status


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--mpi", choices=("openmpi", "mpich"), required=True)
    add("-n", type=int, default=2, help="ranks in all (%(default)s)")
    add("--nodes", type=int, choices=range(1, 9), default=1, help="guests, linked by virtio-net")
    add("--cores", type=int, help="cores per guest (one per rank)")
    add("--memory", type=int, default=1024, help="MiB per guest (%(default)s)")
    add("--cpu", default="max", help="QEMU CPU model (%(default)s)")
    add("--accel", default="tcg,thread=multi", help="QEMU accelerator (%(default)s)")
    add("--no-cma", action="store_true", help="copy twice via shared memory, not once in-kernel")
    add("--rep-movs", action="store_true", help="keep Linux's stock copy routines under TCG")
    add("--pin", action="store_true", help="pin virtual CPUs to host cores")
    add("--mtu", type=int, default=9000, help="of the link between guests (%(default)s)")
    add("--offloads", action="store_true", help="of checksums and segmentation, on that link")
    add("--env", action="append", default=[], metavar="NAME=VALUE", help="set in the guests")
    add("--append", default="", help="more kernel arguments")
    add("--qemu-args", default="", help="more QEMU arguments, as one string")
    add("--timeout", type=float, default=300, help="seconds (%(default)s)")
    add("source", type=Path, help="C source file, or Python script")
    add("args", nargs=argparse.REMAINDER, help="the program's arguments")
    args = parser.parse_args()
    if args.n < 1 or args.n % args.nodes:
        parser.error("-n must be a positive multiple of --nodes")
    args.cores = args.cores or args.n // args.nodes
    if args.accel.startswith("tcg") and not args.rep_movs:
        args.append = f"{LOOP_COPY_KERNEL} {args.append}"
        args.env.insert(0, LOOP_COPY_LIBC)
    return args


def main() -> int:
    args = parse()
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # stops the guests
    try:
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory() as name:
            initrd = Path(name) / "initrd"
            initrd.write_bytes(base_image(args.mpi) + job_image(args, Path(name)))
            return run(args, initrd)
    except (OSError, RuntimeError) as error:
        print(f"linux-guest: {error}", file=sys.stderr)
        return 124 if isinstance(error, TimeoutError) else 125


if __name__ == "__main__":
    sys.exit(main())
