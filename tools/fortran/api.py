"""Reads mpi.h, which is the one list of MPI's functions and constants."""

import re
import subprocess
from dataclasses import dataclass

HANDLES = {f"MPI_{name}" for name in
           ("Comm", "Datatype", "Group", "Request", "Message", "Op", "Info", "Errhandler")}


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


def preprocess(header: str, *flags: str) -> str:
    return subprocess.check_output(["gcc", "-E", "-P", *flags, header], text=True)


def parse_parameter(text: str) -> Parameter:
    match = re.fullmatch(r"(const )?(\w+)(\**) (\w+)((?:\[\d*\])*)", text.strip())
    if not match:
        raise ValueError(f"cannot read the parameter {text!r}")
    const, base, stars, name, brackets = match.groups()
    return Parameter(base, name, bool(const), len(stars), brackets)


def functions(header: str) -> list[Function]:
    found = re.findall(r"(\w+) PMPI_(\w+) ?\(([^)]*)\)", preprocess(header))
    return [Function(result, name, tuple(parse_parameter(each) for each in listed.split(",")
                                         if each.strip() not in ("void", "...")))
            for result, name, listed in found]


def constants(header: str) -> dict[str, int]:
    """The integers and the handles, which have the same values in Fortran."""
    pattern = rf"^#define (MPI_\w+) \(?(?:\((?:{'|'.join(HANDLES)})\))?(-?\d+)\)?$"
    return {name: int(value)
            for name, value in sorted(re.findall(pattern, preprocess(header, "-dM"), re.M))}
