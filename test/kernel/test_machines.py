"""Machines other than those that mpirun boots by itself."""

import mmap
import re
import socket
import struct

import pytest

from harness import (BIN, PATIENCE_S, cluster, eventually, finish, mpirun, output, read_until,
                     refusal, run, running_job, with_qemu_changed)
from machines import booted, device_tree
from pi_card import Card

VIRTIO = "virtio-net-pci,netdev=net,romfile="
Q35 = "q35,sata=off,smbus=off,i8042=off,vmport=off,hpet=off"
ARM_KERNEL = BIN / "../lib/barempi/arm64/kernel"
SEABIOS = ("-bios", "bios-256k.bin")  # It gives numbers to the buses behind bridges.
TEXT = "Enough to go round both rings several times.\n" * 20_000
NEW = pytest.mark.qemu_10


def runs_a_job(node, actor):
    assert output(node.mpirun("mpiprime", 1000)) == "168 primes up to 1000\n"
    assert output(node.mpirun("-n", 1, actor, "echo_lines", input=TEXT)).endswith(TEXT)


@pytest.mark.slow
@pytest.mark.parametrize("old, new, more, card", [
    pytest.param(Q35, "pc", (), "virtio-net", id="i440fx"),
    pytest.param(Q35, "pc", ("-global", "virtio-pci.disable-modern=on", *SEABIOS), "virtio-net",
                 id="legacy virtio"),
    pytest.param(VIRTIO, f"{VIRTIO},disable-modern=on,mrg_rxbuf=off,vectors=0,rx_queue_size=1024",
                 (), "virtio-net", id="legacy virtio with a pin"),
    pytest.param(VIRTIO, f"{VIRTIO},disable-legacy=on,iommu_platform=on",
                 ("-device", "intel-iommu"), "virtio-net", id="IOMMU"),
    pytest.param("max,-erms", "qemu64", (), "virtio-net", id="no RDRAND"),
    pytest.param(VIRTIO, "pxb-pcie,id=second,bus_nr=128",
                 ("-device", "pcie-root-port,id=bridge,bus=second,chassis=1",
                  "-device", "e1000e,bus=bridge,netdev=net,romfile=", *SEABIOS), "Intel 82574",
                 id="second root bus"),
    pytest.param(VIRTIO, "igb,netdev=net,romfile=", (), "Intel 82576", id="igb", marks=NEW),
])
def test_a_job_runs_on_other_pcs(tmp_path, actor, old, new, more, card):
    env = with_qemu_changed(tmp_path, "x86_64", old, new, *more)
    with cluster(tmp_path, "--cores", 2, "--memory", "256M", env=env) as node:
        runs_a_job(node, actor)
        assert node.status()[0]["card"] == card
        assert "now runs" in output(run(BIN / "barempi", "update", "-f", node.hostfile))
        runs_a_job(node, actor)


@pytest.mark.slow
@pytest.mark.parametrize("old, new", [
    ("gic-version=max", "gic-version=2"), ("gic-version=max", "gic-version=3"),
    ("gic-version=max", "gic-version=2,virtualization=on,dtb-randomness=off"),
    ("gic-version=max", "gic-version=3,virtualization=on,highmem=off"),
    ("cortex-a72", "max"), (VIRTIO, "e1000e,netdev=net,romfile=")])
def test_a_job_runs_on_eight_cores_of_other_arm_machines(tmp_path, program, old, new):
    env = with_qemu_changed(tmp_path, "aarch64", old, new)
    with cluster(tmp_path, "--board", "arm64", "--cores", 8, "--memory", "256M", env=env) as node:
        assert "now runs" in output(run(BIN / "barempi", "update", "-f", node.hostfile))
        runs_a_job(node, program("actor", "arm64"))
        assert node.status()[0]["cores"] == 8


