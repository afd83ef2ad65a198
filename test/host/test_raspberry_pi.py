"""From a blank card to a running job."""

import contextlib
import time

import pytest

from harness import (BIN, background, eventually, finish, mpirun, output, read_until, refusal, run,
                     running_job)
from home_router import HomeRouter
from network_namespace import namespace
from pi_card import Card, write_card

OUR_FILES = {"kernel8.img", "config.txt", "barempi.bin", "key", "node.txt", "end.bin"}
FIRMWARE = {"bootcode.bin", "start.elf", "fixup.dat"}


def image(*flags):
    return run(BIN / "barempi", "image", *flags)


@contextlib.contextmanager
def booted(card, router):
    with router, card.booted(router.netdev) as console:
        yield console


def test_the_program_picks_the_board(program):
    assert output(mpirun("-n", 2, program("actor", "rpi3"), "machine")) == "aarch64\n" * 2


def test_a_card_without_firmware_says_what_is_missing_and_where_it_is(tmp_path):
    line = refusal(image("--board", "rpi3", "-o", tmp_path / "sd.img"), 0)
    assert "bootcode.bin, start.elf, fixup.dat" in line and "raspberrypi/firmware" in line
    assert (tmp_path / "sd.img").stat().st_mode & 0o777 == 0o600, "it holds the key"


def test_a_pi_4_has_its_own_firmware_and_the_kernel_of_any_arm_machine(tmp_path):
    line = refusal(image("--board", "rpi4", "-o", tmp_path / "sd.img"), 0)
    assert "start4.elf, fixup4.dat, bcm2711-rpi-4-b.dtb, bcm2711-rpi-400.dtb" in line
    card = Card(tmp_path / "sd.img")
    assert card.names() == OUR_FILES and b"enable_gic=1" in card.read("config.txt")
    assert card.read("kernel8.img") == (BIN / "../lib/barempi/arm64/kernel").read_bytes()
    assert "use --board arm64" in refusal(mpirun("--board", "rpi4", "hostname"), 2)


def test_firmware_is_copied_and_a_failure_leaves_the_old_image(tmp_path):
    (tmp_path / "boot").mkdir()
    for name in FIRMWARE:
        (tmp_path / "boot" / name.upper()).write_text(name)
    card = write_card(tmp_path / "sd.img", "--firmware", tmp_path)
    assert card.names() == OUR_FILES | FIRMWARE and card.read("start.elf") == b"start.elf"

    (tmp_path / "boot/START.ELF").unlink()
    line = refusal(image("--board", "rpi3", "-o", card.path, "--firmware", tmp_path), 1)
    assert "lacks start.elf;" in line
    assert card.names() == OUR_FILES | FIRMWARE and len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize("flags, status, words", [
    (["--board", "rpi5"], 2, "which has pc, arm64, rpi3 and rpi4"),
    (["--address", "192.168.1.5"], 2, "such as 192.168.1.50/24"),
    (["--address", "10.0.0.5/8", "--gateway", "11.0.0.1"], 2, "not on the node's own network"),
    (["--name", "my pi"], 2, "is not a name"),
    (["--firmware", "/nowhere"], 2, "is not a directory"),
    (["-o", "/dev/null"], 1, "not a regular file"),
    (["--add", "{actor}"], 126, "rebuild it with mpicc --board rpi3"),
])
def test_a_wrong_image_is_refused(tmp_path, actor, flags, status, words):
    flags = [flag.format(actor=actor) for flag in flags]
    assert words in refusal(image("--board", "rpi3", "-o", tmp_path / "sd.img", *flags), status)
    assert not list(tmp_path.iterdir())


def test_a_pi_cannot_have_more_than_the_board_has(program):
    assert "at most 4 cores" in refusal(mpirun("--cores", 5, program("actor", "rpi3")), 2)


@pytest.mark.slow
def test_a_card_boots_with_a_name_from_its_mac_and_a_late_dhcp_server(tmp_path, program):
    card = write_card(tmp_path / "sd.img", "--add", program("actor", "rpi3"))
    router = HomeRouter()
    router.serves_dhcp = False
    with booted(card, router) as console:
        eventually(lambda: router.dhcp_requests >= 3)
        router.serves_dhcp = True
        assert read_until(console, "\n") == (
            "mpiproxy: rpi3-0a0b0c has 4 cores, and asks DHCP for an address\r\n")
        assert read_until(console, "\n") == "mpiproxy: the USB adapter has a link\r\n"
        assert read_until(console, "\n") == "mpiproxy: rpi3-0a0b0c is at 192.168.7.23\r\n"
        assert output(mpirun("-H", router.host, "hostname")) == "rpi3-0a0b0c\n" * 4
        assert output(mpirun("-H", router.host, "-n", 1, "actor", "machine")) == "aarch64\n"


