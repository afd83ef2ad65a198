"""Makes the Fortran bindings: generate.py MPI_H GLUE_CPP MPIF_H MPI_F90 MPI_F08_F90"""

import sys
from pathlib import Path

import api
import declarations
import f08
import glue


def main(header: str, *paths: str) -> None:
    functions, constants = api.functions(header), api.constants(header)
    texts = (glue.source(functions), declarations.header(constants, functions),
             declarations.module(constants, functions),
             f08.module(constants, functions, api.callbacks(header)))
    for path, text in zip(paths, texts, strict=True):
        Path(path).write_text(text)


if __name__ == "__main__":
    main(*sys.argv[1:])
