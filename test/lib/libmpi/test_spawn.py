import pytest

from harness import cases_in, mpirun, output, run


@pytest.mark.parametrize("case", cases_in("spawning"))
def test_on_one_node(program, platform, case):
    output(mpirun("-n", 2, "--stack", "1M", *platform, program("spawning"), case))


@pytest.mark.slow
@pytest.mark.parametrize("ranks", [1, 4])
@pytest.mark.parametrize("case", cases_in("spawning"))
def test_on_three_nodes_of_which_some_may_have_no_rank_yet(program, three_nodes, case, ranks):
    output(three_nodes.mpirun("-n", ranks, "--stack", "1M", program("spawning"), case))


def test_on_two_raspberry_pis(program, two_pis):
    output(two_pis.mpirun("-n", 1, program("spawning", "rpi3"), cases_in("spawning")[0]))


def test_a_spawn_without_memory_gives_back_what_it_took(program):
    output(mpirun("-n", 1, "--nodes", 2, "--memory", "96M", program("spawning"), "spawn_too_many"))


def test_a_child_that_crashes_is_named(program):
    result = mpirun("-n", 2, program("spawning"), "spawn_a_crash")
    assert result.returncode == 134
    assert "rank 0 (process 2, spawned by process 0) on node0 called abort" in result.stderr


def test_without_mpirun_a_spawn_says_why_it_fails(program):
    result = run(program("spawning"), "spawn_a_crash")
    assert result.returncode == 53 and "only in a job that BareMPI's mpirun" in result.stderr
