"""Reads mpi.h, which is the one list of MPI's functions and constants."""

import re
import subprocess
from dataclasses import dataclass

HANDLES = [f"MPI_{name}" for name in ("Comm", "Datatype", "Group", "Request", "Message", "Op",
                                      "Info", "Errhandler", "Win", "File")]


@dataclass(frozen=True)
class Parameter:
    base: str  # The type, without const and stars.
    name: str
    is_const: bool = False
    stars: int = 0
    brackets: str = ""

    @property
    def is_array(self) -> bool:
        return bool(self.brackets) or self.name.startswith("array_of_") or "weights" in self.name


@dataclass(frozen=True)
class Function:
    result: str
    name: str  # Without MPI_.
    parameters: tuple[Parameter, ...]


@dataclass(frozen=True)
class Constant:
    name: str
    base: str
    value: int


def preprocess(header: str, *flags: str) -> str:
    return subprocess.check_output(["gcc", "-E", "-P", *flags, header], text=True)


def parse_parameter(text: str) -> Parameter:
    match = re.fullmatch(r"(const )?(\w+)(\**) (\w+)((?:\[\d*\])*)", text.strip())
    if not match:
        raise ValueError(f"cannot read the parameter {text!r}")
    const, base, stars, name, brackets = match.groups()
    return Parameter(base, name, bool(const), len(stars), brackets)


def functions_like(pattern: str, header: str) -> list[Function]:
    found = re.findall(pattern + r" ?\(([^)]*)\)", preprocess(header))
    return [Function(result, name, tuple(parse_parameter(each) for each in listed.split(",")
                                         if each.strip() not in ("void", "...")))
            for result, name, listed in found]


def functions(header: str) -> list[Function]:
    """Those that Fortran has."""
    return [function for function in functions_like(r"(\w+) PMPI_(\w+)", header)
            if not re.search(r"^T_|_c2f|2c$", function.name)]


def callbacks(header: str) -> list[Function]:
    return functions_like(r"typedef (\w+) MPI_(\w+)", header)


def constants(header: str) -> list[Constant]:
    """The integers and the handles, which have the same values in Fortran."""
    casts = "|".join([*HANDLES, "MPI_Offset"])
    pattern = rf"^#define (MPI_(?!F_|T_)\w+) \(?(?:\(({casts})\))?(-?\d+)\)?$"
    return [Constant(name, base or "int", int(value))
            for name, base, value in sorted(re.findall(pattern, preprocess(header, "-dM"), re.M))]
