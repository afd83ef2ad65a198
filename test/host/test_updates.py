"""barempi update, reboot and check."""

import contextlib
import hashlib
import mmap
import re
import shutil
import struct
import time
from pathlib import Path

import pytest

from bad_network import BadNetwork, open_socket
from harness import (BIN, PATIENCE_S, ROOT, background, cluster, finish, output, read_until,
                     refusal, run, running_job, with_qemu_changed)
from home_router import HomeRouter
from machines import booted
from pi_card import write_card

# The card's files, as release 8e6b740 has written them.
OLD_KEY = b"000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f\n"
OLD_SETTINGS = (ROOT / "test/host/node_8e6b740.txt").read_bytes()


def barempi(*words, prefix=BIN.parent):
    return run(prefix / "bin/barempi", *words)


def copy_release(folder):
    (folder / "bin").mkdir(parents=True)
    for command in ("barempi", "mpirun"):
        shutil.copy(BIN / command, folder / "bin")
    shutil.copytree(ROOT / "build/lib/barempi", folder / "lib/barempi", symlinks=True,
                    ignore=shutil.ignore_patterns("abi", "*.so*", "libmpifort.a"))
    return folder


def set_protocol_version(file, version):
    symbols = output(run("nm", "-C", file))
    address = int(re.search(r"(\w+) \w barempi::wire::protocol_version$", symbols, re.M)[1], 16)
    segments = re.findall(r"LOAD +(\w+) (\w+) \w+ (\w+)", output(run("readelf", "-lW", file)))
    offset, = [address - start + offset for offset, start, size
               in ([int(word, 16) for word in each] for each in segments)
               if start <= address < start + size]
    with open(file, "r+b") as binary:
        binary.seek(offset)
        binary.write(bytes([version]))


@pytest.fixture(scope="module")
def later_release(tmp_path_factory):
    prefix = copy_release(tmp_path_factory.mktemp("later"))
    for board in ("pc", "arm64"):
        shutil.copy(ROOT / f"build/obj/{board}/mpiproxy", prefix / f"lib/barempi/{board}")
    for file in ("bin/barempi", "bin/mpirun", "lib/barempi/pc/mpiproxy",
                 "lib/barempi/arm64/mpiproxy"):
        set_protocol_version(prefix / file, 200)
    return prefix


@contextlib.contextmanager
def from_its_image(board, folder):
    """Gives the address of a node that has the old key, and the name attic."""
    image, flags = folder / "image", ("--key", folder / "key", "--name", "attic")
    (folder / "key").write_bytes(OLD_KEY)
    if board == "rpi3":
        card = write_card(image)
        card.write("key", OLD_KEY)
        card.write("node.txt", OLD_SETTINGS)
        with HomeRouter() as router, card.booted(router.netdev) as console:
            read_until(console, "attic is at 192.168.7.23\r\n")
            yield router.host
        return
    output(barempi("image", "--board", board, "-o", image, *flags))
    machine = {
        "pc": ("x86_64", "-machine", "q35", "-cpu", "max", "-vga", "std", "-cdrom", image,
               "-device", "e1000e,netdev=net,romfile="),
        "arm64": ("aarch64", "-machine", "virt", "-cpu", "cortex-a53",
                  "-bios", "/usr/lib/u-boot/qemu_arm64/u-boot.bin",
                  "-drive", f"file={image},if=virtio,format=raw,readonly=on",
                  "-device", "virtio-net-pci,netdev=net,romfile=")}[board]
    with booted(*machine, "-smp", 2, "-m", 256) as (console, host):
        read_until(console, "attic is at 192.168.7.23\r\n")
        yield host


@pytest.mark.slow
@pytest.mark.parametrize("board", ["pc", "arm64", "rpi3"])
def test_a_node_is_updated_twice_across_versions_and_a_reboot_undoes_it(
        later_release, tmp_path, board):
    ours, theirs = BIN.parent, later_release
    with from_its_image(board, tmp_path) as host:
        node = ("-H", host, "--key", tmp_path / "key")

        def job(prefix):
            return run(prefix / "bin/mpirun", *node, "-n", 2, "hostname")

        for old, new in ((ours, theirs), (theirs, ours), (ours, theirs)):
            assert "give it this release with barempi update" in refusal(job(new), 1)
            assert output(barempi("update", *node, prefix=new)) \
                == f"{host} ran 0.1.0, and now runs 0.1.0\n"
            assert output(job(new)) == "attic\n" * 2 and job(old).returncode == 1
        assert "has rebooted" in output(barempi("reboot", *node))
        assert output(job(ours)) == "attic\n" * 2


