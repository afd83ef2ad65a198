"""Debian's own programs, which are built for Open MPI, run on nodes and check their results."""

import re
from pathlib import Path

import pytest

from harness import output

pytestmark = pytest.mark.slow


def test_hpcc_verifies_all_its_benchmarks(three_nodes, tmp_path):
    lines = Path("/usr/share/doc/hpcc/examples/_hpccinf.txt").read_text().splitlines()
    sizes = {"Ns": 120, "NBs": 40, "Ps": 1, "Qs": 2}
    for number, line in enumerate(lines):
        if (name := line.split()[-1]) in sizes and len(line.split()) == 2:
            lines[number] = f"{sizes[name]} {name}"
    (tmp_path / "hpccinf.txt").write_text("\n".join([*lines, ""]))
    output(three_nodes.mpirun("-n", 2, "hpcc", cwd=tmp_path))
    assert "\nSuccess=1\n" in (tmp_path / "hpccoutf.txt").read_text()


def test_mumps_solves_its_example(three_nodes):
    problem = Path("/usr/lib/mumps/input_simpletest_real").read_text()
    text = output(three_nodes.mpirun("-n", 2, "/usr/lib/mumps/dsimpletest", input=problem))
    solution = re.search(r"Solution is(.*)", text)[1].split()
    assert list(map(float, solution)) == pytest.approx([1, 2, 3, 4, 5])
