"""Several jobs at once on the same standing nodes."""

import contextlib
import signal

import pytest

from harness import (BIN, background, finish, mpirun, output, read_until, refusal, run,
                     running_job)


@contextlib.contextmanager
def holding(nodes, actor, *flags):
    """A job that runs until its input is closed."""
    with running_job("-f", nodes.hostfile, *flags, actor, "echo_lines") as job:
        yield job
        assert job.poll() is not None or finish(job) == (0, "")


@contextlib.contextmanager
def waiting(nodes, ahead, *words):
    with background(BIN / "mpirun", "-f", nodes.hostfile, "--wait", *words) as job:
        line = read_until(job.stderr, "\n")
        assert line.startswith("mpirun: waiting, since ") and f"(process {ahead.pid})" in line
        yield job


def test_a_job_takes_the_idle_nodes_if_they_have_room(actor, three_nodes):
    with holding(three_nodes, actor, "-n", 1) as first:
        assert sorted(output(three_nodes.mpirun("-n", 2, "hostname")).split()) == ["node1", "node2"]
        for flags in (["-n", 3], []):
            line = refusal(three_nodes.mpirun(*flags, "hostname"), 1)
            assert f"(process {first.pid}); queue behind it with --wait" in line


def test_a_spawn_goes_to_an_idle_node(actor, three_nodes):
    with holding(three_nodes, actor, "-n", 1):
        result = three_nodes.mpirun("-n", 1, "-prepend-pattern", "%h ",
                                    actor, "variable", "-", actor)
        assert sorted(output(result).splitlines()) == ["node1 unset", "node2 unset"]


def test_a_job_waits_for_a_node(board, standing_node):
    with holding(standing_node, board.program("actor")) as first, \
            waiting(standing_node, first, "-n", 1, "hostname") as second:
        assert finish(first) == (0, "")
        assert second.communicate() == (b"node0\n", b"") and second.returncode == 0


def test_a_large_job_is_not_overtaken_by_small_ones(actor, three_nodes):
    with holding(three_nodes, actor, "-n", 1) as first, \
            waiting(three_nodes, first, actor, "echo_lines") as large, \
            waiting(three_nodes, first, "-n", 1, "hostname") as small:
        third = f"127.0.0.1:{three_nodes.ports[2]}"
        assert f"{third} is kept for a waiting job of " \
            in refusal(mpirun("-H", third, "hostname"), 1)
        finish(first)
        read_until(large.stdout, "running\n")
        assert f"(process {large.pid})" in read_until(small.stderr, "\n") and small.poll() is None
        assert finish(large)[0] == finish(small)[0] == 0


@pytest.mark.slow
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL, signal.SIGSTOP],
                         ids=lambda ending: ending.name)
def test_a_job_that_stops_waiting_keeps_no_node(actor, three_nodes, ending):
    with holding(three_nodes, actor, "-n", 1) as first, \
            waiting(three_nodes, first, "hostname") as large:
        large.send_signal(ending)
        if ending != signal.SIGSTOP:
            large.wait()
        assert output(three_nodes.mpirun("--wait", "-q", "-n", 1, "hostname")) \
            in ("node1\n", "node2\n")
        finish(first)
        large.send_signal(signal.SIGCONT)
        assert (finish(large)[0] == 0) == (ending == signal.SIGSTOP)


def test_a_waiting_job_takes_over_from_one_that_is_killed(actor, three_nodes):
    with holding(three_nodes, actor) as first, waiting(three_nodes, first, "hostname") as second:
        first.kill()
        first.wait()
        assert finish(second) == (0, "")


def test_the_timeout_and_a_mistake_end_the_wait(actor, three_nodes):
    with holding(three_nodes, actor):
        assert "--timeout" in refusal(
            three_nodes.mpirun("--wait", "-q", "--timeout", 1, "hostname"), 124)
        assert "no such program" in refusal(three_nodes.mpirun("--wait", "absent"), 127)
        assert "contradict" in refusal(three_nodes.mpirun("--wait", "--force", "hostname"), 2)


def test_jobs_that_start_together_find_a_node_each_without_waiting(actor, three_nodes):
    for _ in range(5):
        with contextlib.ExitStack() as stack:
            jobs = [stack.enter_context(background(BIN / "mpirun", "-f", three_nodes.hostfile,
                                                   "-n", 1, actor, "echo_lines"))
                    for _ in range(3)]
            assert [read_until(job.stdout, "\n") for job in jobs] == ["running\n"] * 3
            assert [finish(job) for job in jobs] == [(0, "")] * 3


def test_jobs_that_want_the_same_nodes_in_any_order_all_get_them(three_nodes):
    hosts = [f"127.0.0.1:{port}" for port in three_nodes.ports] * 2
    wanted = [hosts[job % 3:][:2 + job % 2][::1 if job % 4 < 2 else -1] for job in range(36)]
    with contextlib.ExitStack() as stack:
        jobs = [stack.enter_context(background(BIN / "mpirun", "--wait", "-q", "-H", ",".join(own),
                                               "mpiprime", 100)) for own in wanted]
        assert [finish(job) for job in jobs] == [(0, "")] * len(jobs)


def test_a_queue_has_its_limit(actor, three_nodes):
    words = ("-H", f"127.0.0.1:{three_nodes.ports[0]}", "hostname")
    with holding(three_nodes, actor) as first, contextlib.ExitStack() as stack:
        jobs = [stack.enter_context(waiting(three_nodes, first, *words)) for _ in range(64)]
        assert "64 jobs wait for it already" in refusal(mpirun("--wait", *words), 1)
        finish(first)
        assert {finish(job)[0] for job in jobs} == {0}


@pytest.mark.slow
def test_ctest_runs_its_tests_in_parallel_on_a_cluster(three_nodes, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text("""cmake_minimum_required(VERSION 3.21)
        project(primes C)
        find_package(MPI REQUIRED)
        enable_testing()
        foreach(number RANGE 11)
            math(EXPR ranks "${number} % 4 + 1")
            add_test(NAME primes${number} COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG}
                     ${ranks} ${MPIEXEC_PREFLAGS} mpiprime 100000)
        endforeach()""")
    configured = run("cmake", f"-DMPI_HOME={BIN.parent}", "-B", "build",
                     f"-DMPIEXEC_PREFLAGS=--hostfile;{three_nodes.hostfile};--wait", cwd=tmp_path)
    assert configured.returncode == 0, configured.stderr
    assert "0 tests failed out of 12" in output(run("ctest", "-j", 8, cwd=tmp_path / "build"))
