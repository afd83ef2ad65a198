"""A job that cannot go on is ended, with where its ranks are. One that can is never ended."""

import signal
import time

import pytest

from bad_network import BadNetwork
from harness import cases_in, finish, line_of, mpirun, output, read_until, report, running_job

HEADING = "deadlock: no rank can go on, and no message is on its way"
WORLD = "on MPI_COMM_WORLD"


def test_a_ring_of_receives_shows_each_call_and_the_cycle(stage):
    assert report(stage.fail("-n", 3, "ring"), 1) == [
        HEADING,
        *(f"  rank {rank}: waiting in MPI_Recv, from rank {(rank + 1) % 3}, tag 7, {WORLD}, "
          f"at ring ({line_of('ring')})" for rank in range(3)),
        "the cycle, in which each waits for the next: rank 0 -> rank 1 -> rank 2 -> rank 0"]


def test_many_ranks_in_a_ring_fold_into_one_line(stage):
    _, ranks, cycle = report(stage.fail("-n", 12, "--stack", "1M", "ring"), 1)
    assert ranks.startswith("  ranks 0-11: waiting in MPI_Recv, from a rank each, tag 7")
    assert cycle.endswith("rank 5 -> 5 more -> rank 11 -> rank 0")


@pytest.mark.slow
def test_without_the_check_a_deadlock_lasts(actor, platform):
    result = mpirun("-n", 2, *platform, "--no-deadlock-check", "--timeout", 4, actor, "deadlock")
    assert HEADING not in report(result, 124)


def test_head_to_head_sends(stage):
    lines = report(stage.fail("-n", 2, "head_to_head"), 1)
    assert lines[2] == (f"  rank 1: waiting in MPI_Send, to rank 0, tag 3, {WORLD}, "
                        f"at head_to_head ({line_of('head_to_head')})")
    assert lines[3].endswith("rank 0 -> rank 1 -> rank 0")


def test_collectives_that_do_not_match(stage):
    assert report(stage.fail("-n", 4, "mismatch"), 1)[1:4] == [
        f"  rank 0: waiting in MPI_Allreduce, {WORLD}, at mismatch ({line_of('allreduce')})",
        f"  ranks 1-3: waiting in MPI_Barrier, {WORLD}, at mismatch ({line_of('barrier')})",
        "the ranks of MPI_COMM_WORLD are in different collectives: MPI_Allreduce, MPI_Barrier"]


def test_a_wait_for_a_rank_that_has_finalized(stage):
    assert report(stage.fail("-n", 2, "wrong_tag"), 1)[1:] == [
        "  rank 0: waiting in MPI_Wait, from rank 1, tag 5, on solver, "
        f"at wrong_tag ({line_of('wrong_tag')})",
        "  rank 0: holding a message that no receive has matched, from rank 1, tag 6",
        "  rank 1: finalized, and ended",
        "rank 0 waits for rank 1, which has ended"]


def test_a_thread_in_a_lock_is_blocked_too(stage):
    _, probing, locking = report(stage.fail("-n", 2, "threads_in_a_lock"), 1)
    assert probing.startswith("  ranks 0-1: waiting in MPI_Probe, from any rank, any tag")
    assert probing.endswith(f"({line_of('probe')})")
    assert locking.startswith("  ranks 0-1: another thread, in ")
    assert locking.endswith(f"({line_of('lock')})")


def test_windows_and_files(stage):
    assert report(stage.fail("-n", 3, "epochs"), 1)[1:4] == [
        "  rank 0: waiting in MPI_File_close, on the file /dev/null, "
        f"at epochs ({line_of('close')})",
        "  rank 1: waiting in MPI_Win_lock, for the lock of rank 2, on the window halo, "
        f"at epochs ({line_of('window_lock')})",
        "  rank 2: waiting in MPI_Win_start, for rank 0, on the window halo, "
        f"at epochs ({line_of('start')})"]


def test_a_port_that_nobody_connects_to(stage):
    assert report(stage.fail("-n", 1, "accept_alone"), 1)[1] \
        == f"  rank 0: waiting in MPI_Comm_accept, at accept_alone ({line_of('accept')})"


