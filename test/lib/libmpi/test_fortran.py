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


@pytest.mark.parametrize("flags, nodes", [([], 1), (["-static", "-O2"], 2)])
def test_sections_of_arrays_large_counts_and_sessions(flags, nodes):
    output(run(BIN / "mpifort", *flags, PROGRAMS / "fortran_sections.f90"))
    output(mpirun("-n", 3, "--nodes", nodes, "./a.out"))


@pytest.mark.parametrize("module", ["mpi", "mpi_f08"])
@pytest.mark.parametrize("flags", [[], ["-static"]])
def test_every_procedure_of_a_module_links(tmp_path, module, flags):
    source = (ROOT / f"build/obj/generated/{module}.f90").read_text()
    names = re.findall(r"(?:subroutine|function) P(MPI_\w+)\(", source)
    assert len(names) > 400
    (tmp_path / "all.c").write_text("".join(
        f"void {name}(void); void (*use_{name})(void) = {name};\n"
        for name in (f"{prefix}{each.lower()}_" for each in names for prefix in ("", "p"))
    ) + "int main(void) { return 0; }")
    output(run(BIN / "mpifort", *flags, "-w", "all.c", "-Wl,--export-dynamic-symbol=use_*",
               "-Wl,--gc-keep-exported"))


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