@pytest.mark.slow
@pytest.mark.parametrize("board, architecture", [("pc", "x86_64"), ("arm64", "aarch64")])
def test_of_more_than_64_cores_the_console_says_how_many_are_used(tmp_path, board, architecture):
    env = with_qemu_changed(tmp_path, architecture, "", "", "-smp", 66)
    with cluster(tmp_path, "--board", board, "--cores", 64, "--memory", "1G", env=env) as node:
        assert output(node.mpirun("--stack", "1M", "hostname")) == "node0\n" * 64
    assert "only 64 of the machine's 66 cores are used" in (tmp_path / "console").read_text()


def monitor(path, command):
    with socket.socket(socket.AF_UNIX) as connection:
        eventually(lambda: connection.connect_ex(str(path)) == 0)  # QEMU binds, and then listens.
        with connection.makefile("rwb", buffering=0) as stream:
            read_until(stream, "(qemu) ")
            stream.write(f"{command}\n".encode())
            return read_until(stream, "(qemu) ")


@NEW
def test_all_cores_run_in_x2apic_mode(tmp_path, actor):
    """The third core has the id 256, which no other mode can reach."""
    env = with_qemu_changed(tmp_path, "x86_64", "", "", "-smp", "2,sockets=2,cores=256,maxcpus=512",
                            "-device", "max-x86_64-cpu,socket-id=1,core-id=0,thread-id=0")
    with cluster(tmp_path, "--cores", 3, env=env) as node:
        # The next kernel finds the mode on, as on a PC that is locked in it.
        output(run(BIN / "barempi", "update", "-f", node.hostfile))
        runs_a_job(node, actor)
        assert output(node.mpirun("hostname")) == "node0\n" * 3


def test_a_machine_check_is_a_panic_that_says_so(tmp_path, actor):
    env = with_qemu_changed(tmp_path, "x86_64", "", "",
                            "-monitor", f"unix:{tmp_path}/monitor,server,nowait")
    with running_job("--cores", 2, "-n", 1, actor, "echo_lines", env=env) as job:
        with socket.socket(socket.AF_UNIX) as connection:  # QEMU ends with the node.
            connection.connect(str(tmp_path / "monitor"))
            connection.sendall(b"mce 0 1 0xbe00000000000000 5 0 0\n")
            job.wait(PATIENCE_S)
        assert "panic: machine check" in finish(job)[1]


def test_ranks_keep_off_the_further_threads_of_cores(tmp_path):
    env = with_qemu_changed(tmp_path, "x86_64", "max,-erms", "max,-erms,vendor=GenuineIntel",
                            "-smp", "8,threads=2")
    with cluster(tmp_path, "--cores", 8, env=env) as node:
        assert (node.status()[0]["cores"], node.status()[0]["whole_cores"]) == (8, 4)
        placed = node.mpirun("-v", "-n", 2, "hostname").stderr
        assert re.findall(r"is on core (\d)", placed) == ["1", "3"]


@pytest.mark.slow
@pytest.mark.parametrize("flags", [[], ["--overcommit"]])
def test_a_ranks_memory_comes_from_its_own_numa_node(tmp_path, program, flags):
    nodes = [word for number in (0, 1) for word in (
        "-object", f"memory-backend-file,id=m{number},size=128M,share=on,"
        f"mem-path={tmp_path}/ram{number}",
        "-numa", f"node,memdev=m{number},cpus={2 * number}-{2 * number + 1}")]
    env = with_qemu_changed(tmp_path, "x86_64", "", "", "-smp", "4,sockets=2", *nodes)
    with running_job("-n", 2, "--cores", 4, "--memory", "256M", *flags, program("kernel"),
                     "sign_memory", env=env):
        for number in (0, 1):
            with open(tmp_path / f"ram{number}", "rb") as file, \
                    mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as ram:
                words = [ram[at:at + 8] for at in range(0, len(ram), 4096)]
            counts = [words.count(struct.pack("<Q", 0x5167_0000_5167 + rank)) for rank in (0, 1)]
            assert counts == [2 * 1024 * (rank == number) for rank in (0, 1)]


