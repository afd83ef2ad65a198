"""A job that runs short of memory waits, or gets an error, but is not broken."""

import pytest

from harness import cases_in, cluster, mpirun, output, report

SMALL_NODE = ("--cores", 2, "--memory", "128M", "--stack", "256K")


@pytest.fixture(autouse=True)
def own_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def lone_receiver(tmp_path_factory, private_home):
    """Two nodes, of which the first takes only rank 0."""
    folder = tmp_path_factory.mktemp("incast")
    with cluster(folder, "--nodes", 2, "--cores", 1, "--memory", "128M") as nodes:
        nodes.hostfile.write_text("".join(f"127.0.0.1 port={port} slots={slots}\n"
                                          for port, slots in zip(nodes.ports, (1, 31))))
        yield nodes


@pytest.mark.slow
@pytest.mark.parametrize("case", cases_in("no_memory"))
def test_each_allocation_fails_in_turn(program, platform, case):
    output(mpirun("-n", 3, *platform, program("no_memory"), case))


@pytest.mark.slow
@pytest.mark.parametrize("case", cases_in("no_memory"))
def test_each_allocation_fails_in_turn_between_nodes(program, three_nodes, case):
    output(three_nodes.mpirun("-n", 2, program("no_memory"), case))


@pytest.mark.slow
@pytest.mark.parametrize("case", cases_in("full_node"))
def test_32_ranks_go_on_when_their_node_is_full(program, case):
    output(mpirun("-n", 32, *SMALL_NODE, program("full_node"), case))


@pytest.mark.slow
@pytest.mark.parametrize("case", cases_in("full_node"))
def test_31_ranks_go_on_when_their_receivers_node_is_full(program, lone_receiver, case):
    output(lone_receiver.mpirun("-n", 32, "--stack", "256K", "--link-timeout", 3,
                                program("full_node"), case))


@pytest.mark.slow
def test_a_rank_takes_its_messages_once_another_has_freed_memory(program):
    output(mpirun("-n", 3, *SMALL_NODE, program("full_node"), "memory_comes_back"))


@pytest.mark.slow
def test_a_deadlock_for_lack_of_memory_says_so(program):
    result = mpirun("-n", 3, *SMALL_NODE, program("full_node"), "memory_never_comes_back")
    assert "deadlock" in report(result, 1)[0]
    assert "out of memory for a message from rank 1" in result.stderr
