"""Machines that the tests start QEMU for themselves."""

import contextlib
import subprocess

from harness import ROOT, background, output, run
from home_router import HomeRouter


def device_tree(name):
    return output(run("dtc", "-q", "-O", "dtb", ROOT / f"test/device_trees/{name}.dts", text=False))


@contextlib.contextmanager
def booted(architecture, *words):
    """Gives the console, and the node's address. Its card is to be on the network "net"."""
    with HomeRouter() as router, background(
            f"qemu-system-{architecture}", "-nodefaults", "-display", "none", "-serial", "stdio",
            "-netdev", f"{router.netdev},id=net", *words, stderr=subprocess.DEVNULL) as qemu:
        yield qemu.stdout, router.host