@pytest.fixture(scope="module")
def node(tmp_path_factory, private_home):
    with cluster(tmp_path_factory.mktemp("node"), "--cores", 1, "--memory", "128M") as one:
        yield one


class Client:
    """The frozen exchange, as docs/protocols.md has it. No change to the product may break this."""

    def __init__(self, port):
        self.key = bytes.fromhex((Path.home() / ".config/barempi/key").read_text())
        self.port, self.ticket = port, bytes(16)
        self.request(1)

    def tag(self, message):
        return hashlib.blake2b(message, key=self.key, digest_size=16).digest()

    def request(self, kind, release=b"", kernel_size=0, offset=0, data=b"", board=b"pc"):
        digest = hashlib.blake2b(release, digest_size=32).digest()
        self.last = struct.pack("<3B5xQ16s16s32s2IQ", 0xba, 0, kind, 77, self.ticket, board, digest,
                                kernel_size, len(release) - kernel_size, offset) + data
        return self.repeat()

    def repeat(self):
        with open_socket() as own:
            own.settimeout(PATIENCE_S)
            own.sendto(self.last + self.tag(self.last), ("127.0.0.1", self.port))
            reply = own.recv(2000)
        assert reply[88:] == self.tag(reply[:88])
        assert reply[:16] == struct.pack("<3B5xQ", 0xba, 0, 0x80, 77)
        self.ticket, self.board, _, self.boot_id, verdict, self.received, self.cores, self.flags \
            = struct.unpack("<16s16s16sQ4I", reply[16:88])
        return verdict


@contextlib.contextmanager
def unchanged(node):
    before = Client(node.ports[0]).boot_id
    yield
    assert output(node.mpirun("hostname")) == "node0\n"
    assert Client(node.ports[0]).boot_id == before


def test_the_exchange_is_frozen_and_refuses_damage_and_replays(node):
    fine, stale_ticket, other_board, damaged = 0, 2, 4, 5
    release = bytes(range(200))
    with unchanged(node):
        client = Client(node.ports[0])
        assert (client.board, client.cores, client.flags & 1) == (b"pc" + bytes(14), 1, 0)
        assert client.request(2, release, 100, 0, release, board=b"rpi3") == other_board
        assert client.repeat() == stale_ticket
        assert client.request(2, release, 100, 0, release[:150]) == fine and client.received == 150
        assert client.request(2, release, 100, 160, release[160:]) == fine
        assert client.request(2, release, 100, 150, bytes(50)) == fine and client.received == 200
        assert client.request(3, release, 100) == damaged
        assert client.repeat() == stale_ticket


def test_a_wrong_update_changes_nothing_and_says_why(node, tmp_path, actor):
    (tmp_path / "key").write_bytes(OLD_KEY)
    cut = copy_release(tmp_path / "cut")
    kernel = cut / "lib/barempi/pc/kernel.flat"
    kernel.write_bytes(kernel.read_bytes()[:-100])

    def update(*flags, **options):
        return refusal(barempi("update", "-f", node.hostfile, *flags, **options), 1)

    with unchanged(node):
        assert "is left as it is: the update is damaged" in update(prefix=cut)
        assert "it is a pc, and the update is for rpi4" in update("--board", "rpi4")
        assert "has another key" in update("--key", tmp_path / "key")
        assert "is left as it is" in update("--add", tmp_path / "missing")
        with running_job("-f", node.hostfile, actor, "echo_lines") as job:
            assert "it has a job" in update()
            assert "or give --force" in refusal(barempi("reboot", "-f", node.hostfile), 1)
            assert "runs the job of" in refusal(barempi("check", "-f", node.hostfile), 1)
            assert finish(job)[0] == 0


def test_a_node_without_the_memory_says_so(tmp_path):
    with cluster(tmp_path, "--cores", 1, "--memory", "16M") as small:
        assert "too little free memory" in refusal(barempi("update", "-f", small.hostfile), 1)
        assert small.status()[0]["name"] == "node0"


