"""The flags and the rankfiles that say where ranks run."""

import os
import re

import pytest

from harness import mpirun, output, refusal, report, run


def digits_by_rank(result):
    """The number of each rank's node, from what `-l hostname` has printed."""
    return "".join(line[-1] for line in sorted(
        output(result).splitlines(), key=lambda line: int(line[1:line.index("]")])))


@pytest.fixture
def six_slots(three_nodes, tmp_path):
    (tmp_path / "hosts").write_text(
        "".join(f"localhost:{port} slots=2\n" for port in three_nodes.ports))
    return ["-f", tmp_path / "hosts"]


# Open MPI's simulated nodes have other slots, so it is asked only where their number is immaterial.
AS_OPEN_MPI = [
    ("-n 5 --map-by node", "01201"), ("-n 5 --map-by node --rank-by slot", "00112"),
    ("-n 3 -npernode 2", "001"), ("-pernode", "012"),
    ("-n 4 --map-by ppr:2:node --rank-by node", "0101"),
]
# Version 5 has dropped or changed these, and its simulator cannot oversubscribe.
AS_OPEN_MPI_4 = [
    ("-c 8 --oversubscribe -bynode", "01201201"), ("--map-by ppr:3:node", "000111222"),
    ("-n 4 --map-by NODE --rank-by core", "0012"), ("--map-by node -n 2 hostname : -n 3", "01012"),
    ("-n 5 --mca rmaps_base_mapping_policy node", "01201"),
    ("-n 3 --mca rmaps_base_n_pernode 1", "012"),
]


@pytest.mark.parametrize("flags, expected", AS_OPEN_MPI + AS_OPEN_MPI_4 + [
    ("-n 3 --map-by core", "001"), ("-n 3 --map-by socket:PE=1 --use-hwthread-cpus", "001"),
    ("-n 5 --rank-by node", "01201"), ("-n 3 --rank-by node", "010"), ("-n 4 -perhost 1", "0120"),
    ("-n 7 --map-by :OVERSUBSCRIBE", "0001122"), ("-n 6 --nooversubscribe", "001122"),
], ids=str)
def test_ranks_are_mapped_and_numbered(six_slots, flags, expected):
    assert digits_by_rank(mpirun(*six_slots, "-l", *flags.split(), "hostname")) == expected


def test_ranks_go_round_two_raspberry_pis(two_pis):
    result = two_pis.mpirun("-l", "--map-by", "node", "hostname")
    assert digits_by_rank(result) == "01" * two_pis.status()[0]["cores"]


def open_mpis_digits(flags):
    shown = run("mpirun.openmpi", "--allow-run-as-root", "--mca", "ras", "simulator", "--mca",
                "ras_simulator_num_nodes", 3, "--display-map", "--bind-to", "none",
                *flags.split(), "hostname").stdout
    nodes = {int(rank): part[0] for part in shown.split("Data for node: nodeA")[1:]
             for rank in re.findall(r"Process rank: (\d+)", part)}
    return "".join(node for _, node in sorted(nodes.items()))


def test_open_mpi_maps_them_so_too():
    is_version_4 = " 4." in output(run("mpirun.openmpi", "--version"))
    cases = AS_OPEN_MPI + AS_OPEN_MPI_4 * is_version_4
    assert [(flags, open_mpis_digits(flags)) for flags, _ in cases] == cases


@pytest.mark.parametrize("flags, expected", [
    ("-n 4 -npernode 1", "4 ranks are more than 1 for each of 3 nodes"),
    ("-n 7 --map-by core:NOOVERSUBSCRIBE", "more ranks than its 2 slots, and may not be"),
    ("--map-by ppr:2:socket", "give ppr:N:node"), ("--map-by seq", '"seq" is not supported'),
    ("--map-by core:2", 'the modifier "2" is not supported'),
    ("--rank-by socket:span", '"socket:span" is not supported'),
], ids=str)
def test_a_mapping_that_cannot_be_honoured_is_refused(six_slots, flags, expected):
    assert expected in refusal(mpirun(*six_slots, *flags.split(), "hostname"), 2)


def test_the_map_can_be_shown(three_nodes, six_slots):
    first, second, third = (f"localhost:{port}" for port in three_nodes.ports)
    assert report(mpirun(*six_slots, "--display-map", "-n", 3, "hostname"), 0) == [
        f"{first} has 2 slots, and runs ranks 0-1", f"{second} has 2 slots, and runs rank 2",
        f"{third} has 2 slots, and runs no rank"]


