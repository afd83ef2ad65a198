"""Paths that do not carry the 1,500 bytes of Ethernet, such as a VPN."""

import contextlib

import pytest

from bad_network import BadNetwork, is_direct_peer_packet
from harness import finish, mpirun, output, read_until, running_job
from network_namespace import namespace

IP_AND_UDP = 28


class Path:
    """Drops what is beyond its MTU without a word, and notes the longest that passes."""

    def __init__(self, mtu):
        self.mtu = mtu
        self.longest = {"host": 0, "peer": 0}

    def __call__(self, datagram):
        size = len(datagram) + IP_AND_UDP
        kind = "peer" if is_direct_peer_packet(datagram) else "host"
        if size <= self.mtu:
            self.longest[kind] = max(self.longest[kind], size)
        return size > self.mtu


@pytest.mark.slow
@pytest.mark.parametrize("mtu", [1280, 1420, 1500])
def test_a_job_runs_on_a_path_that_drops_long_packets(actor, three_nodes, mtu):
    text = "0123456789\n" * 150_000
    with BadNetwork(three_nodes.ports[:2]) as network:
        network.blocks = path = Path(mtu)
        flags = ("-H", network.hosts, "--link-timeout", 10, "-n", 8, actor)
        assert output(mpirun(*flags, "copy_input", input=text)) == text
        output(mpirun(*flags, "all_to_all"))
    assert path.longest["host"] >= mtu - 8
    if mtu == 1500:  # Between nodes a checksum of 8 bytes stands for the cipher's tag of 16.
        assert path.longest == {"host": 1500, "peer": 1492}


def test_a_job_outlives_an_mtu_that_shrinks_under_it(actor, three_nodes):
    line = "x" * 50_000 + "\n"
    with BadNetwork(three_nodes.ports[:1]) as network:
        network.blocks = path = Path(1500)
        with running_job("-H", network.hosts, "--link-timeout", 10, actor, "echo_lines") as job:
            for mtu in (1500, 1500, 1280):
                path.mtu = mtu
                job.stdin.write(line.encode())
                assert read_until(job.stdout, "\n") == line
            assert finish(job) == (0, "")
    assert path.longest["host"] == 1500 and network.dropped > 0


@pytest.mark.slow
def test_a_job_runs_on_a_network_that_fragments(actor, tmp_path):
    """Linux fragments what mpirun sends, and its bridge drops the nodes' long frames."""
    with namespace() as net, contextlib.ExitStack() as nodes:
        hosts = net.boot_two_nodes(nodes, tmp_path, 1280)
        output(net.mpirun("-H", hosts, "--link-timeout", 10, "-n", 4, actor, "all_to_all"))
