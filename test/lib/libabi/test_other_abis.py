"""Programs that Open MPI's and MPICH's own compilers have built run under our mpirun."""

import functools
import itertools
import re

import pytest

from harness import ROOT, cases_in, mpirun, output, run

pytestmark = pytest.mark.slow

PROGRAMS = ROOT / "test/programs"
# mpirun's flags for each kind of node that the programs run on.
NODES = {"native": ["--native"], "qemu": ["--cores", "2"]}
# We lack the C++ bindings, and the cases use MPI-1's names too. One passes a pointer as a handle.
CXX_FLAGS = ["-std=c++20", "-w", "-fpermissive", "-DOMPI_SKIP_MPICXX", "-DMPICH_SKIP_MPICXX",
             "-DOMPI_OMIT_MPI1_COMPAT_DECLS=0", f"-I{PROGRAMS}/arch/x86_64",
             f"-I{ROOT}/lib/libsys/arch/x86_64"]
CASES = [pytest.param(name, case, id=case)
         for name in ("translated", "point_to_point", "collectives", "types_and_errors", "objects",
                      "windows", "parallel_io", "handles", "spawning")
         for case in cases_in(name)]


@pytest.fixture(autouse=True)
def own_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=NODES)
def node(request):
    return NODES[request.param]


@pytest.fixture(scope="module", params=["openmpi", "mpich"])
def mpi(request):
    return request.param


@pytest.fixture(scope="module")
def built(mpi, tmp_path_factory):
    folder = tmp_path_factory.mktemp(mpi)

    @functools.cache
    def build(name):
        output(run(f"mpicxx.{mpi}", *CXX_FLAGS, PROGRAMS / f"{name}.cpp", "-o", folder / name))
        return folder / name

    return build


def build_fortran(mpi, *words):
    output(run(f"mpifort.{mpi}", "-w", "-fallow-argument-mismatch", *words))


@pytest.mark.parametrize("name, case", CASES)
def test_c(built, node, name, case):
    output(mpirun("-n", 2 if name == "spawning" else 4, "--stack", "1M", *node, built(name), case))


@pytest.mark.parametrize("mpi", ["mpich"], indirect=True)
@pytest.mark.parametrize("name, case", [
    pytest.param(name, case, id=case)
    for name in ("large_counts", "partitioned", "sessions", "tools")
    for case in cases_in(name) if not case.startswith("sides_of_different")])  # That needs MPI 5.0.
def test_mpi_4_in_mpichs_abi(built, name, case):
    output(mpirun("-n", 3, "--stack", "1M", "--cores", 2, built(name), case))


def test_mpichs_half_precision_type_can_be_summed(tmp_path):
    (tmp_path / "a.c").write_text(
        '#include <mpi.h>\n#include <stdio.h>\nint main() { _Float16 x = 1.25; MPI_Init(0, 0);'
        'MPI_Allreduce(MPI_IN_PLACE, &x, 1, MPIX_C_FLOAT16, MPI_SUM, MPI_COMM_WORLD);'
        'printf("%g\\n", (double)x); MPI_Finalize(); }')
    output(run("mpicc.mpich", "a.c"))
    assert output(mpirun("-n", 2, "./a.out")) == "2.5\n" * 2


@pytest.mark.parametrize("case", cases_in("translated"))
def test_the_same_holds_in_our_own_abi(program, case):
    output(mpirun("-n", 2, "--native", program("translated"), case))


def test_the_fortran_module_and_header(mpi, node, tmp_path):
    (tmp_path / "without_f08.f90").write_text("subroutine modern(rank)\nend")
    build_fortran(mpi, PROGRAMS / "fortran.f90", PROGRAMS / "fortran77.f", "without_f08.f90")
    (tmp_path / "input").write_text("2.5\n")
    assert output(mpirun("-n", 2, *node, "./a.out")) == " 2.5 16\n"


