"""The Fortran bindings. gfortran ends a name with one underscore, two or none, as its flags say."""

import re

import pytest

from harness import BIN, ROOT, mpirun, output, run

PROGRAMS = ROOT / "test/programs"


@pytest.fixture(autouse=True)
def own_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("flag", ["-fsecond-underscore", "-fno-underscoring"])
def test_the_header_and_the_modules_work(tmp_path, flag):
    sources = [PROGRAMS / name for name in ("fortran.f90", "fortran77.f", "fortran08.f90")]
    output(run(BIN / "mpifort", flag, *sources))
    (tmp_path / "input").write_text("2.5\n")
    assert output(mpirun("-n", 2, "./a.out")) == " 2.5 16\n"


@pytest.mark.parametrize("flag", ["-funderscoring", "-fsecond-underscore", "-fno-underscoring"])
def test_a_profiling_wrapper_replaces_a_routine(flag):
    output(run(BIN / "mpifort", flag, PROGRAMS / "fortran_profiler.f90"))
    output(mpirun("-n", 2, "./a.out"))


def test_every_routine_and_common_block_has_all_three_names():
    symbols = run("nm", "--defined-only", *(ROOT / "build/lib/barempi/pc" / library
                                            for library in ("libmpifort.a", "libmpi.a"))).stdout
    names = set(re.findall(r" [TWB] ((?:p?mpi|barempi)_\w+)$", symbols, re.M))
    stems = {name.rstrip("_") for name in names}
    assert {"mpi_send", "pmpi_send_f08", "mpi_comm_dup_fn", "barempi_bottom"} <= stems
    assert names == {stem + "_" * count for stem in stems for count in range(3)}


@pytest.mark.parametrize("case", ["freed", "bottom"])
def test_freed_handles_and_the_bottom(case):
    output(run(BIN / "mpifort", PROGRAMS / "fortran_handles.f90"))
    output(mpirun("-n", 1, "./a.out", case))
