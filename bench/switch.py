"""The network between guests, the same for BareMPI and its peers: taps on a bridge.

It lies in a network namespace of its own. Unless the taps offer offloads, every frame is within the
MTU.
"""

import contextlib
import json
import os
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass


def address_of(node: int) -> str:
    return f"10.0.0.{node + 1}"


@dataclass
class Switch:
    enter: list[str]  # Put this before a command that is to reach the guests.
    nodes: int
    offloads: bool

    def plug(self, node: int, qemu: list[str]) -> list[str]:
        """Return QEMU's command line with a network card."""
        return [*self.enter, *qemu,
                "-netdev", f"tap,id=net,ifname=tap{node},script=no,downscript=no,"
                f"vnet_hdr={'on' if self.offloads else 'off'}",
                "-device", f"virtio-net-pci,netdev=net,romfile=,mac=52:54:00:00:00:0{node + 1}"]

    def bytes_into_nodes(self) -> list[int]:
        taps = json.loads(subprocess.check_output([*self.enter, "ip", "-json", "-stats", "link"]))
        return [tap["stats64"]["tx"]["bytes"] for tap in taps if tap["ifname"].startswith("tap")]


@contextlib.contextmanager
def switch(nodes: int, mtu: int = 1500, offloads: bool = False) -> Iterator[Switch]:
    as_root = ["--map-root-user"] if os.getuid() else []
    as_same_user = ["--user", "--preserve-credentials"] if os.getuid() else []
    lines = ["link add name switch type bridge", "link set switch up",
             "address add 10.0.0.254/24 dev switch"]
    for node in range(nodes):
        lines += [f"tuntap add dev tap{node} mode tap",
                  f"link set tap{node} master switch mtu {mtu} up"]
    with subprocess.Popen(["unshare", "--net", *as_root, "sh", "-c", "echo; read end"],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout or not holder.stdout.readline():
            raise RuntimeError("cannot make a network namespace")
        enter = ["nsenter", "--target", str(holder.pid), "--net", *as_same_user]
        if subprocess.run([*enter, "ip", "-batch", "-"], input="\n".join(lines) + "\n",
                          text=True).returncode:
            raise RuntimeError("cannot make a bridge with taps; is /dev/net/tun open to you?")
        yield Switch(enter, nodes, offloads)
