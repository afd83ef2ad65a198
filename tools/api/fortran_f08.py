"""Writes the module mpi_f08. Its procedures without a buffer are those of mpif.h, under a second
name. The others get a descriptor of each buffer, which may then be a section of an array."""

from functools import partial

from fortran_module import (MARKERS, ROUTINES, VALUES, declaration, interface, markers, sizeof,
                            values)
from table import CALLBACKS, FUNCTIONS, HANDLES, Function, Parameter

STATUSES = {"STATUS_IGNORE": "type(MPI_Status) {}", "STATUSES_IGNORE": "type(MPI_Status) {}(1)"}
BY_NAME = {each.name: each for each in FUNCTIONS}


def is_buffer(parameter: Parameter) -> bool:
    """The other choices are TYPE(C_PTR), in which a call gives an address."""
    return parameter.kind.name == "choice" and parameter.name not in ("baseptr", "buffer_addr")


def specific_name(function: Function) -> str:
    return function.name + ("_f08ts" if any(map(is_buffer, function.parameters)) else "_f08")


def generic_name(function: Function) -> str:
    """Fortran cannot tell two procedures apart by their callbacks."""
    has_callback = any(each.kind.name == "callback" for each in function.parameters)
    return function.name if has_callback else function.name.removesuffix("_c")


def differs_from_small_form(large: Function) -> bool:
    small = BY_NAME[large.name.removesuffix("_c")]
    return generic_name(large) == large.name or (
        [each.kind.fortran for each in large.parameters]
        != [each.kind.fortran for each in small.parameters])


PROCEDURES = [*(each for each in ROUTINES if "mpi1" not in each.options),
              *(each for each in FUNCTIONS if each.is_large and differs_from_small_form(each))]


def declare_in(function: Function, parameter: Parameter) -> list[str]:
    if not is_buffer(parameter):
        return declare(parameter)
    outlasts_call = (function.family in ("rma", "win", "buffer") or function.name.endswith(
        ("_begin", "_begin_c", "_end", "_sync_reg", "_address"))
        or any(each.name == "request" for each in function.parameters))
    return [f"type(*), target{', asynchronous' * outlasts_call} :: {parameter.name}(..)"]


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
             *values([each for each in VALUES if each.type not in HANDLES], True),
             "external MPI_CONVERSION_FN_NULL_C",
             *markers(MARKERS | STATUSES)]
    lines += [f"type({each.type}), parameter :: {each.name} = {each.type}({each.value})"
              for each in VALUES if each.type in HANDLES]
    lines.append("abstract interface")
    for callback in CALLBACKS:
        if "fortran" not in callback.options:
            lines += interface(callback, callback.name, declare_in_callback)
    lines.append("end interface")
    for function in PROCEDURES:
        for prefix in ("", "P"):
            lines += [f"interface {prefix}{generic_name(function)}",
                      *interface(function, prefix + specific_name(function),
                                 partial(declare_in, function)), "end interface"]
    return "\n".join([*lines, "contains", *bodies, *sizeof(), "end module", ""])
