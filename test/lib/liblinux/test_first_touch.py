"""MAP_NORESERVE and --overcommit, on a node with far less memory than its ranks ask for."""

import pytest

from harness import BIN, cases_in, output, report, run


@pytest.fixture(scope="module")
def node(board, tmp_path_factory):
    with board.cluster(tmp_path_factory.mktemp("small"), "--cores", 2, "--memory", "160M") as small:
        yield small


@pytest.mark.parametrize("case", cases_in("first_touch"))
def test_map_noreserve_takes_only_what_is_touched(node, board, case):
    output(node.mpirun("-n", 2, board.program("first_touch"), case))


def test_overcommit_does_that_for_the_heap_and_for_stacks(node, board):
    words = ("-n", 2, board.program("first_touch"), "heap_and_stacks")
    assert "--overcommit" in "".join(report(node.mpirun(*words), 139))
    output(node.mpirun("--overcommit", "--stack", "1G", *words))


def test_it_does_for_static_arrays(node, board, tmp_path):
    (tmp_path / "big.c").write_text(
        "char big[1500 << 20]; int seed = 3;\n"
        "int main(void) { big[1400 << 20] = seed; return big[1400 << 20] + big[9] - 3; }\n")
    output(run(BIN / "mpicc", "--board", board.name, "big.c", cwd=tmp_path))
    line, = report(node.mpirun("-n", 8, tmp_path / "a.out"), 1)
    assert "too little memory" in line and "--overcommit" in line
    output(node.mpirun("--overcommit", "-n", 8, tmp_path / "a.out"))


def test_running_out_ends_the_job_with_that_cause(node, board):
    lines = report(node.mpirun("-n", 2, board.program("first_touch"), "touches_all"), 137)
    assert "has run out of memory" in lines[0] and "touches_all" in "".join(lines)
    assert node.status()[0]["cache_memory"] < 3 << 20
    assert output(node.mpirun("-n", 2, "mpiprime", 100)) == "25 primes up to 100\n"
