"""A network that a test has to itself."""

import contextlib
import os
import subprocess
import sys

from harness import BIN, background, output, read_until, run


class Namespace:
    def __init__(self, holder):
        user = ["--user", "--preserve-credentials"] if os.getuid() else []
        self.enter = ["nsenter", "--target", holder.pid, "--net", *user]

    def run(self, *command):
        return run(*self.enter, *command)

    def ip(self, *lines):
        for line in lines:
            output(self.run("ip", *line.split()))

    def mpirun(self, *words):
        return self.run(BIN / "mpirun", *words)

    def boot_two_nodes(self, cleanup, folder, mtu, card="virtio-net-pci"):
        """Boots them on tap2 and tap3 of a bridge, and returns their addresses."""
        self.ip("link add name switch type bridge", f"link set switch mtu {mtu} up",
                "address add 10.9.8.1/24 dev switch")
        for number in (2, 3):
            self.ip(f"tuntap add dev tap{number} mode tap",
                    f"link set tap{number} mtu {mtu} master switch up")
            image = folder / f"{number}.iso"
            output(run(BIN / "barempi", "image", "--board", "pc", "-o", image,
                       "--address", f"10.9.8.{number}/24"))
            node = cleanup.enter_context(background(
                *self.enter, "qemu-system-x86_64", "-nodefaults", "-display", "none", "-serial",
                "stdio", "-machine", "q35", "-cpu", "max", "-m", 256, "-cdrom", image,
                "-netdev", f"tap,id=net,ifname=tap{number},script=no,downscript=no",
                "-device", f"{card},netdev=net,romfile=,mac=52:54:00:00:00:0{number}",
                stderr=subprocess.DEVNULL))
            read_until(node.stdout, f"is at 10.9.8.{number}\r\n")
        return "10.9.8.2,10.9.8.3"


@contextlib.contextmanager
def namespace():
    user = ["--map-root-user"] if os.getuid() else []
    hold = "print('ready', flush=True); input()"
    with background("unshare", "--net", *user, sys.executable, "-c", hold) as holder:
        read_until(holder.stdout, "ready\n")
        yield Namespace(holder)
