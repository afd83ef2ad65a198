"""lib/libabi/values.txt, against the headers and libraries of the installed Open MPI and MPICH."""

import os
import re

import pytest

from abi_values import ABIS, OURS
from harness import ROOT, output, run

HEADER = "#define OMPI_OMIT_MPI1_COMPAT_DECLS 0\n#include <mpi.h>\n"
# Whether a header has these depends on its release, or on the compiler that it was built with.
OPTIONAL = {"MPI_ERRORS_ABORT", "MPI_ERR_ERRHANDLER", "MPI_INTEGER16", "MPI_REAL2", "MPI_LB",
            "MPI_UB", "MPI_SESSION_NULL", "MPI_ERR_SESSION", "MPI_ERR_PROC_ABORTED", "MPI_ERR_ABI",
            "MPI_ERR_VALUE_TOO_LARGE", "MPI_T_ERR_NOT_ACCESSIBLE", "MPI_BUFFER_AUTOMATIC",
            "MPI_COMM_TYPE_HW_GUIDED", "MPI_COMM_TYPE_HW_UNGUIDED", "MPI_COMM_TYPE_RESOURCE_GUIDED",
            "MPI_COMPLEX4", *(f"MPI_LOGICAL{size}" for size in (1, 2, 4, 8, 16))}


@pytest.fixture(autouse=True)
def own_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=ABIS, ids=lambda abi: abi.name)
def abi(request):
    return request.param


def compile_with(tool, abi, source, *flags):
    return output(run(f"{tool}.{abi.name.replace('_', '')}", "-w", source, *flags))


def values_of(abi):
    return {name: value for section in abi.sections.values() for name, value in section.items()}


def test_c_has_the_values_of_the_table(abi, tmp_path):
    (tmp_path / "header.c").write_text(HEADER)
    header = compile_with("mpicc", abi, "header.c", "-E", "-dD")
    defined = set(re.findall(r"\bMPI_\w+", header))
    lines = []
    for name, value in values_of(abi).items():
        if value.c == "variable":
            assert re.search(rf"extern .*\* *const {name}\b", header)
        elif name in defined or name not in OPTIONAL:
            expected = f"&{value.c}" if value.c.isidentifier() else value.c
            narrow = "(int)" if value.c.startswith("0x") else ""
            exists = f"(long){name} != (long)MPI_DATATYPE_NULL && " * (name in OPTIONAL)
            lines.append(f'if ({exists}(long){name} != (long){narrow}{expected}) puts("{name}");')
    (tmp_path / "a.c").write_text(f"{HEADER}#include <stdio.h>\nint main() {{{''.join(lines)}}}")
    compile_with("mpicc", abi, "a.c")
    assert output(run("./a.out")) == ""


def test_the_table_has_every_predefined_handle_of_the_header(abi, tmp_path):
    """A handle may also be another name for one that the table has."""
    (tmp_path / "header.c").write_text(HEADER)
    defined = set(re.findall(r"#define (MPI_\w+)", compile_with("mpicc", abi, "header.c", "-E",
                                                                "-dM")))
    listed = abi.sections["handles"]
    types = {OURS[name].type for name in listed}
    others = {name for name in defined if name in OURS and OURS[name].type in types} - set(listed)
    assert others <= {"MPI_LONG_LONG", "MPI_C_COMPLEX", "MPI_INTEGER16"}


def test_fortran_has_the_values_and_the_blocks_of_the_table(abi, tmp_path):
    (tmp_path / "header.F90").write_text("include 'mpif.h'\nend")
    tree = compile_with("mpifort", abi, "header.F90", "-fsyntax-only", "-fdump-fortran-original")
    parameters = dict(re.findall(r"symbol: '(mpi_\w+)' *\n.*\n.*PARAMETER.*\n *value: (-?\d+)",
                                 tree))
    blocks, declarations, checks = [], [], []
    for name, value in values_of(abi).items():
        if name in OPTIONAL and (name.lower() not in tree or parameters.get(name.lower())
                                 == parameters["mpi_datatype_null"]):
            continue
        if name in abi.sections["addresses"] and not name.startswith("MPI_T_"):
            block, _, offset = value.fortran.partition("+")
            blocks.append(f"extern char {block}_[]; char* at_{name.lower()}_(void) "
                          f"{{ return {block}_ + {offset or 0}; }}")
            declarations.append(f"integer(8), external :: at_{name}\n")
            checks.append(f"if (loc({name}) /= at_{name}()) print *, '{name}'\n")
        elif name.lower() in parameters:
            expected = int(value.fortran, 0) - name.startswith("MPI_MAX_")
            assert (int(parameters[name.lower()]) - expected) % 2**32 == 0, name
        else:  # Fortran need not have the names of C's types, or those of the tool interface.
            assert (name in OPTIONAL or name.startswith("MPI_T_")
                    or OURS[name].type == "MPI_Datatype")
    (tmp_path / "a.f90").write_text(f"include 'mpif.h'\n{''.join(declarations + checks)}end")
    (tmp_path / "blocks.c").write_text("\n".join(blocks))
    output(run("gcc", "-c", "blocks.c"))
    compile_with("mpifort", abi, "a.f90", "blocks.o", "-ffree-line-length-none")
    assert output(run("./a.out")) == ""


def test_a_status_has_the_fields_where_the_header_has_them(abi, tmp_path):
    """The installed library reads the hidden fields, which our layout has written."""
    (tmp_path / "layout.cpp").write_text(f"""#include "libabi/{abi.name}/layout.h"
        extern "C" size_t fill(barempi::abi::{abi.name}::Status* status) {{
            status->source = 1, status->tag = 2, status->error = 3;
            status->set_details(5'000'000'000, true);
            return sizeof *status;
        }}""")
    output(run("g++", "-std=c++20", "-c", f"-I{ROOT}/lib", f"-I{ROOT}/build/include/barempi",
               "layout.cpp"))
    (tmp_path / "a.c").write_text(HEADER + """#include <stdio.h>
        size_t fill(MPI_Status*);
        int main(void) {
            MPI_Status status; MPI_Count count; int cancelled;
            MPI_Init(0, 0);
            if (fill(&status) != sizeof status) return 1;
            MPI_Get_elements_x(&status, MPI_BYTE, &count);
            MPI_Test_cancelled(&status, &cancelled);
            printf("%d %d %d %ld %d", status.MPI_SOURCE, status.MPI_TAG, status.MPI_ERROR,
                   (long)count, cancelled);
            return MPI_Finalize();
        }""")
    compile_with("mpicc", abi, "a.c", "layout.o")
    # These keep either MPI from starting a daemon or opening a network.
    alone = {"OMPI_MCA_ess_singleton_isolated": "1", "OMPI_MCA_btl": "self", "OMPI_MCA_pml": "ob1",
             "UCX_TLS": "self"}
    assert run("./a.out", env=os.environ | alone).stdout == "1 2 3 5000000000 1"
