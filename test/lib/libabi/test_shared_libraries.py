"""What the shared libraries export and need, and that they can be loaded late."""

import re
import sys

import pytest

from harness import BIN, ROOT, mpirun, output, run
from standard_abi import is_standard
from table import FUNCTIONS

FILES = ROOT / "build/lib/barempi"
LIBRARIES = ["libbarempi.so.1", "abi/libmpi.so.40", "abi/libmpich.so.12"]


@pytest.mark.parametrize("board", ["pc", "arm64"])
@pytest.mark.parametrize("name", LIBRARIES)
def test_a_library_exports_only_mpi_and_needs_only_libc(board, name):
    library = FILES / board / name
    names = set(output(run("nm", "-D", "--defined-only", "-j", library)).split())
    assert {prefix + each.name for each in FUNCTIONS for prefix in ("", "P")} <= names
    assert [each for each in names if not re.match(
        r"(P|OMPI_C_)?MPI|(p|o|bare|__)?mpi|_ZN7barempi3mpi3api7fortran", each)] == []
    dynamic = output(run("readelf", "-d", library))
    assert f"soname: [{library.name}]" in dynamic
    assert {each for each in re.findall(r"Shared library: \[(.*)\]", dynamic)
            if not each.startswith("ld-linux")} == {"libc.so.6"}


@pytest.mark.parametrize("board", ["pc", "arm64"])
def test_the_standard_abis_library_exports_its_664_functions(board):
    names = output(run("nm", "-D", "--defined-only", "-j", FILES / board / "libmpi_abi.so.1"))
    standard = [each.name for each in FUNCTIONS if is_standard(each)]
    assert len(standard) == 664
    assert set(names.split()) == {prefix + name for name in standard for prefix in ("", "P")}


def test_mpicc_abi_links_with_the_standard_abis_library_alone(tmp_path, platform):
    hello = tmp_path / "hello"
    output(run(BIN / "mpicc_abi", ROOT / "examples/hello.c", "-o", hello))
    needed = re.findall(r"Shared library: \[(.*)\]", output(run("readelf", "-d", hello)))
    assert needed == ["libmpi_abi.so.1", "libc.so.6"]
    assert "has passed 2 ranks" in output(mpirun("-n", 2, *platform, hello))
    output(run(hello))
    assert "use mpicc" in run(BIN / "mpicc_abi", "-static", ROOT / "examples/hello.c").stderr


@pytest.mark.parametrize("name", LIBRARIES)
@pytest.mark.parametrize("function", ["PMPI_Send", "PMPI_Recv"])
def test_the_fast_path_calls_nothing_of_its_own_through_the_linker(name, function):
    code = output(run("objdump", f"--disassemble={function}", FILES / "pc" / name))
    assert f"<{function}>:" in code
    assert set(re.findall(r"(?:call|jmp) .*<(\w+)@", code)) <= {"memcpy"}


@pytest.mark.parametrize("name, world", [
    ("libbarempi.so.1", "c_void_p(257)"),
    ("libmpi_abi.so.1", "c_void_p(257)"),
    ("libmpi.so.40", "byref(c_char.in_dll(mpi, 'ompi_mpi_comm_world'))"),
    ("libmpich.so.12", "0x44000000"),
    ("libmpi.so.12", "0x44000000"),
])
def test_a_program_can_load_mpi_with_dlopen(name, world):
    script = (f"from ctypes import *; mpi = CDLL('{name}'); size = c_int(); mpi.MPI_Init(0, 0); "
              f"mpi.MPI_Comm_size({world}, byref(size)); mpi.MPI_Barrier({world}); "
              "print(size.value); mpi.MPI_Finalize()")
    assert output(mpirun("-n", 2, "--native", sys.executable, "-c", script)) == "2\n2\n"