def test_a_port_at_which_nobody_accepts_is_an_error_of_the_connect(stage):
    assert 'MPI_Comm_connect: no rank accepts at the port "barempi-port-1"' in report(
        stage.fail("-n", 1, "connect_alone"), 43)[0]


def test_without_g_the_report_names_the_function_and_the_cure(actor):
    assert report(mpirun("-n", 1, actor, "deadlock"), 1)[1:] == [
        f"  rank 0: waiting in MPI_Recv, from any rank, tag 77, {WORLD}, at deadlock",
        "build the program with -g to see files and lines"]


@pytest.mark.slow
def test_slow_ranks_are_no_deadlock(stage):
    output(stage.run("-n", 2, "slow"))


@pytest.mark.slow
@pytest.mark.parametrize("case", [case for case in cases_in("wakers") if "never" not in case])
def test_a_wait_that_a_handler_or_another_process_can_end_is_no_deadlock(program, tmp_path, case):
    output(mpirun("--native", "-n", 2, program("wakers"), case, cwd=tmp_path))


@pytest.mark.slow
@pytest.mark.parametrize("case", [case for case in cases_in("wakers") if "never" in case])
def test_a_wait_that_neither_can_end_is_a_deadlock(program, case):
    assert report(mpirun("--native", "-n", 2, program("wakers"), case), 1)[0] == HEADING


def test_a_deadlock_across_nodes_on_a_bad_network(program, three_nodes):
    with BadNetwork(three_nodes.ports, loss=0.1, mischief=0.05) as network:
        lines = report(mpirun("-H", network.hosts, program("faults"), "head_to_head"), 1)
    assert lines[0] == HEADING and lines[-1].endswith("rank 1 -> rank 2 -> rank 0")


@pytest.mark.slow
def test_a_message_on_a_slow_link_is_no_deadlock(actor, three_nodes):
    with BadNetwork(three_nodes.ports[:2]) as network, \
            running_job("-H", network.hosts, actor, "circulate", 5) as job:
        network.blocks = lambda datagram: datagram[2] == 7  # All between the nodes, relayed or not.
        time.sleep(4)
        network.blocks = lambda datagram: False
        status, errors = finish(job)
    assert status == 0 and "deadlock" not in errors


@pytest.mark.slow
def test_sigquit_shows_the_ranks_and_the_job_goes_on(stage):
    with stage.start("-n", 4, "read_and_compute") as job:
        time.sleep(2.5)  # A rank that reads its input is no deadlock either.
        job.send_signal(signal.SIGQUIT)
        shown = read_until(job.stderr, f"({line_of('idle')})\n").splitlines()
        assert finish(job) == (0, "")
    assert shown[0] == "mpirun: the job goes on; this is where its ranks are"
    assert shown[1].endswith(f"({line_of('read')})")
    assert stage.is_native or "rank 0: waiting for standard input" in shown[1]
    assert "rank 1: polling with MPI_Iprobe, from rank 0, tag 0" in shown[2]
    assert "ranks 2-3: waiting in MPI_Barrier" in shown[3]


@pytest.mark.slow
def test_timeout_shows_where_a_running_rank_is(stage):
    assert report(stage.fail("-n", 2, "--timeout", 2.5, "compute"), 124) == [
        "the job has run for the 2.5 s of its --timeout",
        f"  ranks 0-1: outside MPI, at compute ({line_of('compute')})"]


@pytest.mark.slow
def test_ranks_that_only_poll_get_a_warning_and_go_on(stage):
    with stage.start("-n", 2, "poll") as job:
        assert "warning: ranks have polled for 10 s" in read_until(job.stderr, "\n")
        status, rest = finish(job)
    assert status == 0 and f"rank 1: polling with MPI_Test, from rank 0, tag 4, {WORLD}" in rest


def test_ctrl_c_ends_ranks_that_compute_on_every_core(stage):
    with stage.start("-n", 2, "compute") as job:
        job.send_signal(signal.SIGINT)
        assert finish(job) == (130, "mpirun: ended the job on SIGINT\n")
    output(mpirun(*stage.flags, "-n", 2, "hostname"))
