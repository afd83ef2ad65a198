"""Standing nodes, and jobs that span several."""

import os
import re
import signal
import socket
import stat
import time
from pathlib import Path

import pytest

from bad_network import BadNetwork, is_direct_peer_packet, open_socket
from harness import (BIN, background, cluster, finish, mpirun, output, read_until,
                     refusal, report, run, running_job)


def nodes_by_rank(result):
    return [name for _, name in sorted(line.split() for line in output(result).splitlines())]


@pytest.mark.parametrize("flags, expected", [
    ([], "012"), (["-n", 2], "01"), (["-n", 5], "00112"), (["-ppn", 2], "001122"),
    (["-N", 1, "-n", 4], "0120"),
], ids=str)
def test_ranks_are_dealt_to_the_nodes(three_nodes, flags, expected):
    assert nodes_by_rank(three_nodes.mpirun("-l", *flags, "hostname")) \
        == [f"node{digit}" for digit in expected]


def test_a_hostfile_from_windows_and_a_list_of_hosts(three_nodes, tmp_path):
    first, second, third = three_nodes.ports
    text = f"# lab\r\nLOCALHOST\tPort={third} slots=2\r\n\r\n127.0.0.1:{first}:0"
    (tmp_path / "boards").write_text(text, encoding="utf-16")
    result = mpirun("-machinefile", tmp_path / "boards", "-H", f"localhost:{second}",
                    "-l", "hostname")
    assert nodes_by_rank(result) == ["node2", "node2", "node0", "node1"]


def test_a_hostfile_of_another_mpi_keeps_its_meaning(three_nodes, tmp_path):
    first, second, third = three_nodes.ports
    (tmp_path / "boards").write_text(f"pi@localhost:[{third},{first}] cpu=1 max-slots=2\n"
                                     f"127.0.0.[1] port={second} user=pi max_slots=3\n")
    assert nodes_by_rank(mpirun("-f", tmp_path / "boards", "-n", 6, "-l", "hostname")) \
        == [f"node{digit}" for digit in "220111"]
    assert "would get more ranks than its max_slots of 2" \
        in refusal(mpirun("-f", tmp_path / "boards", "-n", 8, "hostname"), 2)


@pytest.mark.parametrize("line, expected", [
    ("-H {2} : -H {0}", "20"),
    ("-n 2 -H {1} : -n 3 -H {2},{0}", "11220"),
    ("-H {0}:2,{1}:1 : -H {0}:1,{1}:1", "00101"),
    ("-H {0},{1} : -n 1 -H {0}", "10"),
    ("-n 1 : -H {2},{1}", "21"),
    ("-f {all} -H {2},{0}", "20"),
    ("-f {all} -H 127.0.0.1:2", "001122"),
    ("-f {all} : -H {0} : -H {2}", "102"),
    ("-f {all} -H {1} : -H {0}", "10"),
    ("-f {all} -n 1 : -f {all}", "012"),
    ("-f {last} -n 2 : -f {all} -H {1}", "221"),
])
def test_each_program_runs_on_the_nodes_that_it_names(three_nodes, tmp_path, line, expected):
    hosts = [f"127.0.0.1:{port}" for port in three_nodes.ports]
    (tmp_path / "last").write_text(hosts[2])
    words = [word.format(*hosts, all=three_nodes.hostfile, last=tmp_path / "last")
             for word in re.sub(" :|$", r" hostname\g<0>", line).split()]
    words = [re.sub(r"(:\d{4,}):", r"\1 slots=", word) for word in words]
    assert nodes_by_rank(mpirun("-l", *words)) == [f"node{digit}" for digit in expected]


def test_private_nodes_share_the_ranks():
    assert nodes_by_rank(mpirun("--nodes", 2, "-n", 3, "-l", "hostname")) \
        == ["node0", "node0", "node1"]


def test_nodes_of_one_name_get_different_processor_names(actor, three_nodes, tmp_path):
    with cluster(tmp_path, "--cores", 1, "--memory", "128M") as other:
        result = three_nodes.mpirun("-f", other.hostfile, "-l", actor, "processor_name")
    assert nodes_by_rank(result) == ["node0-0", "node1", "node2", "node0-3"]
    result = mpirun("--native", "--nodes", 2, "-n", 2, "-l", actor, "processor_name")
    assert len(set(nodes_by_rank(result))) == 2


def test_rank_0_can_live_on_the_host(three_nodes):
    result = three_nodes.mpirun("-n", 1, "--native", "mpiprime", 1000,
                                ":", "-n", 3, "mpiprime", 1000)
    assert output(result) == "168 primes up to 1000\n"


