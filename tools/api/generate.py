"""Writes the files that come from the table of functions: generate.py PATH...

The name of each path says what it is to be: mpi.h, FAMILY.inc, one of the Fortran bindings, the
exports of the standard ABI, or the functions of another MPI's.
"""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import abi_functions
import c_header
import entry_points
import fortran_f08
import fortran_glue
import fortran_module
import standard_abi
from abi_values import ABIS
from table import FAMILIES

WRITERS: dict[str, Callable[[], str]] = {
    "mpi.h": c_header.text,
    "mpif.h": fortran_module.header,
    "mpi.f90": fortran_module.module,
    "mpi_f08.f90": fortran_f08.module,
    "fortran_glue.cpp": fortran_glue.source,
    "fortran_f08_glue.cpp": fortran_glue.source_for_f08,
    "standard_abi.map": standard_abi.version_script,
    **{f"{file}.inc": partial(entry_points.text, family) for file, family in FAMILIES.items()},
    **{f"{abi.name}_functions.cpp": partial(abi_functions.source, abi) for abi in ABIS},
}

if __name__ == "__main__":
    for path in map(Path, sys.argv[1:]):
        path.write_text(WRITERS[path.name]())
