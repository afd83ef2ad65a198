"""The image for PCs, booted by real firmware in QEMU."""

import contextlib
import subprocess

import pytest

from harness import BIN, background, mpirun, output, read_until, refusal, run
from home_router import HomeRouter
from screen import read_screen

FIRMWARE = {"SeaBIOS": [], "OVMF": ["-bios", "/usr/share/ovmf/OVMF.fd"]}
MEDIA = {"CD": ["-device", "ide-cd,drive=image,bootindex=0"],
         "USB": ["-device", "qemu-xhci", "-device", "usb-storage,drive=image,bootindex=0"]}
CARDS = {"e1000": "e1000", "e1000e behind a bridge": "e1000e,bus=bridge", "Realtek": "rtl8139"}


@pytest.fixture(scope="module")
def image(tmp_path_factory, private_home):
    path = tmp_path_factory.mktemp("pc") / "pc.iso"
    output(run(BIN / "barempi", "image", "--board", "pc", "-o", path))
    return path


@contextlib.contextmanager
def booted(image, folder, firmware, medium, card):
    """Gives the serial console and the address."""
    with HomeRouter() as router, background(
            "qemu-system-x86_64", "-nodefaults", "-display", "none", "-vga", "std", "-serial",
            "stdio", "-machine", "q35", "-cpu", "max", "-smp", 2, "-m", 256, *FIRMWARE[firmware],
            "-drive", f"file={image},id=image,if=none,format=raw,readonly=on", *MEDIA[medium],
            "-device", "pcie-root-port,id=bridge,chassis=1", "-netdev", f"{router.netdev},id=net",
            "-device", f"{CARDS[card]},netdev=net,romfile=,mac=52:54:00:0a:0b:0c",
            "-qmp", f"unix:{folder}/qmp,server,nowait", stderr=subprocess.DEVNULL) as qemu:
        yield qemu.stdout, router.host


@pytest.mark.slow
@pytest.mark.parametrize("firmware, medium, card", [
    ("SeaBIOS", "CD", "e1000"), ("SeaBIOS", "USB", "e1000e behind a bridge"),
    ("OVMF", "USB", "e1000"), ("OVMF", "CD", "e1000e behind a bridge")])
def test_it_boots_shows_who_it_is_and_runs_a_job(image, actor, tmp_path, firmware, medium, card):
    with booted(image, tmp_path, firmware, medium, card) as (console, host):
        read_until(console, "is at 192.168.7.23\r\n")
        screen = read_screen(tmp_path / "qmp")
        assert "pc-0a0b0c has 2 cores" in screen and "pc-0a0b0c is at 192.168.7.23" in screen
        assert output(mpirun("-H", host, "hostname")) == "pc-0a0b0c\n" * 2
        text = "Enough to go round both rings several times.\n" * 40_000
        assert output(mpirun("-H", host, "-n", 1, actor, "echo_lines", input=text)).endswith(text)


@pytest.mark.slow
def test_the_screen_names_a_card_that_is_not_supported(image, tmp_path):
    with booted(image, tmp_path, "SeaBIOS", "CD", "Realtek") as (console, _):
        read_until(console, "kernel: panic")
        assert "card is not supported; its PCI id is 10ec:8139" in read_screen(tmp_path / "qmp")


def test_only_its_owner_can_read_it_since_it_holds_the_key(image):
    assert image.stat().st_mode & 0o777 == 0o600


def test_a_missing_tool_is_named_and_leaves_nothing(tmp_path):
    result = run(BIN / "barempi", "image", "--board", "pc", "-o", tmp_path / "pc.iso", "--key",
                 tmp_path / "key", env={"PATH": "/nowhere", "TMPDIR": str(tmp_path)})
    assert "grub-mkrescue is not on the PATH; install it (apt install" in refusal(result, 1)
    assert [path.name for path in tmp_path.iterdir()] == ["key"]
