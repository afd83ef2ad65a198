"""mpicc, and the prefix that it belongs to."""

import shlex
import sys

import pytest

from harness import BIN, ROOT, mpirun, output, refusal, run

EXAMPLE = ROOT / "examples/mandelbrot.c"
AREA = "The area is about 1.51."  # The set's is 1.5066.


def test_compiling_and_linking_apart_gives_one_program_for_everywhere(tmp_path):
    output(run(BIN / "mpicc", "--board", "pc", "-O2", "-std=c99", "-Wall", "-Wpedantic", "-c",
               EXAMPLE, cwd=tmp_path))
    output(run(BIN / "mpicc", "mandelbrot.o", cwd=tmp_path))
    for launcher in ([], [BIN / "mpiexec", "-n", 3, "--native"], [BIN / "mpiexec", "-n", 3]):
        assert AREA in output(run(*launcher, "./a.out", cwd=tmp_path))
    assert AREA in output(mpirun("-n", 2, "--native", "a.out", cwd=tmp_path))


@pytest.mark.parametrize("flag", ["-show", "-compile_info", "-link_info", "-link-info"])
def test_show_prints_a_command_that_works(tmp_path, flag):
    command = output(run(BIN / "mpicc", flag, "-O2", EXAMPLE, "-o", tmp_path / "a b"))
    output(run(*shlex.split(command)))
    assert AREA in output(run(tmp_path / "a b"))
    assert output(run(BIN / "mpicxx", "-showme:compile")).startswith("-I")
    assert "-lmpi" in output(run(BIN / "mpicc", "--showme:link"))
    assert "-lmpi" not in output(run(BIN / "mpicc", "-show", "-c", "x.c"))


@pytest.mark.parametrize("kind, folder", [("pc", "pc"), ("rpi3", "arm64")])
def test_a_program_is_dynamic_unless_it_asks_to_be_static(tmp_path, kind, folder):
    output(run(BIN / "mpicc", "--board", kind, EXAMPLE, cwd=tmp_path))
    dynamic = output(run("readelf", "-d", tmp_path / "a.out"))
    assert f"runpath: [{ROOT}/build/lib/barempi/{folder}]" in dynamic
    assert "[libbarempi.so.1]" in dynamic and "libstdc++" not in dynamic
    output(run(BIN / "mpicc", "--board", kind, "-static", EXAMPLE, cwd=tmp_path))
    assert "no dynamic section" in output(run("readelf", "-d", tmp_path / "a.out"))


@pytest.mark.parametrize("flags", [[], ["-static"]])
def test_another_mpi_in_a_folder_of_the_users_is_passed_over(tmp_path, flags):
    for name in ("mpi.h", "libmpi.so", "libmpi.a"):
        (tmp_path / name).write_text("another MPI's")
    output(run(BIN / "mpicc", *flags, "-I.", "-L.", EXAMPLE, cwd=tmp_path))
    assert AREA in output(run(tmp_path / "a.out"))


def test_a_sanitized_program_runs_natively_only(tmp_path):
    output(run(BIN / "mpicc", "-O2", "-fsanitize=address", EXAMPLE, "-o", tmp_path / "checked"))
    assert AREA in output(mpirun("-n", 2, "--native", tmp_path / "checked"))
    assert "use --native" in refusal(mpirun("-n", 2, tmp_path / "checked"), 126)


def test_a_position_independent_program_runs_on_a_node(tmp_path):
    output(run(BIN / "mpicc", "-O2", "-static-pie", EXAMPLE, "-o", tmp_path / "pie"))
    assert AREA in output(mpirun("-n", 2, tmp_path / "pie"))


def test_a_profiling_library_can_replace_a_function(tmp_path):
    (tmp_path / "tool.c").write_text(
        '#include <mpi.h>\n#include <stdio.h>\n'
        'int MPI_Finalize(void) { puts("intercepted"); return PMPI_Finalize(); }\n')
    output(run(BIN / "mpicc", "-O2", EXAMPLE, "tool.c", cwd=tmp_path))
    assert output(mpirun("-n", 2, "--native", tmp_path / "a.out")).count("intercepted") == 2


@pytest.mark.parametrize("flags, datatype, is_wrong", [
    ("-fdefault-integer-8", "MPI_BYTE", True),
    ("-finteger-4-integer-8", "MPI_BYTE", True),
    ("-fdefault-real-8", "MPI_Real", True),
    ("-fdefault-real-8", "MPI_DOUBLE_PRECISION", True),
    ("-freal-4-real-8", "MPI_REAL4", True),
    ("-freal-8-real-16", "MPI_REAL8", True),
    ("-fdefault-real-8 -fdefault-double-8", "MPI_DOUBLE_PRECISION", False),
    ("-fdefault-real-8 -fdefault-double-8", "MPI_REAL8", False),
])
def test_a_flag_that_changes_a_fortran_type_is_named(tmp_path, flags, datatype, is_wrong):
    (tmp_path / "a.F90").write_text("include 'mpif.h' ! MPI_REAL\n"
                                    f"call MPI_Bcast(x, 1, {datatype}, 0, MPI_COMM_WORLD, i)\nend")
    command = (BIN / "mpifort", *flags.split())
    result = run(*command, "-c", "a.F90", cwd=tmp_path)
    assert f"{command[1]} changes the size of " in refusal(result, 2 if is_wrong else 0)
    assert (tmp_path / "a.o").exists() != is_wrong
    output(run(*command, "--allow-other-kinds", "-c", "a.F90", cwd=tmp_path))
    linking = run(*command, "a.o", cwd=tmp_path)
    assert linking.returncode == 0 and "mpifort" not in linking.stderr


def test_an_unknown_board_is_refused():
    assert '"vax" is not a board' in refusal(run(BIN / "mpicc", "--board=vax", EXAMPLE), 2)


@pytest.mark.slow
def test_an_installed_prefix_works_after_a_move(tmp_path):
    output(run(sys.executable, "-m", "SCons", "-Q", "install", f"PREFIX={tmp_path}/first",
               cwd=ROOT))
    moved = (tmp_path / "first").rename(tmp_path / "second place")
    assert str(ROOT / "build") not in output(run(moved / "bin/mpic++", "-show"))
    output(run(moved / "bin/mpicc", "-O2", EXAMPLE, cwd=tmp_path))
    assert AREA in output(run(moved / "bin/mpiexec", "-n", 2, "./a.out", cwd=tmp_path))