def test_different_programs_make_one_world(actor, platform):
    result = mpirun("-l", "-n", 1, *platform, actor, "echo", "a", ":", "-n", 2, actor, "echo", "b")
    assert sorted(output(result).splitlines()) == ["[0] <a>", "[1] <b>", "[2] <b>"]


def test_status_shows_each_node_and_who_holds_it(actor, three_nodes):
    with running_job("-f", three_nodes.hostfile, "-n", 1, actor, "hang") as job:
        nodes = three_nodes.status()
        table = output(run(BIN / "barempi", "status", "--hostfile", three_nodes.hostfile))
        job.terminate()
        finish(job)
    assert [(node["name"], node["board"], node["cores"]) for node in nodes] \
        == [(f"node{index}", "pc", 1) for index in range(3)]
    assert f"(process {job.pid})" in nodes[0]["job"] and nodes[1]["job"] is None
    assert re.search(rf"node0 +pc +0\.\S+ +1 +[\d.]+ MiB .*\(process {job.pid}\)", table)
    assert three_nodes.status()[0]["job"] is None


def test_a_busy_node_says_who_holds_it_and_yields_to_force(actor, three_nodes):
    with running_job("-f", three_nodes.hostfile, actor, "hang") as first:
        line = refusal(three_nodes.mpirun("hostname"), 1)
        assert "is busy with a job of " in line and f"(process {first.pid})" in line
        assert first.poll() is None
        assert output(three_nodes.mpirun("--force", "hostname")).count("node") == 3
        status, errors = finish(first)
    assert status == 1 and "has been taken over by " in errors


def test_after_kill_9_the_next_job_runs(actor, three_nodes):
    with running_job("-f", three_nodes.hostfile, actor, "hang") as job:
        job.kill()
        job.wait()
    assert output(three_nodes.mpirun("hostname")).count("node") == 3


def test_a_crash_on_one_node_ends_the_job_on_all(actor, three_nodes):
    result = three_nodes.mpirun(actor, "fail", "address")
    assert f"rank 2 on 127.0.0.1:{three_nodes.ports[2]} crashed" in report(result, 139)[0]
    assert [node["job"] for node in three_nodes.status()] == [None] * 3


def test_the_key_is_private_and_another_is_refused(three_nodes, tmp_path):
    key = Path.home() / ".config/barempi/key"
    assert stat.S_IMODE(key.stat().st_mode) == 0o600
    (tmp_path / "copy").write_bytes(key.read_text().upper().replace("\n", "\r\n").encode("utf-16"))
    output(three_nodes.mpirun("--key", tmp_path / "copy", "hostname"))
    (tmp_path / "other").write_text("ab" * 32)
    result = mpirun("-H", f"127.0.0.1:{three_nodes.ports[0]}", "--key", tmp_path / "other",
                    "hostname")
    assert "has another key; name the file of its key with --key" in refusal(result, 1)
    (tmp_path / "other").write_text("password")
    assert "is not a key" in refusal(three_nodes.mpirun("--key", tmp_path / "other", "hostname"), 1)


def test_a_node_answers_another_version_with_its_own(three_nodes):
    with open_socket() as sock:
        sock.settimeout(30)
        sock.sendto(b"\xba\x63\x01" + bytes(5) + b"12345678", ("127.0.0.1", three_nodes.ports[0]))
        reply = sock.recv(100)
    assert reply[0::2][:2] == b"\xba\x00" and reply[1] != 0x63 and reply[8:] == b"12345678"


def test_a_node_of_another_version_is_named():
    with open_socket() as node:
        node.settimeout(0.05)
        with background(BIN / "mpirun", "-H", "%s:%d" % node.getsockname(), "hostname") as job:
            while job.poll() is None:
                try:
                    hello, sender = node.recvfrom(100)
                    node.sendto(b"\xba\x63\x00" + hello[3:16], sender)
                except socket.timeout:
                    pass
            status, errors = finish(job)
    assert status == 1 and "speaks version 99 of the protocol" in errors and "update" in errors


@pytest.mark.slow
def test_an_absent_node_is_named_and_the_others_stay_free(three_nodes):
    with open_socket() as silent:
        absent = "%s:%d" % silent.getsockname()
        result = three_nodes.mpirun("-H", absent, "--timeout", 5, "hostname")
    assert f"{absent} does not answer" in refusal(result, 1)
    assert [node["job"] for node in three_nodes.status()] == [None] * 3


