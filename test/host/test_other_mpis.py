"""A program of another MPI would run as many worlds of one, and so is not let run."""

import sys

import pytest

from harness import BIN, ROOT, mpirun, output, refusal, report, run


@pytest.fixture(scope="module")
def other(tmp_path_factory):
    """A folder with a stand-in for the library of such an MPI, and a program that uses it."""
    folder = tmp_path_factory.mktemp("other")
    (folder / "mpi.c").write_text("int MPI_Init(void) { return 0; }")
    (folder / "main.c").write_text('int MPI_Init(void), puts(const char*);\n'
                                   'int main(void) { puts("rank 0 of 1"); return MPI_Init(); }')
    output(run("gcc", "-shared", "-fPIC", "mpi.c", "-o", "libmpi.so.40", cwd=folder))
    output(run("gcc", "main.c", "-L.", "-l:libmpi.so.40", f"-Wl,-rpath,{folder}", cwd=folder))
    return folder


@pytest.mark.parametrize("command", [
    ["./a.out"],
    ["sh", "-c", "./a.out; true"],
    [sys.executable, "-c", "import ctypes; print(ctypes.CDLL('./libmpi.so.40').MPI_Init())"],
    [sys.executable, "-c", "import subprocess; subprocess.run('./a.out', close_fds=True)"],
], ids=["linked", "behind a script", "loaded late", "without our descriptors"])
def test_a_native_job_ends_with_the_cause(other, command):
    result = mpirun("--native", "-n", 2, *command, cwd=other)
    cause = report(result, 1)[0]
    assert "has loaded another MPI (" in cause and "libmpi.so.40" in cause and not result.stdout


def test_one_rank_is_a_world_of_one_anyway(other):
    assert output(mpirun("--native", "-n", 1, other / "a.out")) == "rank 0 of 1\n"


def test_a_node_refuses_it_without_recommending_native(other):
    line = refusal(mpirun("-n", 2, other / "a.out"), 126)
    assert "another MPI; rebuild it" in line and "--native" not in line


def test_a_library_of_any_name_may_have_our_mpi_in_it(tmp_path):
    output(run(BIN / "mpicc", "-O2", "-shared", "-fPIC", ROOT / "examples/mandelbrot.c",
               "-o", "libmpi_area.so", cwd=tmp_path))
    output(run("gcc", "-L.", "-lmpi_area", f"-Wl,-rpath,{tmp_path}", cwd=tmp_path))
    assert output(mpirun("--native", "-n", 2, tmp_path / "a.out")).count("The area") == 1
