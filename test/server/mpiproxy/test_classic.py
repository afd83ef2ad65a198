"""FreeNOS's protocol: its captured traffic, and everything that breaks a FreeNOS node."""

import os
import signal
import struct
from pathlib import Path

import pytest

from bad_network import open_socket
from harness import descendants, finish, output, running_job

SEND, RECV, EXEC, TERMINATE = range(4)
INT, BYTE = 3, 4
IO_ERROR = 35
HEADER = struct.Struct("<BBHHHI")
PING, PONG = struct.pack("<I", 0xaabbccdd), struct.pack("<I", 0x12345678)


class Refused(Exception):
    """As the stock client's call fails on a reply of another operation."""


class Client:
    def __init__(self, port):
        self.socket = open_socket()
        self.socket.connect(("127.0.0.1", port))
        self.socket.settimeout(60)

    def tell(self, operation, rank, datatype=0xeeee, count=0xeeeeeeee, payload=b"", core=None):
        core = rank - 1 if core is None else core
        self.socket.send(HEADER.pack(operation, 0xee, rank, core, datatype, count) + payload)

    def reply(self, operation):
        datagram = self.socket.recv(2000)
        if datagram[0] != operation:
            raise Refused
        assert len(datagram) <= 1448
        return datagram

    def exec(self, rank, command, world=2, core=None):
        self.tell(EXEC, rank, world, payload=command.encode(), core=core)
        return self.reply(EXEC)[1]

    def send(self, rank, datatype, data):
        self.tell(SEND, rank, datatype, len(data) // (4 if datatype == INT else 1), data)

    def recv(self, rank, datatype, count):
        self.tell(RECV, rank, datatype, count)
        data = b""
        while count > 0:
            datagram = self.reply(RECV)
            got = HEADER.unpack_from(datagram)[5]
            assert 0 < got <= (1 if datatype == INT else count)
            data += datagram[12:]
            count -= got
        return data

    def terminate(self, rank):
        self.tell(TERMINATE, rank)
        return self.reply(TERMINATE)[1]

    def ping(self):
        assert self.exec(1, "mpiping") == 0
        self.send(1, INT, PING)
        assert self.recv(1, INT, 1) == PONG
        assert self.terminate(1) == 0


@pytest.fixture(scope="module")
def node(tmp_path_factory, board):
    with board.cluster(tmp_path_factory.mktemp("classic"), "--classic", "--cores", 4,
                       "--memory", "256M", "--add", board.program("classic")) as nodes:
        yield nodes


@pytest.fixture
def client(node):
    """Whatever a test does, the next job must work and get only its own data."""
    yield Client(node.ports[0])
    Client(node.ports[0]).ping()


def without_padding(datagram):
    """FreeNOS pads each element of a Recv reply with a junk byte."""
    operation, _, _, _, datatype, count = HEADER.unpack_from(datagram)
    return datagram[:12 + count * (4 if datatype == INT else 1)] if operation == RECV else datagram


@pytest.mark.parametrize("path", sorted(Path(__file__).parent.glob("captures/*.hex")),
                         ids=lambda path: path.stem)
def test_a_captured_session_gets_the_same_replies(client, path):
    for line in path.read_text().splitlines():
        datagram = bytes.fromhex(line[2:])
        if line[0] == ">":
            client.socket.send(datagram)
            continue
        expected = bytearray(without_padding(datagram))
        if path.stem.startswith("mpiprime") and expected[0] == RECV:
            # The original's sieve is wrong in places, so the marks come from arithmetic.
            per, rank = len(expected) - 12, expected[2]
            first = {45: 10, 37: 14}[per] + rank * per
            expected[12:] = (all(n % d for d in range(2, n)) for n in range(first, first + per))
        assert client.socket.recv(2000) == expected
    if path.stem == "missing-program":  # Where FreeNOS's node falls silent, ours fails the call.
        with pytest.raises(Refused):
            client.reply(RECV)


def test_ints_come_back_one_to_a_datagram(client):
    assert client.exec(1, "classic ints") == 0
    client.send(1, INT, struct.pack("<i", 2000))
    for first in range(0, 2000, 250):
        client.send(1, INT, struct.pack("<250i", *range(first, first + 250)))
    assert client.recv(1, INT, 1500) + client.recv(1, INT, 500) \
        == struct.pack("<2000i", *range(1, 2001))


def test_a_burst_of_100_full_sends_arrives_whole_even_if_qemu_is_not_running(node, client):
    assert client.exec(1, "classic bytes") == 0
    client.send(1, INT, struct.pack("<i", 143_600))
    qemu, = descendants(node.process.pid)
    os.kill(qemu, signal.SIGSTOP)
    for number in range(100):
        client.send(1, BYTE, bytes([number]) * 1436)
    os.kill(qemu, signal.SIGCONT)
    assert client.recv(1, BYTE, 143_600) == b"".join(bytes([n + 1]) * 1436 for n in range(100))


def test_repeated_datagrams_start_nothing_twice_and_leak_into_no_later_job(client):
    assert client.exec(1, "mpiping", 3) == client.exec(1, "mpiping", 3) == 0
    assert client.exec(2, "mpiping", 3) == 0
    client.tell(RECV, 1, INT, 1)
    client.tell(RECV, 1, INT, 1)
    client.send(1, INT, PING)
    client.send(1, INT, PING)
    assert client.reply(RECV)[12:] == PONG
    assert client.terminate(1) == client.terminate(1) == 0


def test_a_lost_datagram_leaves_only_its_own_client_waiting(client):
    assert client.exec(1, "mpiping") == 0
    client.tell(RECV, 1, INT, 1)  # The Send is lost, and so is the client.


def test_a_lost_exec_fails_the_first_receive(client):
    client.send(1, INT, PING)
    with pytest.raises(Refused):
        client.recv(1, INT, 1)


def test_a_core_that_does_not_exist_or_is_named_twice_is_refused(client):
    assert client.exec(1, "mpiping", 4, core=4) == IO_ERROR
    assert client.exec(1, "mpiping", 4, core=0) == 0
    assert client.exec(2, "mpiping", 4, core=0) == IO_ERROR
    client.tell(RECV, 2, INT, 1, core=0)
    with pytest.raises(Refused):
        client.reply(RECV)
    client.send(1, INT, PING)
    assert client.recv(1, INT, 1) == PONG


@pytest.mark.parametrize("how, result", [("crash", IO_ERROR), ("leave", 0)])
def test_a_rank_that_is_gone_fails_the_receive(client, how, result):
    assert client.exec(1, f"classic {how}") == 0
    with pytest.raises(Refused):
        client.recv(1, INT, 1)
    assert client.terminate(1) == result


def test_malformed_datagrams_harm_nothing(client):
    for datagram in (b"", b"\x02", b"\x09" + bytes(11), bytes(1500), b"\x02" + bytes(11)):
        client.socket.send(datagram)
    assert client.reply(EXEC)[1] == IO_ERROR
    assert client.exec(1, "mpiping") == 0
    client.tell(SEND, 1, INT, 1000, PING)
    with pytest.raises(Refused):
        client.recv(1, INT, 1)


def test_ranks_reach_their_neighbours_but_no_collective_or_other_node(client):
    assert client.exec(1, "classic reach", 4) == client.exec(2, "classic reach", 4) == 0
    unsupported_operation, invalid_rank = 55, 6
    assert struct.unpack("<3i", client.recv(1, INT, 3)) == (2, unsupported_operation, invalid_rank)


def test_many_mixed_jobs_in_a_row_with_clients_that_die(node):
    for number in range(26):
        client = Client(node.ports[0])
        if number % 3 == 0:
            client.ping()
            continue
        for rank in (1, 2, 3, 4):
            assert client.exec(rank, "mpiprime --stdout 200", 5) == 0
        if number % 3 == 1:  # Otherwise the client dies with the data unread.
            assert client.recv(2, BYTE, 37)[:4] == bytes([0, 1, 0, 0])
            assert [client.terminate(rank) for rank in (1, 2, 3, 4)] == [0] * 4


def test_a_keyed_job_replaces_a_classic_one_but_never_the_other_way(node, client, board):
    assert client.exec(1, "mpiping") == 0
    assert "classic client" in node.status()[0]["job"]
    with running_job("-f", node.hostfile, "-n", 2, board.program("actor"), "hang") as job:
        assert Client(node.ports[0]).exec(1, "mpiping") == IO_ERROR
        job.terminate()
        assert finish(job) == (143, "mpirun: ended the job on SIGTERM\n")


def test_an_added_program_runs_by_its_bare_name(node):
    assert "without calling MPI_Finalize" in node.mpirun("-n", 1, "classic", "leave").stderr


def test_without_the_flag_a_node_ignores_the_protocol(three_nodes):
    client = Client(three_nodes.ports[0])
    client.tell(EXEC, 1, 2, payload=b"mpiping")
    assert output(three_nodes.mpirun("-n", 1, "hostname")) == "node0\n"
    client.socket.setblocking(False)
    with pytest.raises(BlockingIOError):
        client.socket.recv(100)