def test_up_refuses_a_port_that_is_taken(three_nodes):
    assert "Address already in use" \
        in refusal(run(BIN / "barempi", "up", "--port", three_nodes.ports[0]), 1)


def test_a_program_is_sent_once_and_the_cache_gives_way(actor, tmp_path):
    source = tmp_path / "big.c"
    source.write_text("const volatile char big[20 << 20] = {1}; int main(void) { return big[9]; }")
    output(run(BIN / "mpicc", source, "-o", tmp_path / "big"))
    with cluster(tmp_path, "--memory", "128M", "--cores", 1) as node:
        assert "sending" in node.mpirun("-v", tmp_path / "big").stderr
        assert "sending" not in node.mpirun("-v", tmp_path / "big").stderr
        status, = node.status()
        assert status["cache_memory"] > 20 << 20
        output(node.mpirun(actor, "allocate", status["free_memory"] >> 20))
        assert node.status()[0]["cache_memory"] < 4 << 20


def test_a_slow_rank_stalls_nobody_else(actor, three_nodes):
    hosts = ",".join(f"127.0.0.1:{port} slots=2" for port in three_nodes.ports[:2])
    with running_job("-H", hosts, actor, "slow_receiver") as job:
        assert read_until(job.stdout, "\n") == "the others are done\n"
        assert finish(job) == (0, "")


def test_nodes_that_cannot_reach_each_other_are_relayed(actor, three_nodes):
    with BadNetwork(three_nodes.ports[:2]) as network:
        network.blocks = is_direct_peer_packet
        result = mpirun("-H", network.hosts, "-n", 4, actor, "all_to_all")
    assert "cannot reach each other directly, so mpirun relays" in refusal(result, 0)


def on_a_terminal(*words):
    """What mpirun writes to a terminal on its standard error."""
    ours, its = os.openpty()
    assert mpirun(*words, stderr=its).returncode == 0
    os.write(its, b"end")
    with open(ours, "rb", buffering=0) as screen, open(its, "wb"):
        return read_until(screen, "end")


def test_a_terminal_is_told_that_the_node_is_emulated():
    assert "emulated (no KVM), and so slow; --native" in on_a_terminal("--accel", "tcg", "hostname")


def test_a_slow_upload_shows_its_progress_on_a_terminal(actor, tmp_path):
    with cluster(tmp_path, "--cores", 1) as node, BadNetwork(node.ports) as network:
        end = time.monotonic() + 3
        network.blocks = lambda datagram: len(datagram) > 1000 and time.monotonic() < end
        screen = on_a_terminal("-H", network.hosts, actor, "echo")
    assert re.search(r"mpirun: uploading, \d+% of \d", screen)


@pytest.mark.slow
def test_a_job_survives_an_outage_of_20_seconds(actor, three_nodes):
    with BadNetwork(three_nodes.ports[:2]) as network:
        with running_job("-H", network.hosts, actor, "circulate", 23) as job:
            network.loss = 1
            time.sleep(20)
            network.loss = 0
            status, errors = finish(job)
    assert status == 0
    assert errors.count("has been silent for 5 s") == errors.count("is back") == 2


@pytest.mark.slow
def test_a_silent_node_fails_the_job_and_frees_itself(actor, three_nodes):
    with BadNetwork(three_nodes.ports[:1]) as network:
        with running_job("-H", network.hosts, "--link-timeout", 6, actor, "hang") as job:
            network.loss = 1
            status, errors = finish(job)
        assert status == 1
        assert re.fullmatch(rf"mpirun: {network.hosts} has been silent for 5 s; still waiting\n"
                            rf"mpirun: {network.hosts} has been silent for 6 s, so .*\n", errors)
    time.sleep(1)
    assert three_nodes.status()[0]["job"] is None


def test_a_node_that_has_rebooted_fails_the_job_at_once(actor, tmp_path):
    with cluster(tmp_path, "--cores", 1) as node:
        with running_job("-f", node.hostfile, "--link-timeout", 0, actor, "hang") as job:
            node.process.terminate()
            node.process.wait()
            with cluster(tmp_path, "--cores", 1, "--port", node.ports[0]):
                status, errors = finish(job)
    assert status == 1 and f"127.0.0.1:{node.ports[0]} has rebooted" in errors


@pytest.mark.slow
def test_a_suspended_mpirun_carries_on(actor):
    with running_job("-n", 2, "--link-timeout", 1, actor, "circulate", 4) as job:
        os.kill(job.pid, signal.SIGSTOP)
        time.sleep(3)
        os.kill(job.pid, signal.SIGCONT)
        assert finish(job) == (0, "")
