"""Writes the module mpi_f08. Its procedures are those of mpif.h, under a second name."""

from fortran_module import (MARKERS, ROUTINES, VALUES, declaration, interface, markers, sizeof,
                            values)
from table import CALLBACKS, HANDLES, Parameter

STATUSES = {"STATUS_IGNORE": "type(MPI_Status) {}", "STATUSES_IGNORE": "type(MPI_Status) {}(1)"}


def declare(parameter: Parameter) -> list[str]:
    if parameter.name == "ierror":
        return ["integer, optional :: ierror"]
    if parameter.kind.c in (*HANDLES, "MPI_Status"):
        return [f"type({parameter.kind.c}) :: {parameter.name}{'(*)' * parameter.is_array}"]
    return declaration(parameter)


def declare_in_callback(parameter: Parameter) -> list[str]:
    if parameter.kind.name == "choice":
        return [f"type(c_ptr), value :: {parameter.name}"]
    return (declaration if parameter.name == "ierror" else declare)(parameter)


def types() -> list[str]:
    lines = ["type, bind(c) :: MPI_Status", "integer(c_int) :: MPI_SOURCE, MPI_TAG, MPI_ERROR",
             "integer(c_int) :: internal(5)", "end type"]
    for handle in HANDLES:
        lines += [f"type, bind(c) :: {handle}", "integer(c_int) :: MPI_VAL", "end type"]
    return lines


def comparisons() -> tuple[list[str], list[str]]:
    """Returns their interfaces and their bodies."""
    interfaces, bodies = [], []
    for operator, word in (("==", "same"), ("/=", "other")):
        for handle in HANDLES:
            name = f"{word}_{handle}"
            interfaces += [f"private :: {name}", f"interface operator({operator})",
                           f"module procedure {name}", "end interface"]
            bodies += [f"elemental logical function {name}(a, b)",
                       f"type({handle}), intent(in) :: a, b",
                       f"{name} = a%MPI_VAL {operator} b%MPI_VAL", "end function"]
    return interfaces, bodies


def module() -> str:
    operators, bodies = comparisons()
    lines = ["module mpi_f08", "use, intrinsic :: iso_c_binding, only: c_int, c_ptr",
             "implicit none", "private :: c_int, c_ptr", *types(), *operators,
             *values([each for each in VALUES if each.type not in HANDLES]),
             *markers(MARKERS | STATUSES)]
    lines += [f"type({each.type}), parameter :: {each.name} = {each.type}({each.value})"
              for each in VALUES if each.type in HANDLES]
    lines.append("abstract interface")
    for callback in CALLBACKS:
        lines += interface(callback, callback.name, declare_in_callback)
    lines.append("end interface")
    for function in ROUTINES:
        for name in (function.name, f"P{function.name}"):
            if "mpi1" not in function.options:
                lines += [f"interface {name}", *interface(function, f"{name}_f08", declare),
                          "end interface"]
    return "\n".join([*lines, "contains", *bodies, *sizeof(), "end module", ""])
