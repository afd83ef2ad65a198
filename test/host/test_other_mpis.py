"""A program gets our library in place of its MPI's. Where we have none it would run as many worlds
of one, and so is not let run."""

import shutil
import sys

import pytest

from harness import BIN, ROOT, mpirun, output, refusal, report, run


@pytest.fixture(scope="module")
def other(tmp_path_factory):
    """A folder with a stand-in for the library of an unknown MPI, and a program that uses it."""
    folder = tmp_path_factory.mktemp("other")
    (folder / "mpi.c").write_text("int MPI_Init(void) { return 0; }")
    (folder / "main.c").write_text('int MPI_Init(void), puts(const char*);\n'
                                   'int main(void) { puts("rank 0 of 1"); return MPI_Init(); }')
    output(run("gcc", "-shared", "-fPIC", "mpi.c", "-o", "libmpi.so.7", cwd=folder))
    output(run("gcc", "main.c", "-L.", "-l:libmpi.so.7", f"-Wl,-rpath,{folder}", cwd=folder))
    return folder


@pytest.mark.parametrize("command", [
    ["./a.out"],
    ["sh", "-c", "./a.out; true"],
    [sys.executable, "-c", "import ctypes; print(ctypes.CDLL('./libmpi.so.7').MPI_Init())"],
    [sys.executable, "-c", "import subprocess; subprocess.run('./a.out', close_fds=True)"],
], ids=["linked", "behind a script", "loaded late", "without our descriptors"])
def test_a_native_job_ends_with_the_cause(other, command):
    result = mpirun("--native", "-n", 2, *command, cwd=other)
    cause = report(result, 1)[0]
    assert "has loaded another MPI (" in cause and "libmpi.so.7" in cause and not result.stdout


def test_one_rank_is_a_world_of_one_anyway(other):
    assert output(mpirun("--native", "-n", 1, other / "a.out")) == "rank 0 of 1\n"


def test_a_node_refuses_it_without_recommending_native(other):
    line = refusal(mpirun("-n", 2, other / "a.out"), 126)
    assert "another MPI; rebuild it" in line and "--native" not in line


def test_a_node_does_not_load_it_late_either(other):
    result = mpirun("-n", 2, sys.executable, "-c", "import ctypes; ctypes.CDLL('./libmpi.so.7')",
                    cwd=other)
    assert "libmpi.so.7, which is another MPI; rebuild it" in report(result, 1)[0]


def program_with_own_library(folder, soname):
    """The library that its RPATH leads to would say "theirs"."""
    (folder / "mpi.c").write_text('int puts(const char*);\n'
                                  'int MPI_Init(void) { return puts("theirs"); }\n'
                                  'int MPI_Finalize(void) { return 0; }')
    (folder / "main.c").write_text("int MPI_Init(void*, void*), MPI_Finalize(void);\n"
                                   "int main(void) { return MPI_Init(0, 0) + MPI_Finalize(); }")
    output(run("gcc", "-shared", "-fPIC", "mpi.c", "-o", soname, cwd=folder))
    output(run("gcc", "main.c", "-L.", f"-l:{soname}", f"-Wl,--disable-new-dtags,-rpath,{folder}",
               cwd=folder))
    assert run(folder / "a.out").stdout == "theirs\n"
    return folder / "a.out"


@pytest.mark.parametrize("soname", ["libmpi.so.40", "libmpi.so.12", "libmpichfort.so.12"])
def test_a_substitute_wins_over_an_rpath(platform, tmp_path, soname):
    assert output(mpirun(*platform, "-n", 2, program_with_own_library(tmp_path, soname))) == ""


@pytest.mark.parametrize("ranks", [1, 2])
def test_an_abi_that_we_lack_is_named_with_the_cure(tmp_path, ranks):
    program = program_with_own_library(tmp_path, "libmpichcxx.so.12")
    result = mpirun("--native", "-n", ranks, "sh", "-c", f"{program}; true")
    cause = report(result, 1)[0]
    assert "MPICH's C++ bindings (libmpichcxx.so.12)" in cause and "rebuild it" in cause
    assert not result.stdout
    assert "libmpichcxx.so.12 (MPICH's C++ bindings), which" in refusal(mpirun(program), 126)


@pytest.mark.parametrize("between", ["", "first.MPI_Init(0, 0);"], ids=["before", "after MPI_Init"])
def test_one_process_cannot_mix_two_abis(platform, between):
    script = f"from ctypes import *; first = CDLL('libmpi.so.40'); {between} CDLL('libmpich.so.12')"
    cause = report(mpirun(*platform, "-n", 1, sys.executable, "-c", script), 1)[0]
    assert "Open MPI (libmpi.so.40)" in cause and "MPICH (libmpich.so.12)" in cause


def test_a_substitute_that_is_not_built_is_named(tmp_path):
    for folder in ("bin", "lib/barempi/native"):
        shutil.copytree(ROOT / "build" / folder, tmp_path / folder, symlinks=True)
    program = program_with_own_library(tmp_path, "libmpi.so.40")
    cause = report(run(tmp_path / "bin/mpirun", "--native", "-n", 2, program), 1)[0]
    assert "is not built (" in cause and "abi/libmpi.so.40); run ./run build" in cause


def test_a_library_of_any_name_may_have_our_mpi_in_it(tmp_path):
    output(run(BIN / "mpicc", "-O2", "-shared", "-fPIC", ROOT / "examples/mandelbrot.c",
               "-o", "libmpi_area.so", cwd=tmp_path))
    output(run("gcc", "-L.", "-lmpi_area", f"-Wl,-rpath,{tmp_path}", cwd=tmp_path))
    assert output(mpirun("--native", "-n", 2, tmp_path / "a.out")).count("The area") == 1