def cores_and_bindings(result):
    """What the ranks themselves see, and what mpirun says."""
    return ([line.split(maxsplit=1)[1] for line in sorted(result.stdout.splitlines())],
            [line.split(" is bound to ")[1] for line in report(result, 0)])


@pytest.mark.parametrize("flags, cores, bindings", [
    ("-n 2", ["1", "0"], ["core 1", "core 0"]),
    ("--map-by slot:PE=2", ["0 1"], ["cores 0-1"]),
    ("-n 1 --cpus-per-proc 1", ["1"], ["core 1"]),
], ids=str)
def test_the_reported_bindings_are_the_real_ones(board, standing_node, flags, cores, bindings):
    result = standing_node.mpirun("-l", "--report-bindings", *flags.split(),
                                  board.program("actor"), "cores")
    assert cores_and_bindings(result) == (cores, bindings)


def test_native_ranks_on_a_crowded_host_are_not_said_to_be_bound():
    lines = report(mpirun("--native", "--nodes", 2, "-n", 2, "--report-bindings", "hostname"), 0)
    assert ["is not bound" in line for line in lines] == [True, True]


def test_a_rankfile_binds_ranks(board, standing_node, tmp_path):
    (tmp_path / "ranks").write_text("rank 2=+n0 slot=0:0,1\nrank 0=localhost slot=0\n"
                                    "rank 1=+n0 slot=1\nrank 3=+n0 slot=0:*\n")
    result = standing_node.mpirun("-l", "--report-bindings", "-rf", tmp_path / "ranks",
                                  board.program("actor"), "cores")
    assert cores_and_bindings(result) \
        == (["0", "1", "0 1", "0 1"], ["core 0", "core 1", "cores 0-1", "cores 0-1"])


def test_a_rankfile_binds_native_ranks(actor, tmp_path):
    (tmp_path / "ranks").write_text("rank 0=localhost slot=0")
    assert output(mpirun("--native", "--rankfile", tmp_path / "ranks", actor, "cores")) \
        == f"{min(os.sched_getaffinity(0))}\n"


def test_a_rankfile_from_windows_needs_no_hostfile(three_nodes, tmp_path):
    text = "# lab\r\n" + "\r\n".join(f"Rank {rank} = pi@LOCALHOST:{three_nodes.ports[node]}\tslot=0"
                                     for rank, node in enumerate([2, 0, 2, 1]))
    (tmp_path / "ranks").write_text(text, encoding="utf-16")
    words = ("-l", "--rankfile", tmp_path / "ranks")
    assert digits_by_rank(mpirun(*words, "hostname")) == "2021"
    assert digits_by_rank(mpirun(*words, "-n", 1, "hostname", ":", "-n", 2, "hostname")) == "202"


@pytest.mark.parametrize("text, flags, expected", [
    ("", "", "ranks has no line for rank 0"),
    ("rank 0=+n0 slot=0;rank 2=+n0 slot=0", "", "ranks has no line for rank 1"),
    ("rank 0=+n0 slot=0", "-n 2", "the rankfile has no line for rank 1"),
    ("rank 0=+n0 slot=0;rank 0=+n1 slot=0", "", "ranks:2: rank 0 is placed at ranks:1 already"),
    ("localhost slots=2", "", "ranks:1: write each line as: rank N=HOST slot=CORES"),
    ("rank 0=+n3 slot=0", "", "ranks:1: the job has no node +n3; its last is +n2"),
    ("rank 0=+n0 slot=1", "", "has no core 1; its last is 0"),
    ("rank 0=+n0 slot=0,2", "", "slot=0,2 is not one run of cores"),
    ("rank 0=+n0 slot=1:0", "", "slot=1:0 is not on socket 0"),
    ("rank 0=localhost slot=0", "", "localhost is several of the job's nodes"),
    ("rank 0=127.0.0.2 slot=0", "", "127.0.0.2 is not among the job's nodes"),
    ("rank 0=+n0 slot=0", "--map-by node", "a rankfile places every rank; leave out --map-by"),
], ids=str)
def test_a_wrong_rankfile_is_refused(three_nodes, tmp_path, text, flags, expected):
    (tmp_path / "ranks").write_text(text.replace(";", "\n"))
    result = three_nodes.mpirun("-rf", "ranks", *flags.split(), "hostname", cwd=tmp_path)
    assert expected in refusal(result, 2)