def test_of_several_cards_the_one_with_a_link_is_used(tmp_path):
    image = tmp_path / "pc.iso"
    output(run(BIN / "barempi", "image", "--board", "pc", "-o", image))
    path = tmp_path / "monitor"
    with booted("x86_64", "-m", 128, "-cdrom", image, "-S",
                "-monitor", f"unix:{path},server,nowait", "-device", "rtl8139,romfile=",
                "-device", "virtio-net,id=first,romfile=", "-device",
                "virtio-net,id=second,netdev=net,romfile=,speed=2500") as (console, host):
        for command in ("set_link first off", "set_link second off", "cont"):
            monitor(path, command)
        read_until(console, "waits for a link on one of its 2 network cards\r\n")
        monitor(path, "set_link second on")
        assert "has a link, at 2500 Mbit/s" in read_until(console, "is at 192.168.7.23\r\n")
        assert " 2500Mbit/s " in output(run(BIN / "barempi", "status", "-H", host))
        monitor(path, "set_link second off")
        read_until(console, "the virtio-net has no link\r\n")


def test_board_picks_the_private_nodes_board(program, actor):
    arm = program("actor", "arm64")
    assert output(mpirun("--board", "arm64", "--cores", 6, "-n", 1, arm, "machine")) == "aarch64\n"
    assert "but --board arm64 is" in refusal(mpirun("--board", "arm64", actor), 126)
    assert "leave it out" in refusal(mpirun("--board", "pc", "--native", actor), 2)
    assert "KVM cannot run" in refusal(mpirun("--board", "arm64", "--accel", "kvm", arm), 2)


@pytest.mark.parametrize("change, words", [
    (("-r", "/intc@8000000"), "has no GICv2 or GICv3"),
    (("-t", "s", "/cpus/cpu@1", "enable-method", "magic"), "neither PSCI nor a spin table starts"),
    (("-t", "x", "/pcie@10000000", "interrupt-map", 0, 0, 0), "describes PCI wrongly")])
def test_a_wrong_device_tree_ends_in_a_message(tmp_path, change, words):
    tree, machine = tmp_path / "tree", ("-cpu", "cortex-a72", "-smp", 2, "-m", 128)
    run("qemu-system-aarch64", "-nodefaults", "-machine", f"virt,dumpdtb={tree}", *machine,
        "-display", "none", check=True)
    output(run("fdtput", tree, *change))
    with booted("aarch64", "-machine", "virt", *machine, "-kernel", ARM_KERNEL,
                "-dtb", tree) as (console, _):
        assert words in read_until(console, "\n")


def test_without_a_device_tree_the_console_is_guessed():
    with booted("aarch64", "-machine", "virt", "-cpu", "cortex-a72", "-device",
                f"loader,file={ARM_KERNEL},addr=0x40200000,cpu-num=0") as (console, _):
        assert "the boot loader has given no device tree" in read_until(console, "\n")


@pytest.mark.slow
def test_a_malformed_acpi_table_ends_in_a_message(tmp_path):
    (tmp_path / "table").write_bytes(bytes(12) + b"\1\x28")
    env = with_qemu_changed(tmp_path, "x86_64", "", "", "-acpitable",
                            f"sig=SRAT,data={tmp_path}/table")
    assert "NUMA nodes (SRAT) is malformed" in refusal(mpirun("hostname", env=env), 1)


@NEW
def test_a_pi_4_boots_from_its_card_is_updated_and_runs_a_job(tmp_path, program):
    """QEMU's model has neither the Ethernet nor the generator of random numbers."""
    run(BIN / "barempi", "image", "--board", "rpi4", "-o", tmp_path / "sd.img", check=True)
    kernel, archive, _ = Card(tmp_path / "sd.img").load()
    (tmp_path / "tree").write_bytes(device_tree("pi_4"))
    with booted("aarch64", "-machine", "raspi4b", "-kernel", kernel, "-initrd", archive,
                "-dtb", tmp_path / "tree", "-device", "usb-net,netdev=net") as (console, host):
        assert "has 4 cores" in read_until(console, "is at 192.168.7.23\r\n")
        assert "now runs" in output(run(BIN / "barempi", "update", "-H", host))
        assert " rpi4 " in output(run(BIN / "barempi", "status", "-H", host))
        assert output(mpirun("-H", host, program("actor", "rpi4"), "machine")) == "aarch64\n" * 4
