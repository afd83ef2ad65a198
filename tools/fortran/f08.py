"""Writes the module mpi_f08. Its procedures are those of mpif.h, under a second name."""

from api import HANDLES, Constant, Function, Parameter
from declarations import MARKERS, SYNC_REG, declaration, interface, markers, sizeof, values
from glue import NARROW

ONLY_IN_OLDER = NARROW | {"Errhandler_create", "Errhandler_set", "Errhandler_get", "Keyval_create",
                          "Keyval_free", "Attr_put", "Attr_get", "Attr_delete"}
STATUSES = {"STATUS_IGNORE": "type(MPI_Status) {}", "STATUSES_IGNORE": "type(MPI_Status) {}(1)"}


def declare(function: Function, parameter: Parameter) -> list[str]:
    if parameter.name == "ierror":
        return ["integer, optional :: ierror"]
    if parameter.base in (*HANDLES, "MPI_Status"):
        return [f"type({parameter.base}) :: {parameter.name}{'(*)' * parameter.is_array}"]
    return declaration(function, parameter)


def declare_in_callback(function: Function, parameter: Parameter) -> list[str]:
    if parameter.name in ("invec", "inoutvec", "userbuf", "filebuf"):
        return [f"type(c_ptr), value :: {parameter.name}"]
    if parameter.base == "void":
        return [f"integer(8) :: {parameter.name}"]
    if parameter.name == "complete":
        return ["logical :: complete"]
    return (declaration if parameter.name == "ierror" else declare)(function, parameter)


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


def module(constants: list[Constant], functions: list[Function], callbacks: list[Function]) -> str:
    operators, bodies = comparisons()
    lines = ["module mpi_f08", "use, intrinsic :: iso_c_binding, only: c_int, c_ptr",
             "implicit none", "private :: c_int, c_ptr", *types(), *operators,
             *values([each for each in constants if each.base not in HANDLES]),
             *markers(MARKERS | STATUSES)]
    lines += [f"type({each.base}), parameter :: {each.name} = {each.base}({each.value})"
              for each in constants if each.base in HANDLES]
    lines.append("abstract interface")
    for callback in callbacks:
        lines += interface(callback, f"MPI_{callback.name}", declare_in_callback)
    lines.append("end interface")
    for function in (*functions, SYNC_REG):
        for name in (f"MPI_{function.name}", f"PMPI_{function.name}"):
            if function.name not in ONLY_IN_OLDER:
                lines += [f"interface {name}", *interface(function, f"{name}_f08", declare),
                          "end interface"]
    return "\n".join([*lines, "contains", *bodies, *sizeof(), "end module", ""])
