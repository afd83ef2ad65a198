"""Long messages, which the proxies of two nodes move from buffer to buffer."""

import contextlib
import json

import pytest

from bad_network import BadNetwork
from harness import cases_in, mpirun, output
from network_namespace import namespace


@pytest.fixture(scope="module")
def two_nodes(board, tmp_path_factory):
    with board.cluster(tmp_path_factory.mktemp("two"), "--nodes", 2, "--cores", 1,
                       "--memory", "256M") as nodes:
        yield nodes


@pytest.mark.parametrize("case", cases_in("transfers"))
def test_long_messages(board, two_nodes, case):
    output(two_nodes.mpirun("-n", 2, board.program("transfers"), case))


@pytest.mark.slow
def test_they_move_without_the_ranks_on_a_bad_network(program, three_nodes):
    with BadNetwork(three_nodes.ports[:2], loss=0.1, mischief=0.05) as network:
        output(mpirun("--host", network.hosts, "-n", 2, program("transfers"),
                      "they_move_while_both_ranks_compute"))


def test_a_node_and_a_native_rank_exchange_them(program):
    case = (program("transfers"), "nothing_is_written_past_a_short_message_or_a_short_buffer")
    output(mpirun("-n", 1, *case, ":", "--native", "-n", 1, *case))


@pytest.mark.parametrize("part, complaint", [
    ("the_sender_hides_its_buffer", "rank 0 sends from a bad address"),
    ("the_sender_unmaps_its_buffer", "rank 0 sends from a bad address"),
    ("the_receiver_protects_its_buffer", "rank 1 receives into a bad address")])
def test_a_buffer_that_is_taken_away_ends_only_its_job(board, two_nodes, part, complaint):
    result = two_nodes.mpirun("-n", 2, board.program("transfers"), part)
    assert result.returncode != 0 and complaint in result.stderr and not result.stdout
    output(two_nodes.mpirun("-n", 2, "mpiprime", 10))
    assert "mpiproxy has stopped" not in (two_nodes.hostfile.parent / "console").read_text()


def test_the_proxy_serves_a_window_between_nodes(board, two_nodes):
    output(two_nodes.mpirun("-n", 2, board.program("windows"), "no_thread_serves_a_target"))


@pytest.mark.parametrize("case", ["fences_and_posts_carry_puts_and_gets",
                                  "a_target_that_computes_is_served"])
def test_a_node_and_a_native_rank_share_a_window(program, case):
    command = (program("windows"), case)
    output(mpirun("-n", 1, *command, ":", "--native", "-n", 1, *command))


@pytest.mark.parametrize("size", [8, 1_000_000])
@pytest.mark.parametrize("call", ["put", "get"])
def test_a_window_that_is_taken_away_ends_only_its_job(board, two_nodes, call, size):
    result = two_nodes.mpirun("-n", 2, board.program("windows"), "the_target_unmaps_its_window",
                              call, size)
    assert result.returncode != 0 and not result.stdout
    assert "rank 1 exposes a bad address" in result.stderr
    output(two_nodes.mpirun("-n", 2, "mpiprime", 10))
    assert "mpiproxy has stopped" not in (two_nodes.hostfile.parent / "console").read_text()


def test_a_message_with_gaps_needs_no_packed_copy(program, three_nodes):
    """Each node has 256 MiB."""
    output(three_nodes.mpirun("-n", 2, program("transfers"), "half_of_200_mib_is_gaps"))


@pytest.mark.slow
@pytest.mark.parametrize("card, mtu", [("virtio-net-pci", 9000), ("virtio-net-pci", 4000),
                                       ("e1000", 9000), ("e1000e", 9000)])
def test_they_use_jumbo_frames_where_the_network_has_them(program, tmp_path, card, mtu):
    with namespace() as net, contextlib.ExitStack() as nodes:
        hosts = net.boot_two_nodes(nodes, tmp_path, mtu, card)
        output(net.mpirun("-H", hosts, "-n", 2, program("transfers"),
                          "they_move_while_both_ranks_compute"))
        tap, = json.loads(output(net.run("ip", "-json", "-statistics", "link", "show", "tap2")))
    sent = tap["stats64"]["rx"]
    assert sent["bytes"] / sent["packets"] > mtu * 0.4
