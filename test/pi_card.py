"""Boots QEMU's Pi from a card's image, doing what the board's firmware would do."""

import contextlib
import struct
import subprocess

from harness import BIN, background, output, run


def write_card(path, *flags):
    result = run(BIN / "barempi", "image", "--board", "rpi3", "-o", path, *flags)
    assert result.returncode == 0, result.stderr
    return Card(path)


class Card:
    def __init__(self, path):
        self.path = path
        with open(path, "rb") as image:
            record = image.read(512)
        kind, first, count = struct.unpack_from("<4xB3xII", record, 446)
        assert record[510:] == b"\x55\xaa" and kind == 0x0c
        assert (first + count) * 512 == path.stat().st_size
        self.drive = ("-i", f"{path}@@{first * 512}")

    def names(self):
        return {name[3:] for name in output(run("mdir", *self.drive, "-b")).splitlines()}

    def read(self, name):
        return output(run("mtype", *self.drive, f"::{name}", text=False))

    def write(self, name, content):
        scratch = self.path.with_name("edited")
        scratch.write_bytes(content)
        output(run("mcopy", *self.drive, "-o", scratch, f"::{name}"))

    def load(self):
        """Returns the files of the kernel and of what is joined, and the address of that."""
        config = self.read("config.txt").decode().splitlines()
        assert "arm_64bit=1" in config and all(len(line) < 80 for line in config)
        kernel, = (line.split("=")[1] for line in config if line.startswith("kernel="))
        (_, names, address), = (line.split() for line in config if line.startswith("initramfs"))
        files = self.path.with_name(self.path.name + ".loaded")
        files.mkdir(exist_ok=True)
        (files / "kernel").write_bytes(self.read(kernel))
        (files / "ramfs").write_bytes(b"".join(map(self.read, names.split(","))))
        return files / "kernel", files / "ramfs", address

    def qemu_command(self, netdev, mac="b8:27:eb:0a:0b:0c"):
        kernel, ramfs, address = self.load()
        return ["qemu-system-aarch64", "-nodefaults", "-display", "none", "-machine", "raspi3b",
                "-serial", "stdio", "-kernel", kernel,
                "-device", f"loader,file={ramfs},addr={address},force-raw=on",
                "-netdev", f"{netdev},id=net", "-device", f"usb-net,netdev=net,mac={mac}"]

    @contextlib.contextmanager
    def booted(self, netdev):
        """Gives the console."""
        with background(*self.qemu_command(netdev), stderr=subprocess.DEVNULL) as qemu:
            yield qemu.stdout
