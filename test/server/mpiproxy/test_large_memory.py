"""A node answers while it clears, copies and frees memory, and refuses a job that cannot fit."""

import re

import pytest

from harness import BIN, cluster, eventually, mpirun, output, refusal, run

# With a window of argv[1] MiB on each rank. Each end of each array is checked.
SOURCE = """
#include <mpi.h>
#include <stdlib.h>
volatile char zeroed[(ZEROED_MIB << 20) + 2];
volatile char copied[(COPIED_MIB << 20) + 2] = {1, [(COPIED_MIB << 20) + 1] = 2};
int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    int rank, unit;
    MPI_Aint size = atol(argv[1]) * (1L << 20) + 1;
    char *own, *other;
    MPI_Win window;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Win_allocate_shared(size, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &own, &window);
    int wrong = own[0] != 0 || own[size - 1] != 0;
    own[0] = own[size - 1] = 7;
    MPI_Win_fence(0, window);
    MPI_Win_shared_query(window, 1 - rank, &size, &unit, &other);
    wrong |= other[0] != 7 || other[size - 1] != 7;
    MPI_Win_free(&window);
    MPI_Finalize();
    return wrong || zeroed[0]++ || zeroed[sizeof zeroed - 1]++ || copied[0] != 1 ||
           copied[sizeof copied - 1] != 2;
}
"""


def build(folder, zeroed_mib=0, copied_mib=0):
    (folder / "large.c").write_text(SOURCE)
    output(run(BIN / "mpicc", f"-DZEROED_MIB={zeroed_mib}", f"-DCOPIED_MIB={copied_mib}",
               folder / "large.c", "-o", folder / "large"))
    return folder / "large"


@pytest.fixture(scope="module")
def large_node(tmp_path_factory):
    with cluster(tmp_path_factory.mktemp("large"), "--memory", "2G", "--cores", 2) as node:
        yield node


@pytest.mark.slow
@pytest.mark.parametrize("zeroed_mib, window_mib, stack", [(950, 0, "8M"), (0, 950, "8M"),
                                                           (0, 0, "950M")])
def test_a_node_is_heard_while_it_clears_memory(large_node, tmp_path, zeroed_mib, window_mib,
                                                stack):
    output(large_node.mpirun("-n", 2, "--stack", stack, "--link-timeout", 1,
                             build(tmp_path, zeroed_mib), window_mib))
    eventually(lambda: large_node.status()[0]["free_memory"] > 2000 << 20)


def test_memory_that_comes_in_slices_is_whole_and_all_comes_back(tmp_path):
    """Each job needs most of the node, so it cannot run with what another has kept."""
    large = build(tmp_path, zeroed_mib=21, copied_mib=9)
    with cluster(tmp_path, "--memory", "192M", "--cores", 2) as node:
        output(node.mpirun("-n", 2, large, 37))
        assert node.mpirun("-n", 2, large, 70).returncode != 0
        output(node.mpirun("-n", 2, large, 37))
        eventually(lambda: node.status()[0]["free_memory"] > 160 << 20)


def test_a_job_that_cannot_fit_is_refused_with_the_size_that_it_needs(tmp_path):
    """One rank would fit. With its array, its stack and its channels, each takes over 308 MiB."""
    line = refusal(mpirun("-n", 8, "--memory", "512M", build(tmp_path, zeroed_mib=300), 0), 1)
    needed, free = re.search(r"for 8 ranks: (\d+) MiB are needed, and (\d+) MiB are free; "
                             "give it more with --memory", line).groups()
    assert 8 * 308 < int(needed) < 8 * 310 and 480 < int(free) < 512
