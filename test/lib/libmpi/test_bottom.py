"""MPI_BOTTOM as each kind of buffer."""

import pytest

from harness import cases_in, mpirun, output

pytestmark = pytest.mark.parametrize("case", cases_in("bottom"))


def test_on_one_node(program, platform, tmp_path, case):
    output(mpirun("-n", 3, *platform, program("bottom"), case, cwd=tmp_path))


@pytest.mark.slow
def test_on_three_nodes(program, three_nodes, tmp_path, case):
    output(three_nodes.mpirun("-n", 4, program("bottom"), case, cwd=tmp_path))
