import time

import pytest

from harness import BIN, cases_in, mpirun, output, run


@pytest.mark.parametrize("case", cases_in("runtime"))
def test_ordinary_programs_find_what_they_expect(program, platform, case):
    output(mpirun("-n", 2, *platform, program("runtime"), case))


@pytest.mark.parametrize("case", cases_in("runtime"))
def test_ordinary_programs_find_the_same_on_a_raspberry_pi(program, two_pis, case):
    output(two_pis.mpirun("-n", 2, program("runtime", "rpi3"), case))


@pytest.mark.parametrize("case", cases_in("threads"))
def test_threads_behave_as_on_linux(program, platform, case):
    output(mpirun("-n", 1, *platform, program("threads"), case))


@pytest.mark.parametrize("case", cases_in("threads"))
def test_threads_work_on_a_raspberry_pi(program, two_pis, case):
    output(two_pis.mpirun("-n", 1, program("threads", "rpi3"), case))


def test_openmp_spreads_over_the_cores_of_its_rank(board):
    result = board.mpirun("-n", 2, "--cores", 4, board.program("threads"), "show_openmp")
    assert output(result) == "499500 by 2 threads on 2 of 2 cores\n" * 2


def test_a_position_independent_program_may_have_a_large_array(tmp_path):
    source = "char array[64 << 20]; int main(void) { return array[5]; }"
    output(run(BIN / "mpicc", "-static-pie", "-xc", "-", "-xnone", "-o", tmp_path / "pie",
               input=source))
    output(mpirun("-n", 1, "--cores", 2, tmp_path / "pie"))


def test_a_time_zone_is_read_from_the_host(actor, monkeypatch):
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    seconds, hour = map(int, output(mpirun("-n", 1, actor, "date")).split())
    assert hour == (seconds // 3600 + 9) % 24


def test_the_date_is_the_hosts_in_the_zone_that_tz_names(actor, monkeypatch):
    monkeypatch.setenv("TZ", "XYZ-5")
    before = time.time()
    seconds, hour = map(int, output(mpirun("-n", 1, actor, "date")).split())
    assert before - 2 <= seconds <= time.time() + 1
    assert hour == (seconds // 3600 + 5) % 24


def test_a_failed_job_is_told_which_calls_the_node_refused(actor):
    result = mpirun("-n", 2, actor, "fail", "socket")
    assert result.returncode == 5
    assert "it called what a node does not have: socket" in result.stderr


def test_a_rank_that_allocates_without_end_gets_null_and_a_hint(actor):
    result = mpirun("-n", 2, "--memory", "128M", actor, "fail", "memory")
    assert result.returncode == 7
    assert "too little memory for the 10 MiB that it asked for; give it more with --memory" \
        in result.stderr


def test_a_rank_that_has_taken_all_memory_is_still_heard(actor):
    result = mpirun("-n", 1, "--memory", "64M", actor, "flood_with_no_memory_left")
    assert output(result) == "taking it all\n" + "\0" * (1 << 20)


def test_the_stack_has_the_size_that_is_asked_for(actor, platform):
    assert mpirun("-n", 1, *platform, actor, "recurse", 12_000).returncode == 139
    output(mpirun("-n", 1, *platform, "--stack", "16M", actor, "recurse", 12_000))
