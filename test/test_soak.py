"""Many starts and many jobs. The long forms run with ./run soak."""

import contextlib
import os
import sys

import pytest

from harness import background, cluster, eventually, mpirun, output, running_job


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
