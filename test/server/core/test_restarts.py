"""A node outlives its proxy, its kernel, and whatever a rank does."""

import re

import pytest

from debugger import Debugger
from harness import BIN, cluster, eventually, finish, output, report, run, running_job


def serves(node):
    return node.mpirun("-n", 2, "mpiprime", 1000).stdout == "168 primes up to 1000\n"


@pytest.mark.parametrize("harm, words", [
    (Debugger.crash_proxy, r"core: mpiproxy has stopped \(bad address, .*started again"),
    pytest.param(Debugger.stall_proxy, r"core: mpiproxy has stalled \(instruction 0x.*again",
                 marks=pytest.mark.slow),
])
def test_a_proxy_that_dies_or_stalls_is_started_again(board, tmp_path, harm, words):
    debugger = Debugger(board, tmp_path)
    with cluster(tmp_path, "--board", board.name, "--cores", 2, env=debugger.env) as node:
        free = node.status()[0]["free_memory"]
        with running_job("-f", node.hostfile, "-n", 1, board.program("actor"), "hang") as job:
            harm(debugger)
            status, errors = finish(job)
        assert status == 1 and "or restarted its proxy; barempi log may say why" in errors
        eventually(lambda: abs(node.status()[0]["free_memory"] - free) < 64 << 10)
        assert serves(node)
        log = output(run(BIN / "barempi", "log", "--hostfile", node.hostfile))
    assert re.search(rf"^node0: \[\d+\.\d\] mpiproxy: a job of .*\(process {job.pid}\) begins\n"
                     rf"node0: \[\d+\.\d\] {words}$", log, re.M), log


def test_the_proxy_of_a_private_node_is_named(board, tmp_path):
    debugger = Debugger(board, tmp_path)
    with running_job("--board", board.name, "-n", 1, "--cores", 2, board.program("actor"), "hang",
                     env=debugger.env) as job:
        debugger.crash_proxy()
        status, errors = finish(job)
    assert status == 1 and "on node0, mpiproxy has stopped (bad address" in errors


def test_a_panic_gives_its_reason_and_the_node_reboots(board, tmp_path):
    debugger = Debugger(board, tmp_path)
    with cluster(tmp_path, "--board", board.name, "--cores", 2, env=debugger.env) as node:
        with running_job("-f", node.hostfile, "-n", 1, board.program("actor"), "hang") as job:
            debugger.crash_kernel()
            status, errors = finish(job)
        assert status == 1 and "has rebooted" in errors
        assert serves(node)
    assert re.search(r"node0: kernel: panic: exception \w+ at 0x10",
                     (tmp_path / "console").read_text())


def test_the_log_keeps_its_latest_lines(three_nodes, program):
    report(three_nodes.mpirun("-n", 1, program("faults"), "crash", "address"), 139)
    lines = output(run(BIN / "barempi", "log", "-f", three_nodes.hostfile)).splitlines()
    assert all(re.match(r"node\d: \[\d+\.\d\] ", line) for line in lines)
    assert [line for line in lines if line.startswith("node0")][-2] \
        .endswith("mpiproxy: rank 0 has stopped: bad address")


@pytest.mark.parametrize("case, seed", [
    ("scribble", 1), *(("random_linux_calls", seed) for seed in range(3))])
def test_a_vandal_harms_only_its_own_job(board, standing_node, tmp_path, case, seed):
    result = standing_node.mpirun("-n", 2, "--timeout", 3, board.program("vandal"), case, seed,
                                  cwd=tmp_path, errors="replace")
    assert result.returncode != 0 and "mpirun: " in result.stderr
    assert "reboot" not in result.stderr and "silent" not in result.stderr
    eventually(lambda: serves(standing_node))


@pytest.mark.parametrize("calls", [20_000, pytest.param(1_000_000, marks=pytest.mark.slow)])
def test_random_calls_harm_nobody(board, standing_node, calls):
    output(standing_node.mpirun("-n", 1, board.program("vandal"), "random_calls", calls, calls))
    assert serves(standing_node)