@pytest.mark.parametrize("flags", [[], ["-fno-pie", "-no-pie"]], ids=["pie", "fixed"])
def test_fortran_callbacks_and_objects_that_c_shares(mpi, node, flags):
    output(run(f"mpicc.{mpi}", *flags, "-c", PROGRAMS / "translated_half.c"))
    build_fortran(mpi, *flags, PROGRAMS / "translated.f90", "translated_half.o")
    output(mpirun("-n", 2, *node, "./a.out"))


@pytest.mark.parametrize("name, case", [("fortran_handles", "freed"), ("fortran_handles", "bottom"),
                                        ("fortran_profiler", "")])
def test_fortran_handles_markers_and_profiling(mpi, node, name, case):
    build_fortran(mpi, PROGRAMS / f"{name}.f90")
    output(mpirun("-n", 1, *node, "./a.out", case))


def test_a_profiling_library_can_replace_a_function(mpi, node, tmp_path):
    (tmp_path / "tool.c").write_text(
        '#include <mpi.h>\n#include <stdio.h>\n'
        'int MPI_Finalize(void) { puts("intercepted"); return PMPI_Finalize(); }\n')
    output(run(f"mpicc.{mpi}", "-shared", "-fPIC", "tool.c", "-o", "libtool.so"))
    output(run(f"mpicc.{mpi}", "-O2", ROOT / "examples/mandelbrot.c", "-L.", "-ltool",
               f"-Wl,-rpath,{tmp_path}"))
    printed = output(mpirun("-n", 2, *node, "./a.out"))
    assert printed.count("intercepted") == 2 and "That took 2 ranks" in printed


@pytest.mark.parametrize("binding", ["lazy", "now"])
def test_mpi_f08_is_refused_with_the_cure(mpi, node, binding, tmp_path):
    (tmp_path / "a.f90").write_text("use mpi_f08\ncall MPI_Init()\n"
                                    "call MPI_Probe(0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE)\nend")
    build_fortran(mpi, "a.f90", f"-Wl,-z,{binding}")
    result = mpirun("-n", 1, *node, "./a.out")
    line, = [line for line in result.stderr.splitlines() if "mpi_f08" in line]
    assert result.returncode != 0 and "rebuild it with BareMPI's" in line and "mpifort" in line


def test_each_substitute_is_built_for_each_board():
    table = (ROOT / "lib/libformats/mpi_libraries.h").read_text()
    substitutes = re.findall(r'MpiLibrary\{"[^"]+", "([^"]+)"', table)
    assert substitutes
    for board, name in itertools.product(("pc", "arm64"), substitutes):
        assert (ROOT / "build/lib/barempi" / board / name).is_file()


def test_cxx_that_keeps_to_the_c_functions_runs_whatever_its_header_has(mpi, node, tmp_path):
    (tmp_path / "main.cpp").write_text(
        "#include <mpi.h>\nint main() { return MPI_Init(nullptr, nullptr) + MPI_Finalize(); }")
    output(run(f"mpicxx.{mpi}", "-w", "main.cpp"))
    output(mpirun("-n", 2, *node, "./a.out"))


def test_open_mpis_cxx_bindings_are_refused_with_the_cure(node, tmp_path):
    """Open MPI 5 no longer has them, so this links with a stand-in."""
    (tmp_path / "cxx.cpp").write_text("namespace MPI { int COMM_WORLD; }")
    (tmp_path / "main.cpp").write_text(
        "namespace MPI { extern int COMM_WORLD; }\nint main() { return MPI::COMM_WORLD; }")
    output(run("g++", "-shared", "-fPIC", "cxx.cpp", "-o", "libmpi_cxx.so.40"))
    output(run("g++", "main.cpp", "-L.", "-l:libmpi_cxx.so.40"))
    result = mpirun("-n", 1, *node, "./a.out")
    assert result.returncode == 1 and "C++ bindings, which BareMPI lacks; rebuild" in result.stderr
