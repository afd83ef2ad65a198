"""Makes the Fortran bindings: generate.py MPI_H GLUE_CPP MPIF_H MODULE_F90"""

import sys
from pathlib import Path

import api
import declarations
import glue


def main(header: str, glue_path: str, header_path: str, module_path: str) -> None:
    functions = [function for function in api.functions(header)
                 if not function.name.endswith(("_c2f", "_f2c"))]
    constants = {name: value for name, value in api.constants(header).items()
                 if not name.startswith("MPI_F_")}
    Path(glue_path).write_text(glue.source(functions))
    Path(header_path).write_text(declarations.header(constants, functions))
    Path(module_path).write_text(declarations.module(constants, functions))


if __name__ == "__main__":
    main(*sys.argv[1:])