@pytest.mark.slow
def test_settings_edited_on_windows_count_and_a_wrong_line_is_named(tmp_path):
    card = write_card(tmp_path / "sd.img", "--name", "old", "--address", "192.168.7.40/24",
                      "--gateway", "192.168.7.1")
    text = card.read("node.txt").decode().replace("name = old", "Name=attic") + "colour = red\r\n"
    card.write("node.txt", text.encode("utf-16"))
    router = HomeRouter("192.168.7.40")
    with booted(card, router) as console:
        line = text.count("\n")
        assert f'node.txt:{line}: "colour" is no setting' in read_until(console, "\n")
        read_until(console, "attic is at 192.168.7.40\r\n")
        assert output(mpirun("-H", router.host, "-n", 1, "hostname")) == "attic\n"
        assert router.dhcp_requests == 0


@pytest.mark.slow
def test_a_job_outlives_a_pulled_cable_and_a_lease_that_runs_out(tmp_path, program):
    router = HomeRouter(lease_s=4)
    with booted(write_card(tmp_path / "sd.img"), router) as console:
        read_until(console, "is at 192.168.7.23\r\n")
        with running_job("-H", router.host, "-n", 2, program("actor", "rpi3"), "echo_lines") as job:
            router.plugged = False
            job.stdin.write(b"while unplugged\n")
            time.sleep(1)
            router.plugged = True
            read_until(job.stdout, "while unplugged\n")

            router.serves_dhcp = False
            read_until(console, "the DHCP lease is lost\r\n")
            job.stdin.write(b"without an address\n")
            router.serves_dhcp = True
            read_until(job.stdout, "without an address\n")
            assert finish(job)[0] == 0


@pytest.mark.slow
@pytest.mark.parametrize("name, case", [
    ("point_to_point", "every_mode_carries_every_size_around_a_ring"), ("actor", "all_to_all")])
def test_one_job_spans_a_pc_and_a_pi(program, three_nodes, two_pis, name, case):
    hosts = f"127.0.0.1:{two_pis.ports[0]},127.0.0.1:{three_nodes.ports[0]}"
    output(mpirun("-H", hosts, "-n", 2, program(name), case, ":", program(name, "rpi3"), case))
    line = refusal(mpirun("-H", hosts, program("actor"), "machine"), 126)
    assert "is built for x86-64, but" in line
    assert f"rebuild it with mpicc --board {two_pis.status()[0]['board']}" in line


@pytest.mark.slow
def test_mpirun_boots_a_board_for_each_program(program):
    result = mpirun("-l", "-n", 1, program("actor", "rpi3"), "machine", ":",
                    "-n", 1, program("actor"), "machine")
    assert sorted(output(result).splitlines()) == ["[0] aarch64", "[1] x86_64"]


@pytest.mark.slow
def test_scan_lists_the_nodes_that_hold_the_key(tmp_path):
    hostfile = tmp_path / "boards"
    hostfile.write_text("precious\n")
    scan = (BIN / "barempi", "scan", "--hostfile", hostfile)
    with namespace() as net, contextlib.ExitStack() as boards:
        assert "on no network" in refusal(net.run(*scan), 1)
        net.ip("link add name switch type bridge", "link set switch up",
               "address add 10.9.8.1/24 dev switch")
        assert "no node with this key answers" in refusal(net.run(*scan, "--wait", 0.3), 1)
        assert hostfile.read_text() == "precious\n"

        for number, key in ((10, []), (9, []), (11, ["--key", tmp_path / "other"])):
            net.ip(f"tuntap add dev tap{number} mode tap", f"link set tap{number} master switch up")
            card = write_card(tmp_path / f"{number}.img", "--address", f"10.9.8.{number}/24", *key)
            qemu = card.qemu_command(f"tap,ifname=tap{number},script=no,downscript=no",
                                     f"b8:27:eb:00:00:{number:02}")
            board = boards.enter_context(background(*net.enter, *qemu))
            read_until(board.stdout, f"is at 10.9.8.{number}\r\n")

        result = net.run(*scan)
        assert result.stderr == "barempi: left out 10.9.8.11, which has another key\n"
        assert result.stdout == hostfile.read_text() == (
            "10.9.8.9         # rpi3-000009: rpi3, 4 cores\n"
            "10.9.8.10        # rpi3-000010: rpi3, 4 cores\n")
        job = net.run(BIN / "mpirun", "--hostfile", hostfile, "mpiprime", 1000)
        assert output(job) == "168 primes up to 1000\n"
