"""Signals within a rank, and from mpirun. --native shows that the cases hold on Linux."""

import re
import signal

import pytest

from harness import (BIN, cases_in, cluster, finish, mpirun, output, read_until, report, run,
                     running_job)


@pytest.mark.parametrize("case", cases_in("signals"))
def test_signals_work_as_on_linux(stage, program, case):
    output(mpirun(*stage.flags, "-n", 2, program("signals", stage.board), case))


@pytest.mark.slow
def test_a_rank_that_waits_for_its_timer_is_not_deadlocked(stage, program):
    output(mpirun(*stage.flags, "-n", 2, program("signals", stage.board), "waits_long_for_a_timer"))


def test_a_profiling_timer_hides_no_deadlock(stage, program):
    result = mpirun(*stage.flags, "-n", 2, program("signals", stage.board),
                    "deadlocks_while_profiled")
    assert report(result, 1)[0].startswith("deadlock")


def test_gprof_sees_where_the_time_goes(board, standing_node, tmp_path):
    (tmp_path / "busy.c").write_text(
        "#include <time.h>\n"
        "void busy(void) { for (volatile int i = 0; i < 3000000; i++); }\n"
        "int main(void) { while (clock() < CLOCKS_PER_SEC / 2) busy(); }\n")
    output(run(BIN / "mpicc", "--board", board.name, "-pg", "busy.c", cwd=tmp_path))
    output(standing_node.mpirun("-n", 1, "./a.out", cwd=tmp_path))
    gprof = "gprof" if board.name == "pc" else "aarch64-linux-gnu-gprof"
    share, seconds = re.search(r"^ *([\d.]+) +([\d.]+) .* busy$",
                               output(run(gprof, "-bp", cwd=tmp_path)), re.M).groups()
    assert float(share) > 90 and float(seconds) > 0.1


@pytest.mark.slow
@pytest.mark.parametrize("name", ["point_to_point", "collectives", "windows"])
def test_mpi_works_in_a_storm_of_signals(standing_node, board, tmp_path, name):
    (tmp_path / "storm.c").write_text(
        "#include <signal.h>\n#include <sys/time.h>\nstatic void ignore(int number) {}\n"
        "__attribute__((constructor)) static void start(void) { signal(SIGALRM, ignore);\n"
        "setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, 0); }\n")
    output(run(BIN / "mpicc", "--board", board.name, "-c", "storm.c", cwd=tmp_path))
    binary = board.program(name, also=tmp_path / "storm.o")
    for case in cases_in(name)[::4]:
        output(standing_node.mpirun("-n", 3, binary, case))


@pytest.fixture(scope="module",
                params=["pc", "native", pytest.param("rpi3", marks=pytest.mark.slow)])
def on_two_nodes(request, program, tmp_path_factory):
    """The words that run signals.cpp on four ranks."""
    if request.param == "native":
        yield ("--native", "--nodes", 2, "-n", 4, program("signals"))
        return
    with cluster(tmp_path_factory.mktemp("two"), "--board", request.param, "--nodes", 2,
                 "--cores", 1, "--memory", "256M") as nodes:
        yield ("-f", nodes.hostfile, "-n", 4, program("signals", request.param))


@pytest.mark.parametrize("sent, caught", [(signal.SIGTERM, 15), (signal.SIGINT, 2),
                                          (signal.SIGINT, 15)])
def test_a_program_checkpoints_on_mpiruns_signals(on_two_nodes, sent, caught):
    with running_job("--grace", 100, *on_two_nodes, "checkpoints", 10, 12, caught) as job:
        for number in (signal.SIGUSR1, signal.SIGUSR2, signal.SIGUSR1):
            job.send_signal(number)
            assert read_until(job.stdout, "\n") == f"checkpoint after 4 of signal {number:d}\n"
        job.send_signal(sent)
        assert read_until(job.stdout, "\n") == f"checkpoint after 4 of signal {caught}\n"
        status, errors = finish(job)
    assert status == 128 + sent and errors.endswith(f"mpirun: ended the job on {sent.name}\n")


def test_a_wrapper_without_a_handler_is_spared(on_two_nodes, program):
    *flags, binary = on_two_nodes
    wrapper = program("children", binary.parent.name)
    with running_job(*flags, wrapper, "fork", binary, "checkpoints", 10, 15) as job:
        for number in (signal.SIGUSR1, signal.SIGTERM):
            job.send_signal(number)
            assert read_until(job.stdout, "\n") == f"checkpoint after 4 of signal {number:d}\n"
        assert finish(job)[0] == 143


def test_sigusr1_ends_a_program_without_a_handler(on_two_nodes):
    with running_job(*on_two_nodes, "checkpoints") as job:
        job.send_signal(signal.SIGUSR1)
        status, errors = finish(job)
    assert status == 138 and "was ended by a signal (SIGUSR1)" in errors


def test_the_grace_has_an_end(on_two_nodes):
    with running_job("--grace", 0.5, *on_two_nodes, "ignores_its_grace") as job:
        job.terminate()
        status, errors = finish(job)
    assert status == 143 and errors.endswith("ranks 0-3 had not ended by then\n")


def test_ctrl_c_cuts_the_grace_short_and_frees_the_nodes(on_two_nodes):
    with running_job("--grace", 1000, *on_two_nodes, "ignores_its_grace") as job:
        job.send_signal(signal.SIGINT)
        read_until(job.stderr, "Ctrl-C ends them now\n")
        job.send_signal(signal.SIGINT)
        assert finish(job)[0] == 130
    output(mpirun(*on_two_nodes, cases_in("signals")[0]))


def test_a_job_without_handlers_gets_no_grace(on_two_nodes):
    with running_job("--grace", 1000, *on_two_nodes, "checkpoints", 10) as job:
        job.terminate()
        assert finish(job) == (143, "mpirun: ended the job on SIGTERM\n")