def test_a_node_from_before_updates_is_told_apart():
    with open_socket() as old, background(BIN / "barempi", "update", "-H",
                                          f"127.0.0.1:{old.getsockname()[1]}") as update:
        for _ in range(5):
            request, sender = old.recvfrom(2000)
            old.sendto(b"\xba\x06" + bytes(6) + request[8:16], sender)
        status, errors = finish(update)
    assert status == 1 and "write its image anew once" in errors


@pytest.mark.slow
def test_an_update_crosses_a_bad_network_and_brings_programs(tmp_path, actor):
    with cluster(tmp_path, "--nodes", 5, "--cores", 1, "--memory", "64M") as nodes:
        with BadNetwork(nodes.ports, loss=0.02, mischief=0.01) as network:
            done = output(barempi("update", "-H", network.hosts, "--add", actor))
        assert done.count("now runs") == 5
        assert all("actor" in each["programs"] for each in nodes.status())


@pytest.mark.slow
def test_an_update_that_does_not_start_leaves_the_nodes_own_image_running(tmp_path):
    broken = copy_release(tmp_path / "broken")
    (broken / "lib/barempi/pc/mpiproxy").write_text("no program")
    with cluster(tmp_path, "--cores", 1, "--memory", "64M") as node:
        assert "from its own image" in refusal(
            barempi("update", "-f", node.hostfile, prefix=broken), 1)
        assert output(node.mpirun("hostname")) == "node0\n"


def test_a_forced_reboot_ends_the_job(tmp_path, actor):
    with cluster(tmp_path, "--cores", 1, "--memory", "64M") as node, \
            running_job("-f", node.hostfile, actor, "echo_lines") as job:
        assert "has rebooted" in output(barempi("reboot", "-f", node.hostfile, "--force"))
        job.wait(PATIENCE_S)
        assert "has rebooted, or restarted its proxy" in finish(job)[1]


@pytest.mark.slow
def test_check_measures_each_node_and_each_pair_of_neighbours(three_nodes, tmp_path):
    with cluster(tmp_path, "--board", "arm64", "--cores", 3, "--memory", "128M") as arm:
        hosts = [f"127.0.0.1:{port}" for port in (*three_nodes.ports[:2], *arm.ports)]
        tables = output(barempi("check", "-H", ",".join(hosts), "--time", 2)).split("\n\n")
    found, measured, network = ([line.split() for line in each.splitlines()[1:]]
                                for each in tables[:3])
    assert [(row[0], row[2], row[4]) for row in found] \
        == list(zip(hosts, ("pc", "pc", "arm64"), "113"))
    assert [row.count("ok,") for row in measured] == [4, 4, 4]
    assert [(row[0], row[1], row[4]) for row in network] == list(zip(hosts, hosts[1:], ["ok,"] * 2))
    assert tables[3] == "All is well.\n"


def is_of_the_pattern(word):
    """As host/selftest writes it in even rounds: a word's index and the round, times a constant."""
    number = word * pow(0x9e3779b97f4a7c15, -1, 2**64) % 2**64
    return word != 0 and number >> 24 & 0xffffff == 0 and number >> 60 == 0


@pytest.mark.slow
def test_check_finds_memory_that_does_not_keep_its_values(tmp_path):
    ram = tmp_path / "ram"
    env = with_qemu_changed(tmp_path, "x86_64", "q35,", "q35,memory-backend=ram,", "-object",
                            f"memory-backend-file,id=ram,size=128M,share=on,mem-path={ram}")
    with cluster(tmp_path, "--cores", 1, "--memory", "128M", env=env) as node, \
            open(ram, "r+b") as file, mmap.mmap(file.fileno(), 0) as memory, \
            background(BIN / "barempi", "check", "-f", node.hostfile, "--time", 8) as check:
        while check.poll() is None:  # How much memory it takes depends on its speed.
            for address in range(12344, len(memory), 1 << 20):
                if is_of_the_pattern(*struct.unpack_from("<Q", memory, address)):
                    memory[address] ^= 1
            time.sleep(0.0005)
        status, errors = finish(check)
    assert status == 1 and "words of memory did not keep their values" in errors
