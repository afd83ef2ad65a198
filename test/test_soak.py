"""Many starts and many jobs. The long forms run with ./run soak."""

import collections
import contextlib
import os
import random
import signal
import sys
import time

import pytest

from bad_network import BadNetwork
from harness import background, cluster, eventually, finish, mpirun, output, running_job


@pytest.mark.parametrize("starts", [10, pytest.param(200, marks=pytest.mark.soak)])
def test_cold_starts_succeed_on_an_idle_host_and_on_a_busy_one(starts):
    with contextlib.ExitStack() as hogs:
        for start in range(starts):
            if start == starts // 2:
                for _ in os.sched_getaffinity(0):
                    hogs.enter_context(background(sys.executable, "-c", "while True: pass"))
            result = mpirun("-n", 4, "--cores", (1, 2, 4)[start % 3], "mpiprime", 1000)
            assert output(result) == "168 primes up to 1000\n"


@pytest.mark.parametrize("jobs", [pytest.param(40, marks=pytest.mark.slow),
                                  pytest.param(1000, marks=pytest.mark.soak)])
def test_mixed_jobs_leave_a_nodes_memory_where_it_was(actor, program, tmp_path, jobs):
    mix = [
        (0, ["-n", 4, "mpiprime", 100_000]),
        (0, ["-n", 7, actor, "all_to_all"]),
        (139, ["-n", 1, actor, "fail", "address"]),
        (0, ["-n", 2, actor, "flood", 1]),
        (7, ["-n", 1, actor, "fail", "memory"]),
        (1, ["-n", 100, "hostname"]),
        (0, ["-n", 3, program("collectives"), "everyone_gathers_and_exchanges"]),
        (3, ["-n", 3, actor, "fail", "abort", 3]),
        (0, ["-n", 2, actor, "echo", "x" * 50_000]),
        (None, ["-n", 2, actor, "hang"]),
    ]
    with cluster(tmp_path, "--cores", 2, "--memory", "192M") as node:
        def free_memory():
            """With one program in the cache: this job drives all others out."""
            assert node.mpirun("-n", 1, actor, "fail", "memory").returncode == 7
            status, = node.status()
            return status["free_memory"]

        before = free_memory()
        for number in range(jobs):
            status, words = mix[number % len(mix)]
            if status is None:
                with running_job("-f", node.hostfile, *words) as job:
                    job.kill()
            else:
                result = node.mpirun(*words)
                assert result.returncode == status, result.stderr
        # A killed client is forgotten after 5 s. And depending on where the cached program lies,
        # each of the two servers has up to two more page tables for it.
        eventually(lambda: abs(free_memory() - before) <= 4 * 4096)
        print(f"free before {jobs} jobs: {before}; after: {free_memory()}")


@pytest.mark.soak
@pytest.mark.parametrize("flags", [["--memory", "7G"], ["--nodes", 2, "--memory", "4G"]])
def test_a_message_of_3_gib_arrives_whole(actor, flags):
    output(mpirun("-n", 2, *flags, actor, "send_3_gib", timeout=900))


class Rack:
    """Two standing nodes, each in a `barempi up` of its own so that one can be switched off."""

    def __init__(self, folder):
        self.folder, self.nodes, self.switches = folder, [None, None], [None, None]

    def boot(self, index, *flags):
        (self.folder / str(index)).mkdir(exist_ok=True)
        self.switches[index] = contextlib.ExitStack()
        self.nodes[index] = self.switches[index].enter_context(
            cluster(self.folder / str(index), "--cores", 1, "--memory", "192M", *flags))

    def restart(self, index):
        self.switches[index].close()
        self.boot(index, "--port", self.nodes[index].ports[0])


@pytest.mark.parametrize("seconds", [pytest.param(15, marks=pytest.mark.slow),
                                     pytest.param(1800, marks=pytest.mark.soak)])
def test_mishaps_give_no_wrong_result_no_hang_and_no_leak(actor, program, tmp_path, seconds):
    """Only the second node is restarted, so the first has all the time to leak."""
    chance, rack, counts = random.Random(1), Rack(tmp_path), collections.Counter()
    jobs = [
        (0, "9592 primes up to 100000", ["-n", 4, "mpiprime", 100_000]),
        (0, "", ["-n", 5, actor, "all_to_all"]),
        (0, "", ["-n", 3, program("collectives"), "everyone_gathers_and_exchanges"]),
        (139, "bad address 0x10", ["-n", 3, program("faults"), "crash", "address"]),
        (139, "stack overflow", ["-n", 2, program("faults"), "crash", "stack"]),
        (1, "rank 0 -> rank 1 -> rank 2", ["-n", 3, program("faults"), "ring"]),
        (3, "MPI_Abort with code 3", ["-n", 3, actor, "fail", "abort", 3]),
        (124, "of its --timeout", ["-n", 2, "--timeout", 1, actor, "hang"]),
    ]

    def free_memory():
        assert rack.nodes[0].mpirun("-n", 1, actor, "fail", "memory").returncode == 7
        return rack.nodes[0].status()[0]["free_memory"]

    def disturb(hosts, mishap):
        with running_job("-H", hosts, "-n", 4, actor, "circulate", 100) as job:
            time.sleep(chance.random())
            rack.restart(1) if mishap == "restart" else job.send_signal(mishap)
            status, errors = finish(job)
        assert status == {"restart": 1, signal.SIGKILL: -9}.get(mishap, 130), errors
        assert mishap != "restart" or "has rebooted" in errors

    with contextlib.ExitStack() as stack:
        for index in range(2):
            rack.boot(index)
            stack.callback(lambda index=index: rack.switches[index].close())
        before, end = free_memory(), time.monotonic() + seconds
        while time.monotonic() < end:
            loss = chance.choice([0, 0, 0.02, 0.1])
            with BadNetwork([node.ports[0] for node in rack.nodes], loss, loss / 2) as network:
                network.random.seed(chance.random())
                if chance.random() < 0.2:
                    event = chance.choice(["restart", signal.SIGKILL, signal.SIGINT])
                    disturb(network.hosts, event)
                else:
                    event, words, job = chance.choice(jobs)
                    result = mpirun("-H", network.hosts, *job)
                    assert result.returncode == event, result.stderr
                    assert words in result.stdout + result.stderr
            counts[str(event)] += 1
        eventually(lambda: abs(free_memory() - before) <= 4 * 4096, 90)
        print(f"{dict(counts)}; free before: {before}; after: {free_memory()}")
