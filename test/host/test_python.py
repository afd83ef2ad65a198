"""The system's Python, with its numpy and mpi4py as they are installed."""

import sys

import pytest

from harness import ROOT, cluster, mpirun, output, report, run

HEAT = ROOT / "examples/heat.py"
# Not every system has an mpi4py that keeps to MPI-3.1, so most tests call MPICH's ABI themselves.
START = """import ctypes
mpi = ctypes.CDLL("libmpich.so.12")
world, byte, rank = 0x44000000, 0x4c00010d, ctypes.c_int()
mpi.MPI_Init(None, None)
mpi.MPI_Comm_rank(world, ctypes.byref(rank))
def receive():
    mpi.MPI_Recv(None, 0, byte, 0, 5, world, ctypes.c_void_p(1))
"""
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def two_nodes(tmp_path_factory):
    with cluster(tmp_path_factory.mktemp("two"), "--nodes", 2, "--cores", 1,
                 "--memory", "1G") as nodes:
        yield nodes


def test_the_example_runs(two_nodes):
    words = ("-n", 3, "-wdir", HEAT.parent, sys.executable, HEAT.name)
    for result in (two_nodes.mpirun(*words), mpirun("--native", *words)):
        assert output(result) == "After 500 steps on 3 ranks, the hottest point is at 45.20.\n"


def test_a_venv_in_the_working_directory_is_read_only_software(two_nodes, tmp_path):
    output(run(sys.executable, "-m", "venv", "--without-pip", "--system-site-packages", "venv",
               cwd=tmp_path))
    packages, = tmp_path.glob("venv/lib/*/site-packages")
    (packages / "mine.py").write_text("import numpy\ntotal = numpy.ones(2) @ numpy.ones(2)")
    script = "import mine, os, sys; print(mine.total, sys.prefix, os.access(sys.prefix, os.W_OK))"
    assert output(two_nodes.mpirun("-n", 2, "venv/bin/python", "-c", script,
                                   cwd=tmp_path)) == f"2.0 {tmp_path}/venv False\n" * 2


def test_an_exception_in_one_rank_ends_the_job_with_its_traceback(two_nodes):
    result = two_nodes.mpirun("-n", 2, sys.executable, "-c", START + "1 / rank.value; receive()")
    assert "ZeroDivisionError" in result.stderr and report(result, 1)[0].startswith("rank 0 ")


def test_a_deadlock_and_a_profile_name_the_calls(two_nodes):
    python = ("-n", 2, sys.executable, "-c")
    lines = report(two_nodes.mpirun(*python, START + "receive()"), 1)
    assert lines[0].startswith("deadlock") and "waiting in MPI_Recv, from rank 0, tag 5" in lines[1]
    script = START + "mpi.MPI_Barrier(world); mpi.MPI_Finalize()"
    assert "MPI_Barrier" in two_nodes.mpirun("--profile", *python, script).stderr


def test_a_rank_spawns_a_script_that_it_has_written_in_its_own_tmp(two_nodes):
    child = "#!/usr/bin/python3 -S\n" + START + "print(__file__)\nmpi.MPI_Finalize()\n"
    parent = START + f"""import os
open("/tmp/child", "w").write({child!r})
os.chmod("/tmp/child", 0o700)
mpi.MPI_Comm_spawn(b"/tmp/child", None, 1, 0x1c000000, 0, world, ctypes.byref(rank), None)
mpi.MPI_Finalize()
os.remove("/tmp/child")
"""
    assert output(two_nodes.mpirun("-n", 1, "/usr/bin/python3", "-c", parent)) == "/tmp/child\n"
