"""The MPI programs of test/programs check themselves. Here they run on every kind of node."""

import re

import pytest

from bad_network import BadNetwork
from harness import ROOT, cases_in, cluster, mpirun, output, run

CASES = [pytest.param(name, case, id=case)
         for name in ("point_to_point", "collectives", "types_and_errors", "objects", "properties",
                      "windows", "parallel_io", "handles", "large_counts", "partitioned",
                      "sessions", "inquiries", "tools")
         for case in cases_in(name)]


@pytest.fixture(autouse=True)
def own_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name, case", CASES)
def test_on_one_node(program, platform, name, case):
    output(mpirun("-n", 4, *platform, program(name), case))


@pytest.mark.slow
@pytest.mark.parametrize("name, case", CASES)
def test_on_three_nodes(program, three_nodes, name, case):
    output(three_nodes.mpirun("-n", 5, program(name), case))


@pytest.mark.parametrize("name, case", CASES)
def test_on_two_raspberry_pis(program, two_pis, name, case):
    output(two_pis.mpirun("-n", 4, program(name, "rpi3"), case))


@pytest.mark.slow
@pytest.mark.parametrize("name, case", CASES)
def test_on_two_nodes_that_lose_repeat_and_reorder(program, three_nodes, name, case):
    with BadNetwork(three_nodes.ports[:2], loss=0.1, mischief=0.05) as network:
        output(mpirun("--host", network.hosts, "-n", 3, program(name), case))


@pytest.mark.parametrize("ranks", [1, 2, 3, 7, 8])
@pytest.mark.parametrize("case", cases_in("collectives"))
def test_collectives_with_other_numbers_of_ranks(program, ranks, case):
    output(mpirun("-n", ranks, "--native", program("collectives"), case))


@pytest.mark.slow
@pytest.mark.parametrize("case", cases_in("collectives"))
def test_collectives_with_33_ranks(program, platform, case):
    output(mpirun("-n", 33, "--stack", "1M", *platform, program("collectives"), case))


@pytest.fixture(scope="module")
def five_nodes(tmp_path_factory):
    with cluster(tmp_path_factory.mktemp("five"), "--nodes", 5, "--cores", 1,
                 "--memory", "256M") as nodes:
        yield nodes


@pytest.mark.slow
@pytest.mark.parametrize("ranks", [5, 33])
@pytest.mark.parametrize("case", cases_in("collectives"))
def test_collectives_on_five_nodes(program, five_nodes, ranks, case):
    output(five_nodes.mpirun("-n", ranks, "--stack", "1M", program("collectives"), case))


@pytest.mark.slow
@pytest.mark.parametrize("ranks", range(1, 10))
@pytest.mark.parametrize("case", cases_in("properties"))
def test_properties_hold_for_1_to_9_ranks(program, ranks, case):
    output(mpirun("-n", ranks, "--cores", 2, program("properties"), case))


@pytest.mark.slow
def test_freed_windows_make_room_for_others(program):
    output(mpirun("-n", 2, "--cores", 2, program("windows"), "more_windows_in_turn_than_at_once"))


def test_a_million_requests_have_handles_that_fit_fortran(program, platform):
    output(mpirun("-n", 1, *platform, program("handles"),
                  "a_million_requests_have_handles_that_fit_fortran"))


@pytest.mark.slow
@pytest.mark.parametrize("nodes", [1, 2])
def test_none_of_32_busy_senders_starves(program, nodes):
    output(mpirun("-n", 33, "--nodes", nodes, "--stack", "256K", program("point_to_point"),
                  "a_steady_stream_shuts_out_no_other_sender"))


@pytest.mark.parametrize("case", cases_in("progress"))
def test_polling_advances_other_operations(program, platform, case):
    output(mpirun("-n", 2, *platform, program("progress"), case))


@pytest.mark.slow
def test_100_000_collectives_can_be_under_way(program):
    output(mpirun("-n", 2, "--cores", 2, "--memory", "1G", program("progress"),
                  "very_many_collectives_are_under_way"))


def test_a_program_without_mpirun_is_a_world_of_one(program):
    output(run(program("point_to_point"), "nobody_and_oneself_are_partners_too"))


def test_32_ranks_on_2_cores_finish_an_all_to_all(actor, platform):
    output(mpirun("-n", 32, *platform, actor, "all_to_all"))


@pytest.mark.slow
def test_a_node_runs_128_ranks(actor, platform):
    output(mpirun("-n", 128, "--stack", "256K", *platform, actor, "all_to_all"))


@pytest.mark.parametrize("nodes", [pytest.param(1, marks=pytest.mark.slow),
                                   pytest.param(2, marks=pytest.mark.soak)])
def test_a_million_sends_to_a_sleeping_rank_arrive_in_order_within_the_budget(actor, nodes):
    output(mpirun("-n", 2, "--nodes", nodes, actor, "threads_take_a_million_sends", timeout=900))


def test_a_receiver_that_keeps_up_can_still_throttle_its_sender(actor, platform):
    output(mpirun("-n", 2, *platform, actor, "keep_up_with_queued_sends"))


def test_native_ranks_stream_where_they_may_not_read_each_other(actor):
    output(mpirun("-n", 3, "--native", actor, "all_to_all_without_peer_reads"))


def test_the_header_the_library_and_the_manual_name_the_same_functions():
    header = output(run("gcc", "-E", ROOT / "build/include/barempi/mpi.h"))
    declared = set(re.findall(r"\bPMPI_(\w+)", header))
    symbols = run("nm", ROOT / "build/lib/barempi/pc/libmpi.a").stdout
    assert set(re.findall(r" W MPI_(\w+)", symbols)) == declared
    assert set(re.findall(r" T PMPI_(\w+)", symbols)) == declared
    table = (ROOT / "docs/mpi.md").read_text().split("## Functions")[1].split("\n## ")[0]
    listed = re.findall(r"`([A-Z][a-z_]\w+)`(†?)", table)
    assert {name + form for name, large in listed for form in ("", "_c" * len(large))} == declared
